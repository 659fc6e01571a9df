import type { Progress } from "../../lib/core/progress.ts";
import { checkNumber } from "../../lib/core/validate.ts";
import { serve } from "../../lib/core/workers.ts";

const handlers = {
  square: (x: number) => checkNumber("x", x, 0) ** 2,
  spin(done: number, report: (progress: Progress) => void) {
    report({ stage: "spinning", done });
    while (true) done++;
  },
};

export type TestHandlers = typeof handlers;

serve(handlers);
