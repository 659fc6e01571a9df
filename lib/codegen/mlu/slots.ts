/** Lays a tile's values out in NRAM, reusing a buffer once its value is dead. */
import { alignUp, bytesOf } from "../../mlu/buffer.ts";
import { VECTOR_BYTES } from "../../mlu/cards.ts";
import { isSlice, type TileProgram, type Value } from "./program.ts";

/** The NRAM buffers of a program. */
export interface Slots {
  /** The size of each. */
  readonly bytes: readonly number[];
  /** The buffer of a value in even and in odd tiles; loads alternate. */
  readonly of: ReadonlyMap<Value, readonly [number, number]>;
}

/** A linear scan over the steps. */
export function assignSlots(
  { loads, steps, stores, slack }: TileProgram,
): Slots {
  const lastUse = new Map<Value, number>();
  steps.forEach(({ a, b }, i) => {
    for (const operand of [a, b]) {
      if (isSlice(operand)) lastUse.set(operand.value, i);
    }
  });
  for (const { value } of [...loads, ...stores]) lastUse.delete(value);

  const bytes: number[] = [];
  const of = new Map<Value, readonly [number, number]>();
  const sizeOf = ({ length, dtype }: Value): number =>
    alignUp((length + slack) * bytesOf(dtype), VECTOR_BYTES);
  for (const { value } of loads) {
    of.set(value, [
      bytes.push(sizeOf(value)) - 1,
      bytes.push(sizeOf(value)) - 1,
    ]);
  }
  // The longest free goes first, so that a copy seldom waits for a reader.
  const free: number[] = [];
  steps.forEach(({ out, a, b }, i) => {
    const slot = free.shift() ?? bytes.push(0) - 1;
    bytes[slot] = Math.max(bytes[slot], sizeOf(out));
    of.set(out, [slot, slot]);
    for (const operand of [a, b]) {
      if (!isSlice(operand) || lastUse.get(operand.value) !== i) continue;
      lastUse.delete(operand.value);
      free.push(of.get(operand.value)![0]);
    }
  });
  return { bytes, of };
}
