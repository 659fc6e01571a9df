/** One multilevel cycle: coarsen, partition, and anneal on the way back. */
import { Random } from "../../../core/random.ts";
import { cutWeight, type Graph, total } from "../graph.ts";
import type { CutProblem } from "../problem.ts";
import { anneal } from "./anneal.ts";
import { bisectRecursively } from "./bisect.ts";
import { coarsen, type Coarsening, restrict } from "./coarsen.ts";
import { gather, identity, largest, loadsOf, overlay } from "./labels.ts";
import { packGroups } from "./rebalance.ts";
import { sparsify } from "./sparsify.ts";

/** What one cycle does. */
export interface Cycle {
  readonly seed: number;
  readonly method: Coarsening["method"];
  readonly growth: number;
  /** Coarsening stops when a cluster holds about this many vertices. */
  readonly grain: number;
  /** How to anneal the input graph. Coarser graphs get a part of the effort. */
  readonly sweeps: number;
  readonly work: number;
  readonly heat: number;
  readonly coarseHeat: number;
  /** Starts of each bisection. With 0 the first partition is random. */
  readonly tries: number;
  /**
   * With none, the cycle starts from scratch. Otherwise it starts from the
   * first, and merges only vertices that every parent keeps together, so that
   * coarse moves can adopt whole pieces of the others.
   */
  readonly parents: readonly Int32Array[];
}

/** A partition with its cut. `excess` is the weight over capacity, normally 0. */
export interface Candidate {
  readonly clusterOf: Int32Array;
  readonly cut: number;
  readonly excess: number;
}

/** Counts the cut and the overload of `clusterOf`. */
export function evaluate(
  { graph, capacity, clusters }: CutProblem,
  clusterOf: Int32Array,
): Candidate {
  const excess = loadsOf(graph, clusterOf, clusters)
    .reduce((sum, load) => sum + Math.max(0, load - capacity), 0);
  return { clusterOf, cut: cutWeight(graph, clusterOf), excess };
}

/** Runs a cycle. Once `stopped`, it finishes by the shortest way. */
export function runCycle(
  problem: CutProblem,
  cycle: Cycle,
  stopped: () => boolean,
  report: (stage: string) => void = () => {},
): Int32Array {
  const random = new Random(cycle.seed);
  const { method, growth, parents } = cycle;
  const maxWeight = Math.floor(problem.capacity / cycle.grain);

  const solve = (
    graph: Graph,
    start?: Int32Array,
    within?: Int32Array,
  ): Int32Array => {
    const here = { ...problem, graph };
    const strict = graph === problem.graph;
    report(`coarsening ${graph.size} vertices`);
    const roomToMerge =
      total(graph.vertexWeights) < 0.5 * maxWeight * graph.size;
    const level = roomToMerge && !stopped()
      ? coarsen(graph, { method, maxWeight, growth, within }, random)
      : undefined;
    const clusterOf = level === undefined
      ? start ?? firstPartition(here, cycle, random, stopped)
      : gather(
        solve(
          level.graph,
          start && restrict(start, level),
          within && restrict(within, level),
        ),
        level.coarseOf,
      );
    report(`refining ${graph.size} vertices`);
    const shrink = graph.neighbours.length / problem.graph.neighbours.length;
    anneal(
      here,
      clusterOf,
      strict ? { ...cycle, strict } : {
        sweeps: Math.max(100, Math.ceil(0.2 * cycle.sweeps)),
        work: 1 + 0.7 * Math.sqrt(shrink) * cycle.work,
        heat: cycle.coarseHeat,
        strict,
      },
      random,
      stopped,
    );
    return clusterOf;
  };
  return parents.length === 0 ? solve(problem.graph) : solve(
    problem.graph,
    parents[0].slice(),
    parents.reduce((a, b) => overlay(a, b)),
  );
}

/**
 * Bisection fills clusters evenly, which suits most graphs. Where a graph has
 * communities of other sizes, merging bottom-up finds them instead.
 */
function firstPartition(
  problem: CutProblem,
  { tries }: Cycle,
  random: Random,
  stopped: () => boolean,
): Int32Array {
  const { graph, capacity } = problem;
  const even = Math.ceil(1.03 * total(graph.vertexWeights) / capacity);
  const clusters = Math.min(problem.clusters, even);
  if (tries === 0) {
    return random.shuffle(identity(graph.size)).map((v) => v % clusters);
  }
  const split = bisectRecursively(
    { graph: sparsify(graph), capacity, clusters },
    tries,
    random,
    stopped,
  );
  if (stopped()) return split;
  const merged = agglomerate(problem, random);
  const fits = largest(loadsOf(graph, merged, problem.clusters)) <= capacity;
  return fits && cutWeight(graph, merged) < cutWeight(graph, split)
    ? merged
    : split;
}

function agglomerate(problem: CutProblem, random: Random): Int32Array {
  const how: Coarsening = {
    method: "propagation",
    maxWeight: problem.capacity,
    growth: Infinity,
  };
  let groupOf = identity(problem.graph.size);
  let level = coarsen(problem.graph, how, random);
  for (; level !== undefined; level = coarsen(level.graph, how, random)) {
    groupOf = gather(level.coarseOf, groupOf);
  }
  packGroups(problem, groupOf);
  return groupOf;
}
