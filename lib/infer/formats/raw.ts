import {
  ARRAY_CLASS,
  type DType,
  elementCount,
  type Tensor,
} from "../../core/tensor.ts";

/** The bytes that a tensor takes in a file. */
export function byteSize(dtype: DType, shape: readonly number[]): number {
  return elementCount(shape) * ARRAY_CLASS[dtype].BYTES_PER_ELEMENT;
}

/** Copies little-endian bytes, which need not be aligned, into a tensor. */
export function tensorFromBytes(
  dtype: DType,
  shape: readonly number[],
  bytes: Uint8Array,
): Tensor {
  const data = new ARRAY_CLASS[dtype](new Uint8Array(bytes).buffer);
  return { dtype, shape, data };
}
