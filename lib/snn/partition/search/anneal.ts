/**
 * Simulated annealing with priced capacity.
 *
 * Under a hard capacity the clusters worth joining are always full, and only
 * swaps, which rarely succeed, can change them. Here a cluster may overflow at
 * a cost, as in the augmented Lagrangian method:
 *
 *     penalty = max(0, price + stiffness · (load − capacity))² / (2 · stiffness)
 *
 * Each cluster's price follows its overload, so it settles at what a place in
 * that cluster is worth, and single moves trade places freely. The stiffness
 * rises as the temperature falls, which squeezes the overload out.
 */
import type { Random } from "../../../core/random.ts";
import { type Graph, total } from "../graph.ts";
import type { CutProblem } from "../problem.ts";
import { rebalance } from "./rebalance.ts";
import { ScanWalk } from "./scan_walk.ts";
import { TableWalk } from "./table_walk.ts";
import type { Walk } from "./walk.ts";

/** How long and how hot to anneal. */
export interface Schedule {
  /** The number of sweeps over the boundary. */
  readonly sweeps: number;
  /** The first temperature, in units of the graph's {@link gainScale}. */
  readonly heat: number;
  /** Whether to end within the capacity. Coarse levels need only come close. */
  readonly strict: boolean;
}

/** The largest vertex × cluster table: 64 MB. */
const MAX_TABLE_CELLS = 2 ** 24;

/** Fewer sweeps than this do not repay a table. */
const MIN_TABLE_SWEEPS = 40;

/** Whether annealing can afford many cheap sweeps on this problem. */
export function fitsTable({ graph, clusters }: CutProblem): boolean {
  return graph.size * clusters <= MAX_TABLE_CELLS;
}

/** The spread of a vertex's gain under random labels: the mean of √Σ weight². */
function gainScale({ size, offsets, edgeWeights }: Graph): number {
  const step = Math.ceil(size / 2000);
  let sum = 0;
  let count = 0;
  for (let v = 0; v < size; v += step) {
    let squares = 0;
    for (let e = offsets[v]; e < offsets[v + 1]; e++) {
      squares += edgeWeights[e] * edgeWeights[e];
    }
    sum += Math.sqrt(squares);
    if (squares > 0) count++;
  }
  return count === 0 ? 1 : sum / count;
}

/**
 * Anneals `clusterOf` in place. It may start over capacity and may end with a
 * higher cut than it began with.
 */
export function anneal(
  problem: CutProblem,
  clusterOf: Int32Array,
  { sweeps, heat, strict }: Schedule,
  random: Random,
  stopped: () => boolean,
): void {
  const { graph, capacity } = problem;
  const useTable = fitsTable(problem) && sweeps >= MIN_TABLE_SWEEPS;
  const start = (): Walk =>
    new (useTable ? TableWalk : ScanWalk)(problem, clusterOf, random);
  const scale = gainScale(graph);
  const meanWeight = total(graph.vertexWeights) / graph.size;
  const hot = heat * scale;
  const cold = Math.min(hot, 0.05 * scale);
  // Large clusters can overflow by more vertices without changing their shape.
  const give = Math.max(1, capacity / meanWeight / 10) ** 0.7;
  const firm = 0.5 * scale / meanWeight ** 2;
  const soft = 0.4 * scale / meanWeight ** 2 / give;

  if (stopped()) {
    if (strict) rebalance(problem, clusterOf);
    return;
  }
  const walk = start();
  const priceStep = Math.min(0.5, 2 / Math.sqrt(sweeps));
  const tail = 0.1;
  for (let sweep = 1; sweep <= sweeps && !stopped(); sweep++) {
    const time = sweep / sweeps;
    const late = Math.max(0, (time - 1 + tail) / tail);
    const temperature = (hot + (cold - hot) * time ** 1) * (1 - 0.7 * late);
    walk.reprice(
      strict ? soft * (2 * firm / soft) ** late : soft,
      priceStep,
    );
    walk.sweep(temperature);
  }
  if (!strict) return;
  const feasible = walk.isFeasible();
  if (!feasible) rebalance(problem, clusterOf);
  if (stopped()) return;
  const polish = feasible ? walk : start();
  polish.forbidOverload();
  const rounds = Math.ceil(sweeps * 0.02);
  for (let left = rounds - 1; left >= 0 && !stopped(); left--) {
    polish.sweep(0.5 * cold * left / rounds);
  }
}
