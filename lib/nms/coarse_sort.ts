/**
 * Ranks up to 16,384 scores. Two radix passes on the leading bits of the keys'
 * range leave few boxes out of order, and insertion puts those right.
 *
 * The scratch arrays are constants of the module because V8 then builds their
 * addresses and lengths into the loops.
 */

/** The most scores. A coarse key and an index must share one word. */
export const COARSE_CAPACITY = 1 << 14;
/** The moves for each box that insertion may take. */
const INSERTION_BUDGET = 6;

const values = new Float32Array(COARSE_CAPACITY);
const keys = new Int32Array(values.buffer);
const words = new Int32Array(COARSE_CAPACITY);
const halfSorted = new Int32Array(COARSE_CAPACITY);
const starts = new Int32Array(2 << 10);

/** A key that grows as the float32 with these bits falls; −0 and 0 share one. */
export function keyOf(bits: number): number {
  const sign = bits >> 31;
  return sign - (bits & 0x7fffffff ^ sign) | 0;
}

/** Turns the values into keys, and sorts their indices roughly into `words`. */
function sortByLeadingBits(count: number): void {
  let least = 0x7fffffff;
  let greatest = -0x7fffffff;
  for (let i = 0; i < count; i++) {
    const key = keys[i] = keyOf(keys[i]);
    if (key < least) least = key;
    if (key > greatest) greatest = key;
  }
  const indexBits = 32 - Math.clz32(count - 1 | 1);
  const digitBits = Math.min(indexBits + 6, 32 - indexBits) >> 1;
  const digits = 1 << digitBits;
  const mask = digits - 1;
  const drop = Math.max(0, 32 - Math.clz32(greatest - least) - 2 * digitBits);
  for (let digit = 0; digit < 2 * digits; digit++) starts[digit] = 0;
  for (let i = 0; i < count; i++) {
    const coarse = keys[i] - least >>> drop | 0;
    words[i] = coarse << indexBits | i;
    starts[coarse & mask]++;
    starts[digits + (coarse >> digitBits)]++;
  }
  for (let digit = 0, low = 0, high = 0; digit < digits; digit++) {
    const lows = starts[digit], highs = starts[digits + digit];
    starts[digit] = low;
    starts[digits + digit] = high;
    low = low + lows | 0;
    high = high + highs | 0;
  }
  for (let i = 0; i < count; i++) {
    const word = words[i];
    halfSorted[starts[word >> indexBits & mask]++] = word;
  }
  const highShift = indexBits + digitBits;
  const indexMask = (1 << indexBits) - 1;
  for (let i = 0; i < count; i++) {
    const word = halfSorted[i];
    words[starts[digits + (word >> highShift & mask)]++] = word & indexMask;
  }
}

/** Fills `order`, or returns false if the scores are too bunched for this sort. */
export function sortCoarsely(scores: Float32Array, order: Int32Array): boolean {
  const count = scores.length | 0;
  values.set(scores);
  sortByLeadingBits(count);
  let budget = INSERTION_BUDGET * count;
  for (let i = 0, greatest = -0x7fffffff; i < count; i++) {
    const box = words[i];
    const key = keys[box];
    let to = i;
    if (key >= greatest) greatest = key;
    else {
      for (; to > 0 && keys[order[to - 1]] > key; to--) {
        order[to] = order[to - 1];
      }
      if ((budget -= i - to) < 0) return false;
    }
    order[to] = box;
  }
  return true;
}
