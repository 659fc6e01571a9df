/** Runs attempts off the calling thread. */
import type { Progress } from "../../core/progress.ts";
import { isRaised, serve, type StopFlag } from "../../core/workers.ts";
import type { Candidate } from "./assignment.ts";
import { type Attempt, runAttempt } from "./attempt.ts";
import type { Netlist } from "./netlist.ts";

const handlers = {
  attempt(
    { netlist, attempt, stop }: {
      netlist: Netlist;
      attempt: Attempt;
      stop: StopFlag;
    },
    report: (progress: Progress) => void,
  ): Candidate | undefined {
    report({ stage: "mapping onto cores", done: 0 });
    return runAttempt(netlist, attempt, () => isRaised(stop));
  },
};

/** What this worker serves. */
export type ChipHandlers = typeof handlers;

serve(handlers);
