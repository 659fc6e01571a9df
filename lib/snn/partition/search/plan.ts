/** Turns an effort into a fixed amount of work that depends only on the graph. */
import { deriveSeed, Random } from "../../../core/random.ts";
import type { CutProblem } from "../problem.ts";
import type { Effort, Method } from "../types.ts";
import type { Cycle } from "./multilevel.ts";

/** The cycles of one search. */
export interface Plan {
  /** Cycles from scratch, which make the population. */
  readonly starts: number;
  /** Rounds of cycles that start from members of the population. */
  readonly generations: number;
  /** Cycles in a generation. They run in parallel. */
  readonly brood: number;
  /** A rough model of the time of all cycles on one thread. */
  readonly modelledMs: number;
  /** The settings of the cycle with this number. */
  cycle(index: number, parents: readonly Int32Array[]): Cycle;
}

interface Budget {
  readonly cycles: number;
  readonly sweeps: number;
  /** Large graphs get less: this much work, and `passes` over their edges. */
  readonly work: number;
  readonly passes: number;
}

/** What coarsening and the first partition cost, in passes over the edges. */
const SETUP_PASSES = 12;

/** A unit of work takes about 3 ns. */
const WORK_PER_MS = 3e5;

/** Plans the search. The plan never depends on the machine or on threads. */
export function planSearch(
  { graph }: CutProblem,
  effort: Effort,
  methods: readonly Method[],
  seed: number,
): Plan {
  const BUDGETS: Readonly<Record<Effort, Budget>> = {
    fast: { cycles: 1, sweeps: 100, work: 2e6, passes: 6 },
    default: { cycles: 32, sweeps: 1200, work: 1e9, passes: 40 },
    best: { cycles: 240, sweeps: 3000, work: 1.5e10, passes: 300 },
  };
  const budget = BUDGETS[effort];
  const anneals = methods.includes("annealing");
  const multilevel = methods.includes("multilevel");
  const pass = graph.neighbours.length + 4 * graph.size;
  const sparse = graph.neighbours.length < 16 * graph.size;
  // A few dozen vertices have few partitions worth visiting.
  const need = Math.min(1, graph.size / 100);
  const sweeps = anneals ? Math.ceil(need * budget.sweeps) : 20;
  const fullCycle = SETUP_PASSES * pass + sweeps * (2 * graph.size + pass / 32);
  const allowed = budget.work + budget.passes * pass;
  // What a large graph cannot afford comes off cycles and sweeps alike.
  const share = Math.min(1, allowed / (budget.cycles * fullCycle));
  const cycles = Math.ceil(
    Math.min(
      need * budget.cycles * Math.sqrt(share),
      allowed / (2 * SETUP_PASSES * pass),
    ),
  );
  const work = allowed / cycles;
  const brood = cycles >= 64 ? 8 : cycles >= 16 ? 4 : 2;
  const generations = methods.includes("recombination")
    ? Math.floor(0.65 * cycles / brood)
    : 0;

  return {
    starts: cycles - generations * brood,
    generations,
    brood,
    modelledMs: cycles * Math.min(fullCycle, work + SETUP_PASSES * pass) /
      WORK_PER_MS,
    cycle(index, parents) {
      const random = new Random(deriveSeed(seed, index));
      const between = (low: number, high: number): number =>
        cycles === 1
          ? Math.sqrt(low * high)
          : low * (high / low) ** random.float();
      const isChild = parents.length > 0;
      const heat = isChild ? between(0.13, 0.35) : between(0.17, 0.55);
      const coarseHeat = between(0.1, 0.4);
      return {
        seed: random.uint32(),
        method: (cycles === 1 ? sparse && 0 : random.float() < 0.5)
          ? "matching"
          : "propagation",
        growth: cycles === 1 ? 64 : between(3, 8),
        grain: !multilevel
          ? Infinity
          : isChild
          ? between(2, 8)
          : cycles === 1
          ? 8
          : between(4, 24),
        sweeps,
        work,
        heat: anneals ? (cycles === 1 ? 0.25 : multilevel ? heat : 0.45) : 0,
        coarseHeat: anneals ? (cycles === 1 ? 0.3 : coarseHeat) : 0,
        tries: multilevel ? 3 : 0,
        parents,
      };
    },
  };
}
