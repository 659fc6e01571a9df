/** Which loops of a vectorized kernel become functions of their own. */
import * as ir from "../../ir/mod.ts";
import { hasLoop } from "./effects.ts";
import { planRegisters } from "./registers.ts";

/** Compilers are slow on a function of many loop nests. */
const MOST_NESTS = 4;

/** The operations in a call: enough to hide its cost, and at most a millisecond. */
const LEAST_WORK = 2e4;
const MOST_WORK = 2e6;

/** What is assumed of a loop whose extent has no useful bound. */
const MOST_ITERATIONS = 1e5;

/** The outermost loops in `s`. */
function nestsOf(s: ir.Stmt): ir.For[] {
  return s.kind === "for" ? [s] : ir.childrenOf(s).flatMap(nestsOf);
}

const isCallable = (s: ir.For) =>
  s.mode === "serial" && !hasLoop(s, "parallel");

/**
 * With `callsOften`, long loops are also made to call their inner loops. V8
 * first runs a quick translation of WebAssembly, and can switch to optimised
 * code only at a call.
 */
export function loopsToOutline(
  body: ir.Stmt,
  simplifier: ir.Simplifier,
  callsOften: boolean,
): Set<ir.For> {
  const nests = nestsOf(body).filter(isCallable);
  const outlined = new Set(nests.length > MOST_NESTS ? nests : []);
  if (!callsOften) return outlined;

  const { range } = simplifier;
  const known = new Map<ir.Stmt, number>();
  const workOf = (s: ir.Stmt): number => {
    if (!known.has(s)) {
      const once = ir.childrenOf(s).reduce((sum, child) =>
        sum + workOf(child), 0) +
        ir.nodesOf(...ir.expressionsOf(s)).length;
      const repeats = s.kind === "for" && s.mode !== "vectorized";
      known.set(
        s,
        repeats ? once * Math.min(range(s.extent).max, MOST_ITERATIONS) : once,
      );
    }
    return known.get(s)!;
  };
  /** The outermost long loops in `s` that no register is live across. */
  const largeLoopsIn = (s: ir.Stmt): ir.For[] =>
    ir.childrenOf(s).filter((child) => workOf(child) >= LEAST_WORK).flatMap(
      (child) => {
        if (child.kind === "for") return [child];
        const inRegisters = child.kind === "allocate" &&
          planRegisters(child, simplifier);
        return inRegisters ? [] : largeLoopsIn(child);
      },
    );
  const split = (s: ir.For): void => {
    for (const inner of largeLoopsIn(s)) {
      if (workOf(inner) > MOST_WORK && largeLoopsIn(inner).length > 0) {
        split(inner);
      } else if (isCallable(inner)) outlined.add(inner);
    }
  };
  nestsOf(body).filter((nest) => workOf(nest) > MOST_WORK).forEach(split);
  return outlined;
}
