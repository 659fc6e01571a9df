/**
 * Loads and times one model in a process of its own, as the peers do, so that
 * the time to a first answer includes importing the library.
 */
import { parseNpy } from "../../lib/core/npy.ts";
import { bestTimeMs } from "../../lib/core/statistics.ts";

const { model: path, input, seconds, backend } = JSON.parse(Deno.args[0]);
const x = parseNpy(await Deno.readFile(input), input);

const start = performance.now();
const { loadModel } = await import("../../lib/infer/mod.ts");
using model = await loadModel(path, { backend, threads: 1 });
const feed = { [model.inputs[0].name]: x };
const { outputs } = await model.run(feed);
const loadSeconds = (performance.now() - start) / 1000;

console.log(JSON.stringify({
  loadSeconds,
  ms: await bestTimeMs(() => model.run(feed), { minTotalMs: 1000 * seconds }),
  outputs: model.outputNames.map((name) =>
    Array.from(outputs[name].data, Number)
  ),
}));
