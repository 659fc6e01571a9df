/** Recognises indices that resample through floats, such as `i32(x * 1.37)`. */
import * as ir from "../../ir/mod.ts";

/** `slope × inner + offset`, in exact arithmetic. */
export interface Scaling {
  readonly inner: ir.Expr;
  readonly slope: number;
  readonly offset: number;
}

/** An index lies strictly within this distance of its {@link Scaling}. */
export const SCALING_ERROR = 2;

/** Below this magnitude, and this many operations, f32 is off by under a half. */
const MAX_MAGNITUDE = 2 ** 18;
const MAX_STEPS = 8;

const ROUNDINGS: readonly ir.UnaryOp[] = ["floor", "ceil", "round", "trunc"];

/** The scaling that an index rounds, if it is one that rises with `inner`. */
export function scalingOf(
  index: ir.Expr,
  range: (e: ir.Expr) => ir.Range,
): Scaling | undefined {
  if (index.kind !== "cast" || !ir.isFloat(index.a.type)) return undefined;
  let e = index.a;
  if (e.kind === "unary" && ROUNDINGS.includes(e.op)) e = e.a;
  // Throughout, the index is the rounding of `slope × e + offset`.
  let [slope, offset] = [1, 0];
  for (let step = 0; step < MAX_STEPS; step++) {
    const { min, max } = range(e);
    if (!(slope > 0 && slope * Math.max(-min, max) < MAX_MAGNITUDE)) break;
    if (e.kind === "cast" && e.a.type === "i32") {
      return { inner: e.a, slope, offset };
    }
    if (e.kind !== "binary") break;
    const swap: boolean = e.a.kind === "const" &&
      (e.op === "add" || e.op === "mul");
    const [other, k]: ir.Expr[] = swap ? [e.b, e.a] : [e.a, e.b];
    if (k.kind !== "const") break;
    if (e.op === "add") offset += slope * k.value;
    else if (e.op === "sub") offset -= slope * k.value;
    else if (e.op === "mul") slope *= k.value;
    else if (e.op === "div") slope /= k.value;
    else break;
    e = other;
  }
  return undefined;
}
