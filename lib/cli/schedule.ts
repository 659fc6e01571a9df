/** `neuroloom schedule`: auto-schedules a benchmark pipeline and times it. */
import { difference, measure } from "../../experiments/halide/measure.ts";
import {
  type Benchmark,
  BENCHMARKS,
  instantiate,
} from "../../experiments/halide/mod.ts";
import { MOST_THREADS, resolveTarget } from "../codegen/mod.ts";
import { badValue, quote } from "../core/errors.ts";
import { formatCell, toTextTable } from "../core/rows.ts";
import type { Tensor } from "../core/tensor.ts";
import { checkChoice } from "../core/validate.ts";
import {
  autoSchedule,
  compile,
  loopNest,
  type MluPipelineResult,
  type Pipeline,
  runOnMlu,
} from "../halide/mod.ts";
import { MLU_NAMES } from "../mlu/cards.ts";
import { rowOf } from "../mlu/run.ts";
import type { Command, Invocation, Output } from "./command.ts";

const MOST_PIXELS = 2 ** 26;

function parseSize(text: string): [number, number] {
  const [width = 0, height = 0] =
    /^(\d+)[x×](\d+)$/i.exec(text.trim())?.slice(1).map(Number) ?? [];
  if (width < 1 || height < 1) {
    throw badValue(
      `--size is ${
        quote(text)
      }, expected a positive width and height, such as 640x480`,
    );
  }
  if (width * height <= MOST_PIXELS) return [width, height];
  throw badValue(
    `--size ${text} has ${width * height} pixels, the most is ${MOST_PIXELS}`,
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

async function runOnModel(
  pipeline: Pipeline,
  data: Readonly<Record<string, Tensor>>,
  { flags, signal, onProgress }: Invocation,
): Promise<Outcome> {
  if (flags.has("model")) {
    throw badValue("--model is for --backend c or wasm, not mlu");
  }
  const device = flags.choice("device", MLU_NAMES) ?? "mlu270";
  const cores = flags.integer("threads", 1);
  const target = { device, cores, signal, onProgress };
  const auto = await runOnMlu(pipeline, data, target);
  const naive = await runOnMlu(pipeline, data, {
    ...target,
    schedule: "naive",
  });
  const groups = auto.groups.map(({ run, members, tile }) => ({
    group: run.name,
    "kept in NRAM": members.join(", "),
    tile: Object.values(tile).join("×"),
    ...flags.has("explain") && rowOf(run),
  }));
  const cost = (result: MluPipelineResult): string =>
    `${milliseconds(result.milliseconds)} modelled, ` +
    `${formatCell(result.gdramBytes / 1e6)} MB to and from GDRAM`;
  return {
    output: auto.outputs[pipeline.outputs[0]],
    fields: {
      backend: "mlu",
      device,
      scheduleSeconds: auto.scheduleSeconds,
      autoMs: auto.milliseconds,
      naiveMs: naive.milliseconds,
      autoCycles: auto.cycles,
      naiveCycles: naive.cycles,
      autoGdramBytes: auto.gdramBytes,
      naiveGdramBytes: naive.gdramBytes,
    },
    lines: [
      toTextTable(groups),
      "",
      `back end     mlu (a model of the ${device})`,
      `scheduling   ${formatCell(auto.scheduleSeconds)} s`,
      `auto         ${cost(auto)}`,
      `naive        ${cost(naive)}`,
      `speed-up     ${(naive.cycles / auto.cycles).toFixed(2)}×`,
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
  const onMlu = flags.choice("backend", ["c", "wasm", "mlu"]) === "mlu";
  if (!onMlu && flags.has("device")) {
    throw badValue("--device is for --backend mlu");
  }
  const data = makeData();
  const { fields, lines, output } = onMlu
    ? await runOnModel(pipeline, data, call)
    : await runOnHost(benchmark, pipeline, data, call);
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
    backend: { value: "c|wasm|mlu", help: "Default: c if there is a compiler" },
    threads: { value: "N", help: "Threads to run on (default: all cores)" },
    device: {
      value: MLU_NAMES.join("|"),
      help: "The card of --backend mlu (default: mlu270)",
    },
    model: { value: "NAME", help: "The cost model: default or paper" },
    explain: { help: "Also print the groups, the reasons and the loop nest" },
    check: { help: "Compare the output with the interpreter's, which is slow" },
  },
  run,
};

export default command;
