/**
 * Integer programs: branch and cut over the simplex method of GLPK or HiGHS.
 * Solving blocks its thread, so it belongs in a worker.
 *
 * @module
 */
import type { Solver } from "./program.ts";

export {
  branchAndCut,
  type BranchOptions,
  type BranchState,
  type Formulation,
} from "./branch_and_cut.ts";
export { formatLp } from "./lp_format.ts";
export {
  type Column,
  type Constraint,
  constraint,
  type Program,
  type Solver,
} from "./program.ts";

/** The back ends. */
export type SolverName = "glpk" | "highs";

const loaded: Partial<Record<SolverName, Promise<Solver>>> = {};

/** Loads a back end, once for each thread. */
export function loadSolver(name: SolverName = "glpk"): Promise<Solver> {
  return loaded[name] ??= name === "glpk"
    ? import("./glpk.ts").then((module) => module.loadGlpk())
    : import("./highs.ts").then((module) => module.loadHighs());
}
