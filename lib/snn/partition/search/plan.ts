/** Turns an effort into a fixed amount of work that depends only on the graph. */
import { deriveSeed, Random } from "../../../core/random.ts";
import type { CutProblem } from "../problem.ts";
import type { Effort, Method } from "../types.ts";
import { fitsTable } from "./anneal.ts";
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
  /** Large graphs get less, to fit `baseMs` + `edgeNs` for each edge end. */
  readonly baseMs: number;
  readonly edgeNs: number;
}

const MIN_SWEEPS = 6;

/** Plans the search. The plan never depends on the machine or on threads. */
export function planSearch(
  problem: CutProblem,
  effort: Effort,
  methods: readonly Method[],
  seed: number,
): Plan {
  const BUDGETS: Readonly<Record<Effort, Budget>> = {
    fast: { cycles: 1, sweeps: 300, baseMs: 20, edgeNs: 0 },
    default: { cycles: 32, sweeps: 1200, baseMs: 5000, edgeNs: 300 },
    best: { cycles: 240, sweeps: 3000, baseMs: 60_000, edgeNs: 2000 },
  };
  const budget = BUDGETS[effort];
  const { size, neighbours: { length: ends } } = problem.graph;
  const setupMs = 1e-4 * ends;
  const sweepMs = 1e-6 *
    (fitsTable(problem) ? 6 * size + 0.1 * ends : 3 * ends);
  // A few dozen vertices have few partitions worth visiting.
  const need = Math.min(1, size / 100);
  const fullMs = need * budget.cycles *
    (setupMs + need * budget.sweeps * sweepMs);
  const allowedMs = Math.min(
    fullMs,
    budget.baseMs + 1e-6 * budget.edgeNs * ends,
  );
  // What a large graph cannot afford comes off cycles and sweeps alike.
  const cycles = Math.ceil(
    need * budget.cycles * Math.sqrt(allowedMs / fullMs),
  );
  const affordable = (allowedMs / cycles - (cycles > 1 ? setupMs : 0)) /
    sweepMs;
  const anneals = methods.includes("annealing");
  const multilevel = methods.includes("multilevel");
  const sweeps = Math.max(
    MIN_SWEEPS,
    Math.round(Math.min(affordable, anneals ? budget.sweeps : 20)),
  );
  const brood = cycles >= 64 ? 8 : cycles >= 16 ? 4 : 2;
  const generations = methods.includes("recombination")
    ? Math.floor(0.65 * cycles / brood)
    : 0;
  const sparse = ends < 16 * size;

  return {
    starts: cycles - generations * brood,
    generations,
    brood,
    modelledMs: cycles * (setupMs + sweeps * sweepMs),
    cycle(index, parents) {
      const random = new Random(deriveSeed(seed, index));
      const between = (low: number, high: number): number =>
        cycles === 1
          ? Math.sqrt(low * high)
          : low * (high / low) ** random.float();
      const isChild = parents.length > 0;
      const heat = isChild ? between(0.12, 0.3) : between(0.15, 0.45);
      const coarseHeat = between(0.1, 0.4);
      return {
        seed: random.uint32(),
        method: (cycles === 1 ? sparse : random.float() < 0.5)
          ? "matching"
          : "propagation",
        growth: cycles === 1 ? 16 : between(3, 8),
        grain: !multilevel
          ? Infinity
          : isChild
          ? between(2, 8)
          : cycles === 1
          ? 12
          : between(4, 24),
        sweeps,
        heat: anneals ? (sweeps < 40 ? 0.1 : multilevel ? heat : 0.45) : 0,
        coarseSweeps: Math.max(8, Math.round(sweeps * 0.2)),
        coarseHeat: anneals ? (sweeps < 40 ? 0.1 : coarseHeat) : 0,
        tries: multilevel ? 3 : 0,
        parents,
      };
    },
  };
}
