/** `neuroloom schedule`: auto-schedules a benchmark pipeline and times it. */
import { difference, measure } from "../../experiments/halide/measure.ts";
import {
  type Benchmark,
  BENCHMARKS,
  instantiate,
} from "../../experiments/halide/mod.ts";
import { MOST_THREADS, resolveTarget } from "../codegen/mod.ts";
import { badValue, quote } from "../core/errors.ts";
import { formatCell } from "../core/rows.ts";
import type { Tensor } from "../core/tensor.ts";
import { checkChoice } from "../core/validate.ts";
import {
  autoSchedule,
  compile,
  loopNest,
  type Pipeline,
} from "../halide/mod.ts";
import type { Command, Invocation, Output } from "./command.ts";

/** The longest side of `--size`. */
const MOST_PIXELS = 2 ** 15;

function parseSize(text: string): [number, number] {
  const sides = /^(\d+)[x×](\d+)$/i.exec(text.trim())?.slice(1).map(Number);
  if (sides?.every((side) => side >= 1 && side <= MOST_PIXELS)) {
    return [sides[0], sides[1]];
  }
  throw badValue(
    `--size is ${quote(text)}, expected a width and a height from 1 to ` +
      `${MOST_PIXELS}, such as 640x480`,
  );
}

/** What a back end reports, in fields for scripts and lines for people. */
interface Outcome {
  readonly fields: Readonly<Record<string, string | number>>;
  readonly lines: readonly string[];
  readonly output: Tensor;
}

const milliseconds = (ms: number): string => `${formatCell(ms)} ms`;

async function runOnHost(
  { fuseMultiplyAdd }: Benchmark,
  pipeline: Pipeline,
  data: Readonly<Record<string, Tensor>>,
  { flags, signal, onProgress }: Invocation,
): Promise<Outcome> {
  const { backend } = await resolveTarget(
    flags.choice("backend", ["c", "wasm"]),
  );
  const threads = flags.integer("threads", 1, MOST_THREADS);
  const target = { backend, threads, fuseMultiplyAdd, signal, onProgress };
  const model = flags.choice("model", ["default", "paper"]);
  const plan = await autoSchedule(pipeline, { ...target, model });
  const auto = await measure(pipeline, data, {
    ...target,
    schedule: plan.schedule,
  });
  const naive = await measure(pipeline, data, { ...target, schedule: "naive" });
  return {
    output: auto.output,
    fields: {
      backend,
      scheduleSeconds: plan.seconds,
      predictedMs: plan.predictedMs,
      autoMs: auto.ms,
      naiveMs: naive.ms,
      schedule: String(plan.schedule),
    },
    lines: [
      String(plan.schedule),
      ...flags.has("explain")
        ? ["", plan.explain(), "", loopNest(pipeline, plan.schedule)]
        : [],
      "",
      `back end     ${backend}`,
      `scheduling   ${formatCell(plan.seconds)} s`,
      `auto         ${milliseconds(auto.ms)} measured, ${
        milliseconds(plan.predictedMs)
      } modelled`,
      `naive        ${milliseconds(naive.ms)} measured`,
      `speed-up     ${(naive.ms / auto.ms).toFixed(2)}×`,
    ],
  };
}

async function run(call: Invocation): Promise<Output> {
  const { flags, signal, onProgress } = call;
  const name = checkChoice("PIPELINE", call.operands[0].toLowerCase(), [
    ...BENCHMARKS.keys(),
  ]);
  const benchmark = BENCHMARKS.get(name)!;
  const text = flags.text("size");
  const size = text === undefined ? benchmark.size : parseSize(text);
  const { pipeline, data: makeData } = instantiate(benchmark, size);
  const data = makeData();
  const { fields, lines, output } = await runOnHost(
    benchmark,
    pipeline,
    data,
    call,
  );
  const json = { pipeline: name, width: size[0], height: size[1], ...fields };
  if (!flags.has("check")) return { json, text: lines.join("\n") };

  onProgress({ stage: "interpreting", done: 0 });
  using reference = await compile(pipeline, {
    backend: "interpreter",
    schedule: "naive",
    signal,
  });
  const { outputs } = await reference.run(data);
  const { maxError } = difference(output, outputs[pipeline.outputs[0]]);
  const line = `max error    ${
    formatCell(maxError)
  } of the interpreter's largest output`;
  return { json: { ...json, maxError }, text: [...lines, line].join("\n") };
}

const command: Command = {
  operands: ["PIPELINE"],
  flags: {
    size: {
      value: "WxH",
      help: "The output's size (default: the benchmark's own)",
    },
    backend: {
      value: "NAME",
      help: "c, wasm or mlu (default: c if there is a compiler)",
    },
    threads: { value: "N", help: "Threads to run on (default: all cores)" },
    model: { value: "NAME", help: "The cost model: default or paper" },
    explain: { help: "Also print the groups, the reasons and the loop nest" },
    check: { help: "Compare the output with the interpreter's, which is slow" },
  },
  run,
};

export default command;
