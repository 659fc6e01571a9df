/** Task IR: its three speed targets, clustered runs, and training. */
import { barChart, lineChart, scatterChart } from "../lib/charts/mod.ts";
import type { Row } from "../lib/core/rows.ts";
import { defineExperiment } from "../lib/experiment/experiment.ts";
import { clusteredTraffic } from "./taskir/clusters.ts";
import { NETWORKS } from "./taskir/convolutions.ts";
import {
  buildScaling,
  compareWithHalide,
  SCALAR_GRAPH_NAMES,
  scalarRate,
} from "./taskir/measure.ts";
import { trainLifNetwork, trainMlp } from "./taskir/training.ts";

const TARGETS: Readonly<
  Record<string, { readonly limit: number; readonly atMost: boolean }>
> = {
  compiled: { limit: 1.1, atMost: true },
  executor: { limit: 1, atMost: false },
  building: { limit: 13, atMost: true },
};

const speed = defineExperiment({
  name: "taskir",
  description:
    "Task IR's speed: compiled graphs against Halide, tokens a second, and how building scales. " +
    "Times are measured medians on one thread, and the two sides of a ratio are timed in turns.",
  timed: true,
  grid: [
    ...Object.keys(NETWORKS).map((graph) => ({ part: "compiled", graph })),
    ...SCALAR_GRAPH_NAMES.map((graph) => ({ part: "executor", graph })),
    { part: "building", graph: "100,000 nodes" },
  ],
  run({ part, graph }, { seed, signal }) {
    if (part === "compiled") {
      return compareWithHalide(NETWORKS[graph], seed, { signal });
    }
    return part === "executor"
      ? scalarRate(graph, { signal })
      : buildScaling({ signal });
  },
  summary: (rows) =>
    rows.map(({ part, graph, measured, unit }): Row => {
      const { limit, atMost } = TARGETS[String(part)];
      const met = atMost
        ? Number(measured) <= limit
        : Number(measured) >= limit;
      return {
        part,
        graph,
        measured,
        unit,
        target: `${atMost ? "≤" : "≥"} ${limit}`,
        met,
      };
    }),
  charts: (rows) =>
    [...Map.groupBy(rows, ({ part }) => String(part))].map(([part, own]) =>
      barChart(own, {
        title: `Task IR: ${part}`,
        subtitle: `Measured; the target is ${
          TARGETS[part].atMost ? "at most" : "at least"
        } the dashed line`,
        x: { field: "graph", title: "Graph" },
        y: { field: "measured", title: String(own[0].unit) },
        reference: TARGETS[part].limit,
      })
    ),
});

const clusters = defineExperiment({
  name: "taskir-clusters",
  description:
    "Runs a recurrent spiking network as cluster nodes, and compares its spikes with the " +
    "whole network's and its packets with the partitioner's prediction.",
  grid: { capacity: [16, 32, 64], grouping: ["partitioned", "in order"] },
  run: ({ capacity, grouping }, { seed, signal }) =>
    clusteredTraffic(capacity, grouping === "partitioned", seed, signal),
  charts: (rows) => [scatterChart(rows, {
    title: "Packets between clusters",
    x: { field: "predictedPackets", title: "Packets predicted from rates" },
    y: { field: "countedPackets", title: "Packets counted in the run" },
    color: { field: "grouping", title: "Neurons grouped" },
  })],
});

const training = defineExperiment({
  name: "taskir-training",
  description:
    "Trains an MLP and a LIF network on generated data with the gradient pass.",
  grid: { network: ["MLP", "LIF"] },
  run: ({ network }, { seed }) =>
    (network === "MLP" ? trainMlp : trainLifNetwork)(seed),
  summary: (rows) =>
    [...Map.groupBy(rows, ({ network }) => network)].map(([network, own]) => {
      const last = own.slice(-5);
      return {
        network,
        steps: own.length,
        "first accuracy": own[0].accuracy,
        "accuracy in the last 5 steps": last.reduce((sum, row) =>
          sum + Number(row.accuracy), 0) / last.length,
      };
    }),
  charts: (rows) => [lineChart(rows, {
    title: "Training with the gradient pass",
    subtitle: "Each step draws a fresh batch of 64",
    x: { field: "step", title: "Step" },
    y: { field: "loss", title: "Cross-entropy (nats)", zero: true },
    color: { field: "network", title: "Network" },
  })],
});

export default [speed, clusters, training];
