/**
 * Exports the models of the JUnit tests into the folder given, each with what
 * TypeScript answers: NAME/SHAPE.txt for the pattern, NAME/zeros.txt for zeros.
 */
import { join } from "node:path";
import {
  patternInput,
  SHARED_MODELS,
} from "../../../../experiments/infer/models.ts";
import {
  OnnxWriter,
  smallClassifier,
} from "../../../../experiments/infer/onnx_writer.ts";
import { writeFile } from "../../../../lib/core/files.ts";
import { type Tensor, zeros } from "../../../../lib/core/tensor.ts";
import { exportModel, loadModel } from "../../../../lib/infer/mod.ts";
import { dataPath, has } from "../../../../tests/support/needs.ts";

const [root] = Deno.args;

async function exportWithAnswers(
  name: string,
  path: string,
  shapes: readonly (readonly number[])[],
): Promise<void> {
  const folder = join(root, name);
  await exportModel(path, folder, { name, shapes: shapes.map((x) => ({ x })) });
  using model = await loadModel(path);
  const record = async (file: string, x: Tensor): Promise<void> => {
    const { outputs } = await model.run({ x });
    await writeFile(
      join(folder, `${file}.txt`),
      outputs[model.outputNames[0]].data.join("\n"),
    );
  };
  for (const shape of shapes) {
    await record(shape.join("x"), patternInput(shape));
  }
  await record("zeros", zeros("f32", shapes[0]));
}

await Deno.remove(root, { recursive: true }).catch(() => {});
await writeFile(join(root, "small.onnx"), smallClassifier());
await exportWithAnswers("small", join(root, "small.onnx"), [[1, 3, 48, 192], [
  2,
  3,
  8,
  8,
]]);

// An input and an output of each type that a Java array carries.
const writer = new OnnxWriter();
const outputs = (["bool", "i8", "i32", "i64", "f64"] as const).map((dtype) =>
  writer.node(
    dtype === "bool" ? "Not" : "Neg",
    [writer.input(dtype, [2], dtype)],
    {},
    [`${dtype} 😀`],
  )
);
await writeFile(join(root, "types.onnx"), writer.encode(...outputs));
await exportModel(join(root, "types.onnx"), join(root, "types"));

if (has("data")) {
  const file = "ppocr_cls.pdmodel";
  await exportWithAnswers("ppocr_cls", dataPath("models", file), [
    SHARED_MODELS[file],
  ]);
}
