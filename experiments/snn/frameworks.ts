/** Networks exported by snnTorch and Sinabs, against their own spikes. */
import { join } from "node:path";
import { barChart } from "../../lib/charts/mod.ts";
import type { Row } from "../../lib/core/rows.ts";
import type { Tensor } from "../../lib/core/tensor.ts";
import { defineExperiment } from "../../lib/experiment/experiment.ts";
import { readNir, type ReadNirOptions } from "../../lib/snn/nir/mod.ts";
import { readSpikeInput, simulate } from "../../lib/snn/simulate/mod.ts";
import { runPython, temporaryFolder } from "../peers/process.ts";

/** A framework's neuron, and the options of `readNir` that follow it. */
interface Case {
  readonly framework: "snntorch" | "sinabs";
  /** Arguments of `snntorch.Leaky`. */
  readonly neuron?: Readonly<Record<string, string | boolean>>;
  readonly options: ReadNirOptions;
}

/** By name. */
export const CASES: Readonly<Record<string, Case>> = {
  "snntorch-zero": {
    framework: "snntorch",
    neuron: { reset_mechanism: "zero" },
    options: {},
  },
  "snntorch-subtract": {
    framework: "snntorch",
    neuron: {},
    options: { reset: "subtract-after-leak" },
  },
  "snntorch-subtract-at-once": {
    framework: "snntorch",
    neuron: { reset_delay: false },
    options: { preset: "snntorch", reset: "subtract" },
  },
  "sinabs": { framework: "sinabs", options: { preset: "sinabs" } },
};

/** Runs what `snn_frameworks.py` saved in `folder`; a row for each layer. */
export async function compareLayers(
  folder: string,
  options: ReadNirOptions,
): Promise<Row[]> {
  const load = async (name: string): Promise<Tensor> =>
    await readSpikeInput(join(folder, `${name}.npy`)) as Tensor;
  const model = await readNir(join(folder, "model.nir"), options);
  const layers = model.populations.filter(({ kind }) => kind === "lif").map((
    { name },
  ) => name);
  const run = await simulate(model, {
    inputs: { [model.populations[0].name]: await load("input") },
    probes: { output: layers },
  });
  return await Promise.all(layers.map(async (layer) => {
    const theirs = (await load(layer)).data as Uint8Array;
    const ours = run.output[layer].data;
    return {
      layer,
      cells: theirs.length,
      peerSpikes: theirs.reduce((sum, count) => sum + count, 0),
      spikes: run.spikes[layer].steps.length,
      wrongCells: theirs.filter((count, i) => count !== ours[i]).length,
    };
  }));
}

export default defineExperiment({
  name: "snn-frameworks",
  description:
    "With --peers, runs a convolutional network in snnTorch and in " +
    "Sinabs, imports it from their NIR exporters, and counts the cells (one " +
    "neuron in one step) that differ. They compute in single precision.",
  grid: ({ peers }) => ({ model: peers ? Object.keys(CASES) : [] }),
  async run({ model }, { seed, signal }) {
    const { options, ...request } = CASES[model];
    await using folder = await temporaryFolder();
    const { version } = await runPython<{ version: string }>(
      new URL("../peers/snn_frameworks.py", import.meta.url),
      { ...request, folder: folder.path, seed, side: 16, steps: 200 },
      { signal },
    );
    return (await compareLayers(folder.path, options)).map((row) => ({
      ...row,
      version,
    }));
  },
  charts: (rows) => [barChart(
    rows.flatMap(({ model, layer, spikes, peerSpikes }) => [
      { layer: `${model}, node ${layer}`, spikes, simulator: "Neuroloom" },
      {
        layer: `${model}, node ${layer}`,
        spikes: peerSpikes,
        simulator: "The framework",
      },
    ]),
    {
      title: "Spikes of a convolutional network after export to NIR",
      x: { field: "layer", title: "Layer" },
      y: { field: "spikes", title: "Spikes in 200 steps", log: true },
      color: { field: "simulator", title: "Simulated by" },
    },
  )],
});
