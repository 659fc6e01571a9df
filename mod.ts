/**
 * Neuroloom: a lab for compiling neural networks onto many-core chips.
 *
 * This entry holds the main job, spiking networks, with tensors and
 * experiments. The subpaths `/taskir`, `/halide`, `/nms`, `/mlu`, `/infer` and
 * `/charts` hold the rest.
 *
 * @example Split a network into clusters of at most 2 neurons
 * ```ts
 * import { strictEqual } from "node:assert";
 * import { createNetwork, partition } from "@neuroloom/lab";
 *
 * const network = createNetwork({
 *   matrix: [[1, 0, 1, 0], [0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]],
 * });
 * const { quality, status } = await partition(network, { capacity: 2 });
 * strictEqual(quality, 0.5);
 * strictEqual(status, "optimal");
 * ```
 *
 * @module
 */
export { readImage } from "./lib/core/image.ts";
export type { Cell, Row } from "./lib/core/rows.ts";
export { tensor, type TensorOptions } from "./lib/core/tensor.ts";
export {
  defineExperiment,
  type Experiment,
  type ExperimentSettings,
  type Grid,
  type GridPoint,
  type PointContext,
} from "./lib/experiment/experiment.ts";
export {
  type ExperimentResults,
  type PointRecord,
  readResults,
} from "./lib/experiment/records.ts";
export * from "./lib/snn/mod.ts";
