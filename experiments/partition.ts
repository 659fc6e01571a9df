/** The partitioner beside METIS, KaHIP and Mt-KaHyPar, at scale, and in parts. */
import process from "node:process";
import type { Row } from "../lib/core/rows.ts";
import {
  defineExperiment,
  type ExperimentSettings,
  type PointContext,
} from "../lib/experiment/experiment.ts";
import {
  type Effort,
  type Method,
  type Partition,
  partition,
} from "../lib/snn/partition/mod.ts";
import {
  GENERATED,
  type Instance,
  loadInstance,
  peerCuts,
} from "./partition/instances.ts";
import { PEERS, runPartitioner } from "./partition/peers.ts";
import { charts, summary } from "./partition/report.ts";
import { runPeer } from "./peers/process.ts";

/** `tool` is one of our efforts, a peer, or for the ablation a list of methods. */
type Point = Readonly<Record<"suite" | "instance" | "tool", string>>;

const TOOLS = {
  connectomes: ["fast", "default", "best", ...PEERS],
  meshes: ["fast", "default", ...PEERS],
  generated: ["fast", "gpmetis", "mtkahypar"],
};

const ABLATIONS = [
  "multilevel",
  "multilevel+ilp",
  "annealing",
  "multilevel+annealing",
  "multilevel+annealing+recombination",
  "multilevel+annealing+recombination+ilp",
];

async function grid({ peers, dataDir }: ExperimentSettings): Promise<Point[]> {
  const published = await peerCuts(dataDir);
  const generated = Object.keys(GENERATED).map((name) => ({
    suite: "generated" as const,
    name,
  }));
  const ablated = published.length > 0
    ? published.filter(({ clusters }) => clusters === 16)
    : generated.filter(({ name }) => name === "conv-1M");
  return [
    ...[...published, ...generated].flatMap(({ suite, name }) =>
      TOOLS[suite].filter((tool) => peers || !PEERS.includes(tool))
        .map((tool) => ({ suite, instance: name, tool }))
    ),
    ...["planted", "reservoir"].flatMap((family) =>
      [100_000, 1_000_000].map((neurons) => ({
        suite: "scale",
        instance: `${family}/${neurons}`,
        tool: "fast",
      }))
    ),
    ...ablated.flatMap(({ name }) =>
      ABLATIONS.map((tool) => ({ suite: "ablation", instance: name, tool }))
    ),
  ];
}

async function runScale(
  instance: string,
  { seed, signal }: PointContext,
): Promise<Row> {
  const [family, neurons] = instance.split("/");
  const script = import.meta.resolve("./partition/scale_run.ts");
  const args = ["run", "-A", script, family, neurons, String(seed)];
  return {
    family,
    ...JSON.parse(await runPeer(Deno.execPath(), args, { signal })),
  };
}

/** The ablation counts processor time, and the rest wall time. */
async function runOurs(
  { suite, tool }: Point,
  { network, capacity, clusters }: Instance,
  { seed, signal, onProgress }: PointContext,
): Promise<Partition & { readonly seconds: number }> {
  const options = { capacity, clusters, seed, signal, onProgress, threads: 1 };
  if (suite !== "ablation") {
    return await partition(network, { ...options, effort: tool as Effort });
  }
  const before = process.cpuUsage();
  const result = await partition(network, {
    ...options,
    methods: tool.split("+") as Method[],
  });
  const { user, system } = process.cpuUsage(before);
  return { ...result, seconds: (user + system) / 1e6 };
}

export default defineExperiment<Point>({
  name: "partition",
  description: "Compares the partitioner with METIS, KaHIP (strong) and " +
    "Mt-KaHyPar. Figures are geometric means of measured ratios, on one thread. " +
    "Cuts are relative to the best on record for METIS and KaHIP, and times to " +
    "kaffpa; on generated networks both are relative to gpmetis. The scale " +
    "suite gives the time for ten times the synapses, and needs 3 GB. The " +
    "ablation runs the default effort with only some of its methods.",
  grid,
  timed: true,
  async run(point, context) {
    if (point.suite === "scale") return await runScale(point.instance, context);
    const instance = await loadInstance(point.instance, context.dataDir);
    const result = PEERS.includes(point.tool)
      ? await runPartitioner(point.tool, instance, context)
      : await runOurs(point, instance, context);
    const { network, capacity, clusters, bestCut } = instance;
    return {
      neurons: result.clusterOf.length,
      synapses: network.targets.length,
      capacity,
      clusters,
      bestCut,
      cut: result.cutSynapses,
      overCapacity: result.clusters.some(({ neurons }) =>
        neurons.length > capacity
      ),
      seconds: result.seconds,
    };
  },
  summary,
  charts,
});
