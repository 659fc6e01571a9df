/**
 * A straight-line program of vector primitives for one tile.
 *
 * Every window is stored row by row at one pitch, so a primitive sweeps a whole
 * window at once, and a step along Y is a step of whole vectors. A step along X
 * breaks the alignment and takes one copy within NRAM, which overlaps with
 * arithmetic. The columns between a window's end and the pitch hold junk that no
 * result depends on.
 */
import type * as ir from "../../ir/mod.ts";
import type { Elementwise } from "../../mlu/arithmetic.ts";
import type { MluType } from "../../mlu/buffer.ts";

/** A vector that is written once. */
export interface Value {
  readonly dtype: MluType;
  readonly length: number;
}

/** A value's elements from `offset` on, seen as a type of the same size. */
export interface Slice {
  readonly value: Value;
  readonly offset: number;
  readonly dtype: MluType;
}

/** An element of GDRAM that is the same all over the tile. */
export interface Uniform {
  readonly element: ir.Access;
}

/** What a primitive can take. */
export type Operand = Slice | Uniform | number;

/** How far a window reaches before and after the tile along X and Y. */
export interface Window {
  readonly low: readonly number[];
  readonly high: readonly number[];
}

/** One primitive, or the few that fill a window with its coordinates. */
export type Step =
  | {
    readonly op: Elementwise | "convert" | "shift";
    readonly out: Value;
    readonly a: Slice;
    readonly b?: Operand;
  }
  | {
    readonly op: "assign";
    readonly out: Value;
    readonly a?: undefined;
    readonly b: Uniform | number;
  }
  | {
    readonly op: "coordinate";
    readonly out: Value;
    readonly a?: undefined;
    readonly b?: undefined;
    readonly axis: number;
    readonly window: Window;
  };

/** A window of GDRAM, copied to or from NRAM. */
export interface Transfer {
  readonly value: Value;
  readonly offset: number;
  /** Its indices are expressions of X and Y. */
  readonly access: ir.Access;
  readonly window: Window;
}

/** See the top of this file. */
export interface TileProgram {
  readonly pitch: number;
  /** How far past a value's end a slice of it may reach. */
  readonly slack: number;
  readonly loads: readonly Transfer[];
  readonly steps: readonly Step[];
  readonly stores: readonly Transfer[];
}

/** Whether an operand lies in NRAM. */
export function isSlice(operand: Operand | undefined): operand is Slice {
  return typeof operand === "object" && "value" in operand;
}
