/**
 * Non-maximum suppression, on the host and on the MLU model.
 *
 * @module
 */
export type { Chart, ChartSpec, Figure } from "../charts/mod.ts";
export type { ArrayOf, DType, Tensor } from "../core/tensor.ts";
export { boxesChart, type BoxesChartOptions } from "./boxes_chart.ts";
export { batchedNms, nms, type NmsResult } from "./host.ts";
export type { Boxes, Classes, Scores } from "./inputs.ts";
export { onnxNms, type OnnxNmsOptions, type OnnxNmsResult } from "./onnx.ts";
export type { NmsOptions } from "./options.ts";
export {
  nonMaxSuppression,
  type NonMaxSuppressionOptions,
  type ScoredNmsResult,
} from "./tensorflow.ts";
export { readDetections } from "./read.ts";
export {
  type Detections,
  randomDetections,
  type RandomDetectionsOptions,
} from "./scenes.ts";
