import { deepStrictEqual, match, strictEqual } from "node:assert";
import { encodePng } from "../../lib/core/image.ts";
import { encodeNpy, parseNpy } from "../../lib/core/npy.ts";
import { tensor } from "../../lib/core/tensor.ts";
import { runCli, scratch } from "../support/cli.ts";
import { testNeeding } from "../support/needs.ts";
import { OnnxWriter } from "./support.ts";

function negation() {
  const w = new OnnxWriter();
  return w.encode(w.node("Neg", [w.input("x", [1, 3, -1, -1])], {}, ["y"]));
}

Deno.test("infer reads JSON, .npy and pictures alike", async () => {
  await using folder = await scratch();
  const model = await folder.write("m.onnx", negation());
  const [shape, values] = [[1, 3, 1, 2], [1, 1, -1, 1, -1, -1]];
  const pixels = tensor([0, 0, 255, 0, 255, 255], {
    dtype: "u8",
    shape: [1, 2, 3],
  });
  const calls = [
    [
      await folder.write(
        "x.json",
        `\ufeff${JSON.stringify({ x: { shape, values } })}`,
      ),
    ],
    [`x=${await folder.write(
      "x.npy",
      encodeNpy(tensor(values, { shape, dtype: "f64" })),
    )}`],
    [
      await folder.write("x.png", await encodePng(pixels)),
      "--bgr",
      "--mean",
      "0.5",
      "--std",
      "0.5",
    ],
  ];
  for (const call of calls) {
    const args = [
      "infer",
      model,
      "--backend",
      "wasm",
      "--json",
      "--out",
      folder.path,
      "--input",
      ...call,
    ];
    const { stdout, stderr } = await runCli(args);
    deepStrictEqual(
      JSON.parse(stdout || "{}").outputs,
      [{ name: "y", dtype: "f32", shape, values: values.map((v) => -v) }],
      stderr,
    );
  }
  deepStrictEqual(
    parseNpy(await Deno.readFile(folder.file("output-0.npy")), "").shape,
    shape,
  );
  const { code, stderr } = await runCli(["infer", model]);
  strictEqual(code, 2);
  match(stderr, /"x" needs a tensor; the model declares f32 \[1, 3, -1, -1\]/);
});

testNeeding(
  ["cc"],
  "export writes a library for each shape given",
  async () => {
    await using folder = await scratch();
    const model = await folder.write("m.onnx", negation());
    const shapes = ["--shape", "x=1x3x2x2", "--shape", "x=1x3x4x4"];
    const { stdout } = await runCli([
      "export",
      model,
      ...shapes,
      "--out",
      folder.path,
      "--json",
    ]);
    const { library, header, source } = JSON.parse(stdout);
    deepStrictEqual(
      [library, header].map((path) => Deno.statSync(path).isFile),
      [true, true],
    );
    match(await Deno.readTextFile(source), /shapes: 1x3x2x2, 1x3x4x4/);
    const { code, stderr } = await runCli([
      "export",
      model,
      "--shape",
      "1x3x2x2",
    ]);
    strictEqual(code, 2);
    match(stderr, /expected NAME=1x3x48x192/);
  },
);

Deno.test("the experiment runs on its built-in model when there is no data", async () => {
  await using folder = await scratch();
  const { code, stdout, stderr } = await runCli(
    ["experiment", "infer", "--only", "backend=wasm", "--out", folder.path],
    { env: { NEUROLOOM_DATA: folder.file("absent") } },
  );
  strictEqual(code, 0, stderr);
  match(stdout, /built-in\.onnx +wasm +[\d.]+ +[\d.]+ +[\d.]+/);
});
