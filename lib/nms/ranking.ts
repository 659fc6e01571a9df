/** Orders boxes by score with a least-significant-digit radix sort. */

/** From this many boxes, three passes of 11 bits beat four of 8. */
const WIDE_DIGITS_FROM = 1500;

/** Sorts up to `capacity` scores again and again without allocating. */
export class Ranking {
  #keys: Int32Array;
  #order: Int32Array;
  #spareKeys: Int32Array;
  #spareOrder: Int32Array;
  readonly #starts = new Int32Array(3 * 2048);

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

  /**
   * Ranks the scores above `threshold`, or all of them without one, and returns
   * how many those are. Takes O(scores).
   */
  sort(scores: Float32Array, threshold: number | undefined): number {
    const count = this.#loadKeys(scores, threshold);
    const wide = count >= WIDE_DIGITS_FROM;
    const digitBits = wide ? 11 : 8;
    if (wide) this.#countWideDigits(count);
    else this.#countBytes(count);
    for (let pass = 0; pass * digitBits < 32; pass++) {
      this.#scatter(count, pass, digitBits);
    }
    return count;
  }

  /** Keys grow, as unsigned integers, as scores fall. */
  #loadKeys(scores: Float32Array, threshold: number | undefined): number {
    const keys = this.#keys;
    const order = this.#order;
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
      // From sign and magnitude to two's complement, which also joins −0 and 0.
      const sign = bits[box] >> 31;
      keys[count] = (((bits[box] & 0x7fffffff) ^ sign) - sign) ^ 0x7fffffff;
      order[count++] = box;
    }
    return count;
  }

  #countWideDigits(count: number): void {
    const keys = this.#keys;
    const starts = this.#starts.fill(0);
    for (let i = 0; i < count; i++) {
      const key = keys[i];
      starts[key & 2047]++;
      starts[2048 + (key >>> 11 & 2047)]++;
      starts[4096 + (key >>> 22)]++;
    }
  }

  #countBytes(count: number): void {
    const keys = this.#keys;
    const starts = this.#starts.fill(0, 0, 1024);
    for (let i = 0; i < count; i++) {
      const key = keys[i];
      starts[key & 255]++;
      starts[256 + (key >>> 8 & 255)]++;
      starts[512 + (key >>> 16 & 255)]++;
      starts[768 + (key >>> 24)]++;
    }
  }

  #scatter(count: number, pass: number, digitBits: number): void {
    const keys = this.#keys;
    const order = this.#order;
    const nextKeys = this.#spareKeys;
    const nextOrder = this.#spareOrder;
    const starts = this.#starts;
    const shift = pass * digitBits;
    const base = pass << digitBits;
    const mask = (1 << digitBits) - 1;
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
