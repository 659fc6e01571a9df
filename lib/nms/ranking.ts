/** Orders boxes by score with a least-significant-digit radix sort. */

/** Up to this many boxes, a coarse key and a position share one word. */
const COARSE_UP_TO = 1 << 14;
/** The moves for each box that finishing a coarse sort may take. */
const INSERTION_BUDGET = 6;
const DIGIT_BITS = 11;

/** Sorts up to `capacity` scores again and again without allocating. */
export class Ranking {
  #keys: Int32Array;
  #order: Int32Array;
  #spareKeys: Int32Array;
  #spareOrder: Int32Array;
  readonly #starts = new Int32Array(3 << DIGIT_BITS);
  #leastKey = 0;
  #greatestKey = 0;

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
    const count = this.#loadKeys(scores, threshold);
    if (count <= COARSE_UP_TO && this.#sortCoarsely(count)) return count;
    this.#countDigits(count);
    for (let pass = 0; pass < 3; pass++) this.#scatter(count, pass);
    return count;
  }

  /**
   * Two passes on the leading bits of the keys' range leave few boxes out of
   * order, and insertion puts those right. Nearly twice as fast as the full
   * sort, to which it yields if the scores are too bunched.
   */
  #sortCoarsely(count: number): boolean {
    const keys = this.#keys;
    const words = this.#spareKeys;
    const halfSorted = this.#spareOrder;
    const indexBits = 32 - Math.clz32(count - 1 | 1);
    const digitBits = Math.min(indexBits + 6, 32 - indexBits) >> 1;
    const digits = 1 << digitBits;
    const mask = digits - 1;
    const least = this.#leastKey | 0;
    const rangeBits = 32 - Math.clz32(this.#greatestKey - least);
    const drop = Math.max(0, rangeBits - 2 * digitBits);
    const starts = this.#starts;
    for (let digit = 0; digit < 2 * digits; digit++) starts[digit] = 0;
    for (let i = 0; i < count; i++) {
      const coarse = keys[i] - least >>> drop;
      words[i] = coarse << indexBits | i;
      starts[coarse & mask]++;
      starts[digits + (coarse >> digitBits)]++;
    }
    for (let digit = 0, low = 0, high = 0; digit < digits; digit++) {
      const lows = starts[digit], highs = starts[digits + digit];
      starts[digit] = low;
      starts[digits + digit] = high;
      low += lows;
      high += highs;
    }
    for (let i = 0; i < count; i++) {
      halfSorted[starts[words[i] >>> indexBits & mask]++] = words[i];
    }
    const highShift = indexBits + digitBits;
    const indexMask = (1 << indexBits) - 1;
    const sorted = words;
    for (let i = 0; i < count; i++) {
      const word = halfSorted[i];
      sorted[starts[digits + (word >>> highShift & mask)]++] = word & indexMask;
    }

    const order = this.#order;
    const ranked = halfSorted;
    let budget = INSERTION_BUDGET * count;
    for (let i = 0, greatest = least; i < count; i++) {
      const position = sorted[i];
      const key = keys[position];
      let to = i;
      if (key >= greatest) greatest = key;
      else {
        for (; to > 0 && keys[sorted[to - 1]] > key; to--) {
          sorted[to] = sorted[to - 1];
          ranked[to] = ranked[to - 1];
        }
        sorted[to] = position;
        if ((budget -= i - to) < 0) return false;
      }
      ranked[to] = order[position];
    }
    this.#order = ranked;
    this.#spareOrder = order;
    return true;
  }

  /** Keys grow as scores fall. */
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
    let least = 0x7fffffff;
    let greatest = -0x7fffffff;
    for (let box = 0; box < bits.length; box++) {
      if (scores[box] <= floor) continue;
      // From sign and magnitude to two's complement, which also joins −0 and 0.
      const sign = bits[box] >> 31;
      const key = sign - ((bits[box] & 0x7fffffff) ^ sign) | 0;
      if (key < least) least = key;
      if (key > greatest) greatest = key;
      keys[count] = key;
      order[count++] = box;
    }
    this.#leastKey = least;
    this.#greatestKey = greatest;
    return count;
  }

  /** Also shifts the keys to start at 0, as unsigned integers. */
  #countDigits(count: number): void {
    const keys = this.#keys;
    const least = this.#leastKey | 0;
    const starts = this.#starts.fill(0);
    const digits = 1 << DIGIT_BITS;
    for (let i = 0; i < count; i++) {
      const key = keys[i] = keys[i] - least | 0;
      starts[key & digits - 1]++;
      starts[digits + (key >>> DIGIT_BITS & digits - 1)]++;
      starts[2 * digits + (key >>> 2 * DIGIT_BITS)]++;
    }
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
