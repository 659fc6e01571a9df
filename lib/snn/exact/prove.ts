/** Proves a netlist's optimum, on the calling thread. */
import { branchAndCut, type Solver } from "../../solver/mod.ts";
import { connectivity, isGraph } from "../chips/hypergraph.ts";
import type { Netlist } from "../chips/netlist.ts";
import { assignmentModel } from "./assignment_model.ts";
import { componentsOf, restrict } from "./components.ts";
import { Incumbent } from "./incumbent.ts";
import { pairModel } from "./pair_model.ts";
import { numberSets, packSets, setsOf } from "./vertex_sets.ts";

/** The ways to state the problem. */
export type FormulationName = "assignment" | "pairs";

/** Past this many connected vertices a model would not fit in memory. */
export const MAX_EXACT_VERTICES = 500;

/** What is known so far. */
export interface Proof {
  /** The best solution, if there is one. */
  readonly coreOf?: Int32Array;
  readonly cost: number;
  /** No solution costs less: `Infinity` once it is proved that there is none. */
  readonly leastCost: number;
  /** Whether `leastCost` has reached `cost`. */
  readonly proved: boolean;
  readonly nodes: number;
}

/** Options of {@link prove}. */
export interface ProveOptions {
  /** A solution that meets every rule. */
  readonly start?: Int32Array;
  /** Default: the strongest that applies. */
  readonly formulation?: FormulationName;
  /** The most linear programs for each part. */
  readonly maxSolves?: number;
  readonly deadline?: number;
  readonly shouldStop?: () => boolean;
  readonly onStep?: (proof: Proof) => void;
}

/** Solves connected parts one by one, unless they compete for cores. */
export function prove(
  solver: Solver,
  netlist: Netlist,
  options: ProveOptions,
): Proof {
  const { start, onStep } = options;
  const parts = componentsOf(netlist);
  if (!start || parts.length === 1 || netlist.limits.cores < netlist.size) {
    return proveWhole(solver, netlist, options);
  }
  const whole = new Incumbent(netlist, start);
  const labels = start.slice();
  let leastCost = 0;
  let nodes = 0;
  let proved = true;
  const summary = (extraCost: number, done: boolean): Proof => ({
    coreOf: whole.coreOf,
    cost: 0 - whole.objective,
    leastCost: leastCost + extraCost,
    proved: proved && done,
    nodes,
  });
  parts.forEach((members) => {
    if (members.every((v) => start[v] === start[members[0]])) return;
    if (members.length > MAX_EXACT_VERTICES || options.shouldStop?.()) {
      proved = false;
      return;
    }
    const part = restrict(netlist, members);
    const first = numberSets(part, setsOf(members.map((v) => start[v])))!;
    const proof = proveWhole(solver, part, {
      ...options,
      start: first,
      onStep: (step) => onStep?.(summary(step.leastCost, false)),
    });
    leastCost += proof.leastCost;
    nodes += proof.nodes;
    proved &&= proof.proved;
    if (proof.cost >= connectivity(part.cost, first)) return;
    // A member's index is a label that no other part has.
    members.forEach((v, i) => labels[v] = -1 - members[proof.coreOf![i]]);
    whole.offer(numberSets(netlist, packSets(netlist, setsOf(labels))));
  });
  return summary(0, true);
}

function proveWhole(
  solver: Solver,
  netlist: Netlist,
  { start, formulation, onStep, ...budget }: ProveOptions,
): Proof {
  const incumbent = new Incumbent(netlist, start);
  const toProof = (
    { bound, nodes }: { bound: number; nodes: number },
  ): Proof => ({
    coreOf: incumbent.coreOf,
    cost: 0 - incumbent.objective,
    leastCost: Math.max(0, -bound),
    proved: Math.min(0, bound) <= incumbent.objective,
    nodes,
  });
  if (netlist.size > MAX_EXACT_VERTICES || incumbent.objective === 0) {
    return toProof({ bound: 0, nodes: 0 });
  }
  const model = formulation === "assignment" || !isGraph(netlist.cost)
    ? assignmentModel(incumbent)
    : pairModel(incumbent);
  return toProof(branchAndCut(solver, model, {
    ...budget,
    incumbent: incumbent.objective,
    onStep: (state) => onStep?.(toProof(state)),
  }));
}
