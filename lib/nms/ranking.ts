/** Orders boxes by score with a least-significant-digit radix sort. */
import { COARSE_CAPACITY, keyOf, sortCoarsely } from "./coarse_sort.ts";

const DIGIT_BITS = 11;

/** Sorts up to `capacity` scores again and again without allocating. */
export class Ranking {
  #keys: Int32Array;
  #order: Int32Array;
  #spareKeys: Int32Array;
  #spareOrder: Int32Array;
  readonly #starts = new Int32Array(3 << DIGIT_BITS);

  constructor(readonly capacity: number) {
    this.#keys = new Int32Array(capacity);
    this.#order = new Int32Array(capacity);
    this.#spareKeys = new Int32Array(capacity);
    this.#spareOrder = new Int32Array(capacity);
  }

  /** After {@link sort}: box indices, best first, the lower index on a tie. */
  get order(): Int32Array {
    return this.#order;
  }

  /** Two arrays of the full capacity that are free between sorts. */
  get spare(): [Int32Array, Int32Array] {
    return [this.#spareKeys, this.#spareOrder];
  }

  /**
   * Ranks the scores above `threshold`, or all of them without one, and returns
   * how many those are. Takes O(scores).
   */
  sort(scores: Float32Array, threshold: number | undefined): number {
    const order = this.#order;
    if (scores.length <= COARSE_CAPACITY && sortCoarsely(scores, order)) {
      let count = scores.length;
      while (count > 0 && scores[order[count - 1]] <= (threshold ?? NaN)) {
        count--;
      }
      return count;
    }
    const count = this.#loadKeys(scores, threshold);
    for (let pass = 0; pass < 3; pass++) this.#scatter(count, pass);
    return count;
  }

  /** Lists the boxes that take part with their keys, and counts the digits. */
  #loadKeys(scores: Float32Array, threshold: number | undefined): number {
    const keys = this.#keys;
    const order = this.#order;
    const starts = this.#starts.fill(0);
    const digits = 1 << DIGIT_BITS;
    const bits = new Int32Array(
      scores.buffer,
      scores.byteOffset,
      scores.length,
    );
    // No score is at most NaN.
    const floor = threshold ?? NaN;
    let count = 0;
    for (let box = 0; box < bits.length; box++) {
      if (scores[box] <= floor) continue;
      // With the sign bit flipped, keys are in order as unsigned integers.
      const key = keys[count] = keyOf(bits[box]) ^ 1 << 31;
      order[count++] = box;
      starts[key & digits - 1]++;
      starts[digits + (key >>> DIGIT_BITS & digits - 1)]++;
      starts[2 * digits + (key >>> 2 * DIGIT_BITS)]++;
    }
    return count;
  }

  #scatter(count: number, pass: number): void {
    const keys = this.#keys;
    const order = this.#order;
    const nextKeys = this.#spareKeys;
    const nextOrder = this.#spareOrder;
    const starts = this.#starts;
    const shift = pass * DIGIT_BITS;
    const base = pass << DIGIT_BITS;
    const mask = (1 << DIGIT_BITS) - 1;
    if (starts[base + (keys[0] >>> shift & mask)] === count) return;
    for (let digit = base, total = 0; total < count; digit++) {
      const size = starts[digit];
      starts[digit] = total;
      total += size;
    }
    for (let i = 0; i < count; i++) {
      const key = keys[i];
      const to = starts[base + (key >>> shift & mask)]++;
      nextKeys[to] = key;
      nextOrder[to] = order[i];
    }
    this.#keys = nextKeys;
    this.#order = nextOrder;
    this.#spareKeys = keys;
    this.#spareOrder = order;
  }
}
