/**
 * Non-maximum suppression, on the host and on the MLU model.
 *
 * @module
 */
export type { Chart, ChartSpec, Figure } from "../charts/mod.ts";
export type { JobOptions, Progress } from "../core/progress.ts";
export type { ArrayOf, DType, Tensor } from "../core/tensor.ts";
export type {
  Efficiency,
  MemorySpace,
  MluActivity,
  MluBuffer,
  MluCard,
  MluChoice,
  MluCoreUsage,
  MluName,
  MluRun,
  MluSpan,
  MluType,
} from "../mlu/mod.ts";
export { boxesChart, type BoxesChartOptions } from "./boxes_chart.ts";
export { batchedNms, nms, type NmsResult } from "./host.ts";
export type { Boxes, Classes, Scores } from "./inputs.ts";
export { nmsOnMlu, type NmsOnMluOptions } from "./mlu/from_host.ts";
export type { MluNmsKernelOptions, MluNmsReport } from "./mlu/launch.ts";
export { mluopNms, type MluopNmsOptions } from "./mlu/operator.ts";
export type { MluNmsResult } from "./mlu/result.ts";
export { onnxNms, type OnnxNmsOptions, type OnnxNmsResult } from "./onnx.ts";
export type { NmsOptions } from "./options.ts";
export { readDetections } from "./read.ts";
export {
  type Detections,
  randomDetections,
  type RandomDetectionsOptions,
} from "./scenes.ts";
export {
  nonMaxSuppression,
  type NonMaxSuppressionOptions,
  type ScoredNmsResult,
} from "./tensorflow.ts";
