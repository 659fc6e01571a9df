/** As inference.py, with onnxruntime-web's WebAssembly back end. A script of its own. */
import { parseNpy } from "../../lib/core/npy.ts";
import { bestTimeMs } from "../../lib/core/statistics.ts";

// Not a literal, so that only this peer downloads the large package.
const specifier = "npm:onnxruntime-web@1";
const ort = await import(specifier);

const { model, input, seconds } = JSON.parse(Deno.args[0]);
const { data, shape } = parseNpy(await Deno.readFile(input), input);
ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(await Deno.readFile(model), {
  executionProviders: ["wasm"],
  logSeverityLevel: 3,
});
const feed = {
  [session.inputNames[0]]: new ort.Tensor("float32", data, shape),
};
const results = await session.run(feed);
console.log(JSON.stringify({
  peer: `onnxruntime-web ${ort.env.versions.web}`,
  ms: await bestTimeMs(() => session.run(feed), { minTotalMs: 1000 * seconds }),
  outputs: session.outputNames.map((name: string) => [...results[name].data]),
}));
