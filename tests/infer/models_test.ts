import { deepStrictEqual } from "node:assert";
import { SHARED_MODELS, sharedInput } from "../../experiments/infer/models.ts";
import { loadModel } from "../../lib/infer/mod.ts";
import { dataPath, testNeeding } from "../support/needs.ts";
import { assertMatches } from "./support.ts";

/** What Paddle 3.3.1's predictor answers for the pattern, to six digits. */
const RNET = [
  [6.26218, -6.26164],
  [0.0658165, 0.00455026, -0.197424, -0.112084],
  [
    0.257591,
    0.178175,
    0.657324,
    0.165116,
    0.463926,
    0.400871,
    0.281718,
    0.557094,
    0.672676,
    0.547918,
  ],
].map((values) => ({ shape: [1, values.length], values }));

async function recorded(name: string): Promise<typeof RNET> {
  if (name === "mtcnn_rnet") return RNET;
  const file = name === "ppocr_v3_det" ? `${name}.page` : name;
  return JSON.parse(
    await Deno.readTextFile(dataPath("models", `${file}.expected.json`)),
  ).outputs;
}

for (const file of Object.keys(SHARED_MODELS)) {
  for (const backend of ["c", "wasm"] as const) {
    testNeeding(
      ["data", "cc"],
      `${file} gives its recorded answers (${backend})`,
      async () => {
        const [name] = file.split(".");
        using model = await loadModel(dataPath("models", file), { backend });
        const { outputs } = await model.run({
          [model.inputs[0].name]: await sharedInput(dataPath("models", file)),
        });
        for (const [i, expected] of (await recorded(name)).entries()) {
          const output = outputs[model.outputNames[i]];
          deepStrictEqual(output.shape, expected.shape);
          assertMatches(output.data, expected.values, model.outputNames[i]);
        }
      },
    );
  }
}
