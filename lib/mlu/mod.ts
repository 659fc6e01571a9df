/**
 * A model of Cambricon's MLU accelerators that executes kernels, checks them and
 * counts what they cost.
 *
 * @module
 */
export type { Chart, ChartSpec, Figure } from "../charts/mod.ts";
export type { JobOptions, Progress } from "../core/progress.ts";
export type { ArrayOf } from "../core/tensor.ts";
export { diff1, diff2 } from "./accuracy.ts";
export type { MemorySpace, MluBuffer, MluType } from "./buffer.ts";
export {
  type Efficiency,
  type MluCard,
  type MluChoice,
  mluEfficiency,
  type MluName,
  type Workload,
} from "./cards.ts";
export {
  rooflineChart,
  timelineChart,
  type TimelineOptions,
} from "./charts.ts";
export type { MluActivity, MluCoreUsage, MluSpan } from "./clock.ts";
export { createMlu, type Mlu } from "./device.ts";
export type { LaunchOptions, LaunchType } from "./launch.ts";
export type { MluRun } from "./run.ts";
export type { MluKernel, StridedCopy, Tcp } from "./tcp.ts";
