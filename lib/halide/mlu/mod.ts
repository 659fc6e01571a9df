/** Halide pipelines on the MLU model. */
import { JOB_OPTION_NAMES, type JobOptions } from "../../core/progress.ts";
import type { Tensor } from "../../core/tensor.ts";
import { checkOptionNames } from "../../core/validate.ts";
import type { MluChoice, MluRun } from "../../mlu/mod.ts";
import { checkArguments, type Inputs } from "../arguments.ts";
import { algorithmOf, type Pipeline } from "../pipeline.ts";
import type { Shapes } from "../sizes.ts";

/** Options of {@link runOnMlu}. */
export interface MluPipelineOptions extends JobOptions {
  /** The card. Default `"mlu270"`. */
  readonly device?: MluChoice;
  /** The cores to use. Default: all. */
  readonly cores?: number;
  /** `"naive"` groups nothing: each function goes through GDRAM. Default `"auto"`. */
  readonly schedule?: "auto" | "naive";
  /** Shapes of outputs, where they differ from those of the pipeline. */
  readonly shapes?: Shapes;
}

/** One kernel: a function that is stored in GDRAM, computed tile by tile. */
export interface MluGroupRun {
  /** The functions computed on the way, which never leave NRAM. */
  readonly members: readonly string[];
  /** The sides of a tile, by variable. */
  readonly tile: Readonly<Record<string, number>>;
  /** Its launch, named after the stored function. */
  readonly run: MluRun;
}

/** A pipeline's outputs, and what they cost on the model. */
export interface MluPipelineResult {
  /** By name. */
  readonly outputs: Readonly<Record<string, Tensor>>;
  /** In the order in which they ran. */
  readonly groups: readonly MluGroupRun[];
  /** Modelled, over all groups. */
  readonly cycles: number;
  /** Those cycles at the card's clock. */
  readonly milliseconds: number;
  /** Read from and written to GDRAM, over all groups. */
  readonly gdramBytes: number;
  /** The measured time of scheduling and lowering. */
  readonly scheduleSeconds: number;
}

/**
 * Auto-schedules a pointwise or stencil pipeline with NRAM as its fast memory,
 * and executes it on the MLU model.
 *
 * @example
 * ```ts
 * import { deepStrictEqual } from "node:assert";
 * import { tensor } from "@neuroloom/lab";
 * import { define, input, pipeline } from "@neuroloom/lab/halide";
 *
 * const signal = input("signal", "f32", [4]);
 * const slope = define`slope(x) = ${signal}(x + 1) - signal(x)`;
 * const { outputs } = await runOnMlu(pipeline(slope, { shape: [3] }), {
 *   signal: tensor([1, 4, 9, 16]),
 * });
 * deepStrictEqual([...outputs.slope.data], [3, 5, 7]);
 * ```
 *
 * @throws {RangeError} Naming the function, for a scan, a histogram, a long
 * reduction, resampling, a table look-up or an operation that the MLU lacks.
 */
export async function runOnMlu(
  pipeline: Pipeline,
  inputs: Inputs = {},
  options: MluPipelineOptions = {},
): Promise<MluPipelineResult> {
  const algorithm = algorithmOf(pipeline);
  checkOptionNames("runOnMlu()", options, [
    "device",
    "cores",
    "schedule",
    "shapes",
    ...JOB_OPTION_NAMES,
  ]);
  const args = checkArguments(
    algorithm,
    inputs,
    { shapes: options.shapes },
    () => ({}),
  );
  const { runAlgorithm } = await import("./run.ts");
  return runAlgorithm(algorithm, args, options);
}
