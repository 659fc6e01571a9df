import { deepStrictEqual, ok, throws } from "node:assert";
import { tensor } from "../../lib/core/tensor.ts";
import { diff1 } from "../../lib/mlu/mod.ts";
import { nms, nonMaxSuppression, onnxNms } from "../../lib/nms/mod.ts";
import { multiclassNms } from "../../lib/nms/paddle.ts";
// Written by record_peers.py. The boxes include empty and inverted ones, and ties.
import recorded from "../fixtures/nms/peers.json" with { type: "json" };

const boxes = tensor(recorded.boxes, { shape: [2, 60, 4] });
const scores = tensor(recorded.scores, { shape: [2, 3, 60] });

Deno.test("nonMaxSuppression() gives TensorFlow's answers, soft ones too", () => {
  const given = [boxes.data.slice(0, 240), scores.data.slice(0, 60)] as const;
  const before = structuredClone(given);
  for (const { options, keep, scores } of recorded.tensorflow) {
    const result = nonMaxSuppression(...given, options);
    deepStrictEqual([...result.keep], keep, JSON.stringify(options));
    ok(diff1(result.scores, scores) < 1e-6);
  }
  deepStrictEqual(given, before);
});

Deno.test("onnxNms() gives ONNX Runtime's answers", () => {
  for (const { options, selected } of recorded.onnx) {
    const { shape, data } = onnxNms(boxes, scores, options).selectedIndices;
    deepStrictEqual([shape, Array.from(data, Number)], [[
      selected.length / 3,
      3,
    ], selected]);
  }
});

Deno.test("multiclassNms() gives Paddle's answers", () => {
  for (const { options, ...expected } of recorded.paddle) {
    const outputs = Object.entries(multiclassNms(boxes, scores, options));
    const actual = Object.fromEntries(
      outputs.map(([name, { data }]) => [name, [...data]]),
    );
    deepStrictEqual(actual, expected, JSON.stringify(options));
  }
});

Deno.test("each entry point follows its namesake where they disagree", () => {
  const kept = (boxes: number[][], iouThreshold: number) =>
    [nms, nonMaxSuppression].map((run) =>
      run(boxes, [2, 1], { iouThreshold }).keep.length
    );
  deepStrictEqual(kept([[0, 0, 10, 10], [10, 10, 0, 0]], 0.5), [2, 1]);
  deepStrictEqual(kept([[0, 0, 10, 10], [0, 0, 10, 3]], 0.3), [1, 2]);
});

Deno.test("onnxNms() names the batch, class and box of a bad value", () => {
  const broken = { ...scores, data: scores.data.with(4 * 60 + 7, NaN) };
  throws(
    () => onnxNms(boxes, broken),
    /Batch 1, class 1: Box 7: the score is NaN/,
  );
  throws(() => onnxNms(scores, boxes), /expected \[batches, N, 4\]/);
});
