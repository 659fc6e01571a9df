/** Long work written once, to run either straight through or cancellably. */
import {
  checkpoints,
  type JobOptions,
  type Progress,
} from "../core/progress.ts";

/** Work that reports progress as it goes, and then gives a `T`. */
export type Steps<T> = Generator<Progress, T, void>;

export function finish<T>(steps: Steps<T>): T {
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}

export async function finishAsync<T>(
  steps: Steps<T>,
  job: JobOptions,
): Promise<T> {
  const checkpoint = checkpoints(job);
  let step = steps.next();
  for (; !step.done; step = steps.next()) await checkpoint(step.value);
  return step.value;
}
