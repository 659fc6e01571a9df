/**
 * Neuroloom: a lab for compiling neural networks onto many-core chips.
 *
 * @module
 */
export { type DType, type Tensor, tensor } from "./lib/core/tensor.ts";
export type { Network } from "./lib/snn/network.ts";
export { defineExperiment } from "./lib/experiment/experiment.ts";
