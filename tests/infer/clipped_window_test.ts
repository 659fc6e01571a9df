import { ok } from "node:assert";
import { loadModel } from "../../lib/infer/mod.ts";
import { tensor } from "../../mod.ts";
import { dataPath, testNeeding } from "../support/needs.ts";

testNeeding(
  ["data"],
  "ppocr_cls runs at its declared size, where a pooling window overhangs",
  async () => {
    using model = await loadModel(dataPath("models/ppocr_cls.pdmodel"), {
      backend: "wasm",
    });
    const values = Array.from({ length: 9600 }, (_, i) => i * 7919 % 256 / 255);
    const x = tensor(values, { shape: [1, 3, 32, 100] });
    const [{ data }] = Object.values((await model.run({ x })).outputs);
    // From Paddle 3.3's predictor.
    [0.56481624, 0.4351837].forEach((expected, i) =>
      ok(Math.abs(Number(data[i]) - expected) < 1e-5, `${data}`)
    );
  },
);
