/** The measurements behind Task IR's three speed targets. */
import { bug } from "../../lib/core/errors.ts";
import type { JobOptions } from "../../lib/core/progress.ts";
import type { Row } from "../../lib/core/rows.ts";
import { median } from "../../lib/core/statistics.ts";
import { tensor } from "../../lib/core/tensor.ts";
import { compile } from "../../lib/halide/mod.ts";
import {
  compileGraph,
  GraphBuilder,
  runGraph,
  type TaskGraph,
} from "../../lib/taskir/mod.ts";
import {
  asHalide,
  asTaskGraph,
  type Network,
  randomTensors,
} from "./convolutions.ts";

/** The times of each job, taken in turns so that both meet the same disturbances. */
async function timeInTurns(
  jobs: readonly (() => unknown)[],
  rounds: number,
  signal?: AbortSignal,
): Promise<number[][]> {
  const times = jobs.map((): number[] => []);
  for (let round = -1; round < rounds; round++) {
    signal?.throwIfAborted();
    for (const [i, job] of jobs.entries()) {
      const start = performance.now();
      await job();
      if (round >= 0) times[i].push(performance.now() - start);
    }
  }
  return times;
}

/** Both sides are scheduled automatically, run on one thread, and return copies. */
export async function compareWithHalide(
  network: Network,
  seed: number,
  job: JobOptions,
): Promise<Row> {
  const tensors = randomTensors(network, seed);
  const options = { ...job, threads: 1, fuseMultiplyAdd: true };
  using graph = await compileGraph(asTaskGraph(network, tensors), options);
  using direct = await compile(asHalide(network, tensors), options);
  using resident = await direct.bind(tensors);
  const runOurs = async () =>
    (await graph.run({ image: tensors.image })).outputs.y[0];
  const runDirect = async () =>
    Object.values((await direct.run(tensors)).outputs)[0];

  const [ours, theirs] = [await runOurs(), await runDirect()].map(({ data }) =>
    data as Float32Array
  );
  const maxError = ours.reduce(
    (most, x, i) => Math.max(most, Math.abs(x - theirs[i])),
    0,
  );
  if (ours.length !== theirs.length || !(maxError < 1e-3)) {
    throw bug(`the graph differs from Halide by ${maxError}`);
  }
  const times = await timeInTurns(
    [runOurs, runDirect, () => resident.run()],
    40,
    job.signal,
  );
  const [graphMs, halideMs, halideResidentMs] = times.map(median);
  return {
    backend: graph.backend,
    regions: graph.profile().length,
    graphMs,
    halideMs,
    halideResidentMs,
    maxError,
    measured: graphMs / halideMs,
    unit: "× the time of direct Halide",
  };
}

const SCALAR_GRAPHS: Readonly<Record<string, (g: GraphBuilder) => number[]>> = {
  "while loop": (g) => {
    const [, total] = g.whileLoop(
      [
        g.input("x", { dtype: "f64" }),
        g.constant(tensor([0], { dtype: "f64", shape: [] })),
      ],
      (n) => g.predicate("positive", [n]),
      (n, total) => [g.map("n - 1", { n }), g.add(total, n)],
    );
    g.output("y", total);
    return [20_000];
  },
  "if/else": (g) => {
    const x = g.input("x", { dtype: "i32" });
    g.output(
      "y",
      g.ifElse(
        g.map("x % 2", { x }),
        [x],
        (x) => [g.map("3 * x + 1", { x })],
        (x) => [g.map("x / 2", { x })],
      )[0],
    );
    return Array.from({ length: 20_000 }, (_, i) => i);
  },
  "chain of 20": (g) => {
    let x = g.input("x");
    for (let i = 0; i < 20; i++) x = g.map("x * 0.5 + 1", { x });
    g.output("y", x);
    return Array.from({ length: 10_000 }, (_, i) => i);
  },
};

export const SCALAR_GRAPH_NAMES: readonly string[] = Object.keys(SCALAR_GRAPHS);

/** Counts the tokens that are put on edges, and the firings that put them there. */
export async function scalarRate(
  name: string,
  { signal }: JobOptions,
): Promise<Row> {
  const g = new GraphBuilder();
  const x = SCALAR_GRAPHS[name](g);
  const graph = g.build();
  const run = await runGraph(graph, { x }, { signal });
  const firings = Object.values(run.firings).reduce(
    (sum, count) => sum + count,
    0,
  );
  const [times] = await timeInTurns(
    [() => runGraph(graph, { x }, { signal })],
    5,
  );
  const seconds = median(times) / 1000;
  return {
    millionFiringsPerSecond: firings / seconds / 1e6,
    measured: run.tokens / seconds / 1e6,
    unit: "million tokens a second",
  };
}

/** Residual blocks and switches until the graph has `nodes` nodes, verified by `build`. */
function largeGraph(nodes: number): TaskGraph {
  const g = new GraphBuilder();
  const weights = g.input("weights", { shape: [8, 8] });
  let x = g.input("x", { shape: [8, 8] });
  for (let count = 3; count < nodes; count += 10) {
    const branch = g.permute(g.relu(g.matmul(x, weights)), [1, 0]);
    [x] = g.switch([g.add(x, branch)], [[1]]);
  }
  g.output("y", x);
  return g.build();
}

export async function buildScaling({ signal }: JobOptions): Promise<Row> {
  const times = await timeInTurns(
    [() => largeGraph(10_000), () => largeGraph(100_000)],
    7,
    signal,
  );
  const [smallMs, largeMs] = times.map(median);
  return {
    smallMs,
    largeMs,
    measured: largeMs / smallMs,
    unit: "× the time of 10,000 nodes",
  };
}
