/** Intersection over union, rounded step by step as float32 kernels round it. */

const f = Math.fround;

/**
 * The IoU of the boxes whose corners start at `a[i]` and `b[j]`; 0 when they
 * share no area. It is NaN where float32 overflows or underflows.
 */
export function iou(
  a: Float32Array | Float64Array,
  i: number,
  b: Float32Array,
  j: number,
): number {
  const width = f(Math.min(a[i + 2], b[j + 2]) - Math.max(a[i], b[j]));
  if (!(width > 0)) return 0;
  const height = f(Math.min(a[i + 3], b[j + 3]) - Math.max(a[i + 1], b[j + 1]));
  if (!(height > 0)) return 0;
  const shared = f(width * height);
  const areaA = f(f(a[i + 2] - a[i]) * f(a[i + 3] - a[i + 1]));
  const areaB = f(f(b[j + 2] - b[j]) * f(b[j + 3] - b[j + 1]));
  return f(shared / f(f(areaA + areaB) - shared));
}

const single = new Float32Array(1);
const singleBits = new Int32Array(single.buffer);

/** The bits of a float32. For positive values they grow with the value. */
export function bitsOf(value: number): number {
  single[0] = value;
  return singleBits[0];
}

/** The float32 with these bits. */
export function fromBits(bits: number): number {
  singleBits[0] = bits;
  return single[0];
}

/**
 * The float32 `limit` for which `iou > limit` is the wanted comparison, so that
 * every kernel needs only that one: torchvision's `iou > threshold` with a
 * double threshold or, with `suppressEqual`, `iou ≥ threshold` in float32.
 */
export function iouLimit(threshold: number, suppressEqual: boolean): number {
  const nearest = f(threshold);
  const stepDown = nearest > 0 && (suppressEqual || nearest > threshold);
  return stepDown ? fromBits(bitsOf(nearest) - 1) : nearest;
}
