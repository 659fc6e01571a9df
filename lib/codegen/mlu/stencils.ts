/** What the MLU back end compiles: pure functions that read their neighbours. */
import { badValue, quote } from "../../core/errors.ts";
import * as ir from "../../ir/mod.ts";
import type { MluType } from "../../mlu/buffer.ts";

/** Values over a box of coordinates. Dimensions are listed innermost first. */
export interface Grid {
  readonly name: string;
  readonly type: ir.ScalarType;
  readonly region: readonly ir.Range[];
}

/** A grid that is computed. Each index in `value` uses at most one variable. */
export interface Stencil extends Grid {
  readonly vars: readonly string[];
  readonly value: ir.Expr;
}

/** The error for a function that the MLU back end does not compile. */
export function refusal(func: string, reason: string): Error {
  return badValue(
    `The MLU back end cannot run ${
      quote(func)
    }: ${reason}. It runs pointwise ` +
      "and stencil pipelines, such as blur, unsharp and harris",
  );
}

/** How the device stores a type. */
export function storageOf(type: ir.ScalarType, func: string): MluType {
  if (type === "f64") throw refusal(func, "it uses f64, which the MLU lacks");
  return type === "bool" ? "u8" : type;
}

/** The points along one dimension. */
export function extentOf({ min, max }: ir.Range): number {
  return max - min + 1;
}

/** Splits `variable + offset`; a constant has no variable. */
export function asShift(
  index: ir.Expr,
): { variable?: string; offset: number } | undefined {
  const { terms, constant: offset } = ir.linearOf(index);
  if (terms.size === 0) return { offset };
  const [[term, factor]] = terms;
  if (terms.size === 1 && factor === 1 && term.kind === "var") {
    return { variable: term.name, offset };
  }
}
