/** Timing a benchmark, and comparing its outputs. */
import { bestTimeMs } from "../../lib/core/statistics.ts";
import type { Tensor } from "../../lib/core/tensor.ts";
import {
  compile,
  type CompileOptions,
  type Pipeline,
} from "../../lib/halide/mod.ts";

/** Each side runs once to warm up, then this long; its best time counts. */
export const TIMING = { minRuns: 2, minTotalMs: 120 };

const ROUNDS = 3;

/** Runs this long see a machine's ups and downs in a single round. */
const LONG_RUN_MS = 500;

export interface Measurement {
  readonly ms: number;
  readonly output: Tensor;
}

/** Times a pipeline of one output, on buffers that stay in place. */
export async function measure(
  pipeline: Pipeline,
  data: Readonly<Record<string, Tensor>>,
  options: CompileOptions,
): Promise<Measurement> {
  const { signal, onProgress } = options;
  using compiled = await compile(pipeline, options);
  using job = await compiled.bind(data, { signal, onProgress });
  const ms = await bestTimeMs(() => {
    signal?.throwIfAborted();
    job.run();
  }, TIMING);
  const output = job.outputs[pipeline.outputs[0]];
  return { ms, output: { ...output, data: output.data.slice() } };
}

/**
 * Each contender's best measurement. They take turns, because a shared
 * machine's speed drifts over seconds.
 */
export async function measureInTurns(
  contenders: Readonly<Record<string, () => Promise<Measurement>>>,
): Promise<Map<string, Measurement>> {
  const best = new Map<string, Measurement>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const before = best.get(name);
      if (before && before.ms > LONG_RUN_MS) continue;
      const result = await contender();
      if (!before || result.ms < before.ms) best.set(name, result);
    }
  }
  return best;
}

/** Differences as fractions of the reference's largest magnitude. */
export interface Difference {
  readonly maxError: number;
  readonly meanError: number;
}

export function difference({ data }: Tensor, reference: Tensor): Difference {
  let [largest, worst, sum] = [Number.MIN_VALUE, 0, 0];
  for (let i = 0; i < reference.data.length; i++) {
    const expected = Number(reference.data[i]);
    const error = Math.abs(Number(data[i]) - expected);
    largest = Math.max(largest, Math.abs(expected));
    worst = Math.max(worst, error);
    sum += error;
  }
  return { maxError: worst / largest, meanError: sum / data.length / largest };
}
