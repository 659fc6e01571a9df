/** The driver: sizes, bounds, a schedule, then a kernel. */
import { badType, quote } from "../core/errors.ts";
import type { Kernel } from "../ir/mod.ts";
import { type Algorithm, checkAlgorithm } from "./algorithm.ts";
import type { Report } from "./auto/report.ts";
import { type ModelName, scheduleProgram } from "./auto/scheduler.ts";
import { inferBounds } from "./bounds/infer.ts";
import { lower } from "./lower/lower.ts";
import type { Machine } from "./machine.ts";
import type { Directive } from "./schedule/directives.ts";
import { naiveDirectives } from "./schedule/naive.ts";
import { expandPacks } from "./schedule/pack.ts";
import { resolveSchedule } from "./schedule/resolve.ts";
import { isSchedule, type Schedule, scheduleOf } from "./schedule/schedule.ts";
import { resolveSizes, type Shapes, type Sizes } from "./sizes.ts";
import { finish, type Steps } from "./steps.ts";

export interface PlanOptions {
  readonly machine: Machine;
  readonly shapes?: Shapes;
  /** Values of the parameters that decide regions. */
  readonly params?: Readonly<Record<string, number>>;
  /** Default `"auto"`. */
  readonly schedule?: Schedule | "auto" | "naive";
  readonly model?: ModelName;
  readonly fuseMultiplyAdd?: boolean;
}

export function checkSchedule(value: unknown): Schedule | "auto" | "naive" {
  if (value === "auto" || value === "naive" || isSchedule(value)) return value;
  throw badType(
    `schedule is ${quote(value)}, expected "auto", "naive" or a schedule`,
  );
}

/** Refuses directives that are illegal at any size. */
export function checkDirectives(
  algorithm: Algorithm,
  directives: readonly Directive[],
): void {
  const packed = expandPacks(algorithm, directives);
  resolveSchedule(packed.algorithm, packed.directives);
}

/** The kernel of one schedule at one size. */
export function lowerSchedule(
  algorithm: Algorithm,
  directives: readonly Directive[],
  sizes: Sizes,
  vectorBytes: number,
  program = inferBounds(algorithm, sizes),
): Kernel {
  const packed = expandPacks(algorithm, directives);
  const plans = resolveSchedule(packed.algorithm, packed.directives);
  if (packed.algorithm !== algorithm) {
    program = inferBounds(packed.algorithm, sizes);
  }
  return lower(program, plans, vectorBytes);
}

export interface Plan {
  readonly kernel: Kernel;
  readonly schedule: Schedule;
  /** Of an automatic schedule. */
  readonly report?: Report;
}

/** Schedules and lowers a checked algorithm at one size. */
export function* planSized(
  algorithm: Algorithm,
  sizes: Sizes,
  options: Omit<PlanOptions, "shapes" | "params">,
): Steps<Plan> {
  const { machine, fuseMultiplyAdd } = options;
  const program = inferBounds(algorithm, sizes);
  const asked = checkSchedule(options.schedule ?? "auto");
  const automatic = asked === "auto"
    ? yield* scheduleProgram(algorithm, program, options)
    : undefined;
  const schedule = isSchedule(asked)
    ? asked
    : scheduleOf(automatic?.directives ?? naiveDirectives(algorithm));
  yield { stage: "lowering", done: 0 };
  const kernel = lowerSchedule(
    algorithm,
    schedule.directives,
    sizes,
    machine.vectorBytes,
    program,
  );
  return {
    kernel: { ...kernel, fuseMultiplyAdd },
    schedule,
    report: automatic?.report,
  };
}

/** Schedules and lowers an algorithm, for compilers that target Halide. */
export function planKernel(algorithm: Algorithm, options: PlanOptions): Plan {
  checkAlgorithm(algorithm);
  const sizes = resolveSizes(algorithm, options.shapes, options.params);
  return finish(planSized(algorithm, sizes, options));
}
