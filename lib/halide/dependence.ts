/** Which iterations of an update may run in any order. */
import * as ir from "../ir/mod.ts";
import {
  accessesOf,
  isVariable,
  type UpdateDefinition,
  updateExpressions,
} from "./algorithm.ts";

type Update = Omit<UpdateDefinition, "domain">;

/** The calls that an update makes of its own function. */
export function selfCalls(func: string, update: Update): ir.Access[] {
  return accessesOf(...updateExpressions(update))
    .filter((call) => call.name === func);
}

/** The dimensions that an update visits with their pure variables. */
export function pureDimensions(
  vars: readonly string[],
  { args }: Update,
): number[] {
  return vars.flatMap((name, d) => isVariable(args[d], name) ? [d] : []);
}

/** Whether each point is a reduction that no other point takes part in. */
export function isPointwise(
  { vars, updates }: {
    readonly vars: readonly string[];
    readonly updates: readonly Update[];
  },
): boolean {
  return updates.every((update) =>
    pureDimensions(vars, update).length === vars.length
  );
}

/** Whether `index` is `variable`, give or take a constant. */
function isShifted(index: ir.Expr, variable: string): boolean {
  if (index.kind !== "binary" || (index.op !== "add" && index.op !== "sub")) {
    return isVariable(index, variable);
  }
  return index.b.kind === "const"
    ? isShifted(index.a, variable)
    : index.a.kind === "const" && isShifted(index.b, variable);
}

/** Whether different values of `variable` touch different slices of `func`. */
export function isIndependent(
  func: string,
  update: Update,
  variable: string,
): boolean {
  const calls = selfCalls(func, update);
  return update.args.some((arg, d) =>
    isShifted(arg, variable) &&
    calls.every((call) => ir.equal(call.indices[d], arg))
  );
}

const COMMUTATIVE: readonly ir.BinaryOp[] = [
  "add",
  "mul",
  "min",
  "max",
  "and",
  "or",
  "xor",
];

/** Whether an update is `f(p) = f(p) op term`, whose terms commute. */
export function isCommutative(func: string, update: Update): boolean {
  const { args, value, where } = update;
  if (value.kind !== "binary" || !COMMUTATIVE.includes(value.op)) return false;
  const isTarget = (e: ir.Expr): boolean =>
    ir.equal(e, ir.access(func, value.type, args));
  const term = isTarget(value.a) ? value.b : isTarget(value.b) && value.a;
  return term && selfCalls(func, { args, value: term, where }).length === 0;
}
