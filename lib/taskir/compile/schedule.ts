/** Schedules regions with Halide, each structure once, and keeps the kernels on disk. */
import { fromFlatJson, toFlatJson } from "../../codegen/flat_json.ts";
import type { Target } from "../../codegen/mod.ts";
import { storedText } from "../../codegen/store.ts";
import type { JobOptions } from "../../core/progress.ts";
import type { Algorithm } from "../../halide/algorithm.ts";
import { machineFor } from "../../halide/machine.ts";
import { planSized } from "../../halide/plan.ts";
import { resolveSizes } from "../../halide/sizes.ts";
import { finishAsync } from "../../halide/steps.ts";
import type * as ir from "../../ir/mod.ts";

export interface SchedulerSettings extends JobOptions {
  /** From `resolveTarget`. */
  readonly target: Target;
  readonly threads: number;
  /** Default `"auto"`. */
  readonly schedule?: "auto" | "naive";
  /** Rounds `a * b + c` once: faster, but no longer the executor's bits. Default true. */
  readonly fuseMultiplyAdd?: boolean;
}

export class RegionScheduler {
  readonly kernels: ir.Kernel[] = [];
  readonly #known = new Map<string, number>();

  constructor(private readonly settings: SchedulerSettings) {}

  /** The place in `kernels` of the kernel that computes `algorithm`. */
  async add(algorithm: Algorithm): Promise<number> {
    const {
      signal,
      target,
      threads,
      schedule = "auto",
      fuseMultiplyAdd = true,
    } = this.settings;
    const key = toFlatJson(algorithm);
    if (!this.#known.has(key)) {
      const options = {
        machine: machineFor(target, threads),
        schedule,
        fuseMultiplyAdd,
      };
      const text = await storedText(
        JSON.stringify(options) + key,
        async () => {
          const steps = planSized(algorithm, resolveSizes(algorithm), options);
          return toFlatJson((await finishAsync(steps, { signal })).kernel);
        },
      );
      this.#known.set(
        key,
        this.kernels.push(fromFlatJson(text) as ir.Kernel) - 1,
      );
    }
    return this.#known.get(key)!;
  }
}
