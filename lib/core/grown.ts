/** A copy of `old` with room for `length` elements. */
export function grown<
  A extends Uint8Array | Int32Array | Uint32Array | Float64Array,
>(
  old: A,
  length: number,
): A {
  const array = new (old.constructor as new (length: number) => A)(length);
  array.set(old);
  return array;
}
