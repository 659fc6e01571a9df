/** Times the schedules that a few settings of the scheduler give. */
import { Random } from "../../core/random.ts";
import { bestTimeMs } from "../../core/statistics.ts";
import { zeros } from "../../core/tensor.ts";
import * as ir from "../../ir/mod.ts";
import type { Algorithm } from "../algorithm.ts";
import type { Inputs } from "../arguments.ts";
import type { CompiledPipeline } from "../compile.ts";
import type { Shapes, Sizes } from "../sizes.ts";
import type { SchedulerOptions } from "./scheduler.ts";

/** Factors on the size of fast memory and on balance, likeliest first. */
const VARIATIONS = [
  [1, 1],
  [1 / 4, 1],
  [1, 3],
  [1, 1 / 3],
  [3, 1],
  [1 / 4, 3],
  [1 / 16, 1],
  [3, 1 / 3],
  [1, 10],
];

/** `options` itself, then variations of it. */
export function settingsToTry(options: SchedulerOptions): SchedulerOptions[] {
  const { machine } = options;
  return VARIATIONS.filter(([size]) => size <= 1 || !machine.scratchpad)
    .map(([size, balance]) => ({
      ...options,
      machine: {
        ...machine,
        cacheBytes: Math.ceil(machine.cacheBytes * size),
        balance: machine.balance * balance,
      },
    }));
}

/** Noise of the expected shapes, and a value for each parameter. */
export function sampleInputs(
  { inputs, params }: Algorithm,
  { shapes }: Sizes,
  given: Readonly<Record<string, number>>,
): Inputs {
  const random = new Random(1);
  return Object.fromEntries([
    ...inputs.map(({ name, type, range }) => {
      const tensor = zeros(type, shapes.get(name)!);
      const [low, high] = range ??
        [0, ir.isFloat(type) ? 1 : Math.min(255, ir.RANGE[type][1])];
      for (let i = 0; i < tensor.data.length; i++) {
        tensor.data[i] = low + random.float() * (high - low);
      }
      return [name, tensor];
    }),
    ...params.map(({ name, default: usual, range }) => [
      name,
      Object.hasOwn(given, name) ? given[name] : usual ?? range?.[0] ?? 1,
    ]),
  ]);
}

/** The best time of a few runs. */
export async function measure(
  compiled: CompiledPipeline,
  inputs: Inputs,
  shapes: Shapes,
): Promise<number> {
  using bound = await compiled.bind(inputs, { shapes });
  return await bestTimeMs(bound.run, { minRuns: 2, minTotalMs: 30 });
}
