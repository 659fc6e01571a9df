/** Building spiking models, running them and drawing what they did. */
export type { NestedNumbers } from "./arrays.ts";
export { createSpikingModel, type ModelSpec } from "./builder.ts";
export type { RunChartOptions } from "./charts/span.ts";
export { rasterChart, rateChart } from "./charts/spikes.ts";
export { traceChart, type TraceChartOptions } from "./charts/traces.ts";
export {
  compareRuns,
  type CompareRunsOptions,
  type RunComparison,
  type RunDifference,
} from "./compare.ts";
export type {
  ConnectionSpec,
  ConvolutionRule,
  DenseRule,
  ListRule,
  MatrixRule,
  OneToOneRule,
  RandomRule,
  SynapseValues,
} from "./connection_spec.ts";
export type { Input, SpikeList, Stimulus } from "./inputs.ts";
export type {
  Activation,
  Assumption,
  Convolution,
  InputChannels,
  LifDynamics,
  MpDynamics,
  PerNeuron,
  Population,
  PopulationHeader,
  Projection,
  Reset,
  SpikingModel,
  SynapticCurrent,
} from "./model.ts";
export { modelNetwork, type ModelNetworkOptions } from "./network.ts";
export type {
  CurrentSpec,
  LifParameters,
  MpParameters,
  NeuronValues,
  PopulationSpec,
} from "./populations.ts";
export type {
  Probes,
  Recording,
  Spikes,
  Trace,
  TraceSelection,
} from "./recording.ts";
export {
  createSimulator,
  simulate,
  type SimulateOptions,
  type Simulator,
  type SimulatorOptions,
} from "./simulator.ts";
export { readSpikeInput, type ReadSpikeInputOptions } from "./input_file.ts";
