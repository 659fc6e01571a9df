/** How fast a large edge list is read, beside pandas. */
import { join } from "node:path";
import { barChart } from "../lib/charts/mod.ts";
import { Random } from "../lib/core/random.ts";
import { defineExperiment } from "../lib/experiment/experiment.ts";
import { runPeer, runPython, temporaryFolder } from "./peers/process.ts";

const EDGES = 10_000_000;
const RUNS = 3;

const ID_STYLES = {
  indices: (neuron: number): string => String(neuron),
  names: (neuron: number): string => `n${neuron}`,
  "18 digits": (neuron: number): string =>
    `72057594${String(6e8 + 97 * neuron).padStart(10, "0")}`,
};

/** Random pairs in random order: the worst case for grouping by source. */
async function writeEdges(
  path: string,
  names: readonly string[],
  weighted: boolean,
  seed: number,
): Promise<void> {
  const random = new Random(seed);
  const pick = (): string => names[random.below(names.length)];
  const weight = (): string => weighted ? `,${1 + random.below(50)}` : "";
  await Deno.writeTextFile(path, weighted ? "pre,post,weight\n" : "pre,post\n");
  for (let written = 0; written < EDGES; written += 100_000) {
    const lines = Array.from(
      { length: 100_000 },
      () => `${pick()},${pick()}${weight()}\n`,
    );
    await Deno.writeTextFile(path, lines.join(""), { append: true });
  }
}

export default defineExperiment({
  name: "readers",
  description: "Reads a CSV file of 10 million edges, beside pandas' " +
    "read_csv. Times are measured, the best of 3. Ours include numbering the " +
    "neurons, sorting the synapses and dropping repeats; pandas only parses.",
  grid: [
    { ids: "indices", neurons: 100_000, weighted: false },
    { ids: "indices", neurons: 1_000_000, weighted: true },
    { ids: "18 digits", neurons: 140_000, weighted: true },
    { ids: "names", neurons: 100_000, weighted: false },
  ] as const,
  timed: true,
  async run({ ids, neurons, weighted }, { seed, peers, signal }) {
    await using folder = await temporaryFolder();
    const path = join(folder.path, "edges.csv");
    const names = Array.from({ length: neurons }, (_, i) => ID_STYLES[ids](i));
    await writeEdges(path, names, weighted, seed);
    const timer = new URL("./readers/time_read.ts", import.meta.url).href;
    const args = ["run", "-A", timer, path, `${RUNS}`];
    const { ms, synapses } = JSON.parse(
      await runPeer(Deno.execPath(), args, { signal }),
    );
    if (!peers) return { synapses, ms };
    const pandas = await runPython<{ ms: number; version: string }>(
      new URL("./peers/read_csv.py", import.meta.url),
      { path, runs: RUNS },
      { signal },
    );
    const ratio = ms / pandas.ms;
    return { synapses, ms, pandasMs: pandas.ms, ratio, pandas: pandas.version };
  },
  charts: (rows) => [
    barChart(
      rows.flatMap(({ ids, neurons, ms, pandasMs }) => {
        const file = `${ids}, ${neurons?.toLocaleString("en-US")} neurons`;
        return [
          { file, reader: "Neuroloom", ms },
          { file, reader: "pandas", ms: pandasMs },
        ];
      }),
      {
        title: "Reading 10 million edges",
        subtitle: "Measured, best of 3",
        x: "file",
        y: { field: "ms", title: "time (ms)" },
        color: "reader",
      },
    ),
  ],
});
