/** The auto-scheduler on 14 pipelines, against our naive schedule and Halide's. */
import { barChart, scatterChart } from "../lib/charts/plots.ts";
import { resolveTarget } from "../lib/codegen/mod.ts";
import type { Row } from "../lib/core/rows.ts";
import { geometricMean } from "../lib/core/statistics.ts";
import {
  defineExperiment,
  type PointContext,
} from "../lib/experiment/experiment.ts";
import { autoSchedule, type AutoScheduleOptions } from "../lib/halide/mod.ts";
import { difference, measure, type Measurement } from "./halide/measure.ts";
import { BENCHMARKS, instantiate } from "./halide/mod.ts";

/** Mullapudi2016 has no register blocks, so these also face Adams2019. */
const DENSE_REDUCTIONS = ["conv", "matmul"];

/** The speed-up over a naive schedule in Mullapudi et al.'s own data. */
const PUBLISHED_SPEEDUP = 3.1;

async function runPoint(
  { benchmark: name, threads }: { benchmark: string; threads: number },
  { peers, signal, onProgress }: PointContext,
): Promise<Row> {
  const benchmark = BENCHMARKS.get(name)!;
  const { pipeline, data: makeData } = instantiate(benchmark);
  const data = makeData();
  const { fuseMultiplyAdd, maxError: allowed = 1e-4 } = benchmark;
  const { backend } = await resolveTarget();
  const target = { backend, threads, fuseMultiplyAdd, signal, onProgress };
  const naive = await measure(pipeline, data, { ...target, schedule: "naive" });

  const check = (who: string, { ms, output }: Measurement) => {
    const { maxError, meanError } = difference(output, naive.output);
    if (maxError <= allowed && meanError <= 1e-4) return { ms, maxError };
    throw new Error(
      `${name}: ${who} differs from the naive schedule, by ${maxError} at ` +
        `most and ${meanError} on average`,
    );
  };
  const scheduled = async (
    options: Pick<AutoScheduleOptions, "backend" | "model">,
  ) => {
    const plan = await autoSchedule(pipeline, { ...target, ...options });
    const result = await measure(pipeline, data, {
      ...target,
      backend: options.backend,
      schedule: plan.schedule,
    });
    return { plan, ...check(JSON.stringify(options), result) };
  };
  const halide = async (scheduler: "Mullapudi2016" | "Adams2019") => {
    onProgress({ stage: scheduler, done: 0 });
    const { measureHalide } = await import("./halide/peer.ts");
    const result = await measureHalide(pipeline, data, {
      scheduler,
      threads,
      signal,
    });
    return { version: result.version, ...check(scheduler, result) };
  };

  const auto = await scheduled({ backend });
  const mullapudi = peers ? await halide("Mullapudi2016") : undefined;
  const adams = peers && DENSE_REDUCTIONS.includes(name)
    ? await halide("Adams2019")
    : undefined;
  const paper = await scheduled({ backend, model: "paper" });
  const wasm = backend === "c"
    ? await scheduled({ backend: "wasm" })
    : undefined;
  return {
    backend,
    functions: pipeline.functions.length,
    scheduleSeconds: auto.plan.seconds,
    predictedMs: auto.plan.predictedMs,
    autoMs: auto.ms,
    naiveMs: naive.ms,
    paperModelMs: paper.ms,
    wasmPredictedMs: wasm?.plan.predictedMs,
    wasmMs: wasm?.ms,
    mullapudiMs: mullapudi?.ms,
    adamsMs: adams?.ms,
    halideVersion: mullapudi?.version,
    halideMaxError: mullapudi?.maxError,
  };
}

/** Each ratio's numerator and denominator. */
const RATIOS = {
  "naive/auto": ["naiveMs", "autoMs"],
  "paper/auto": ["paperModelMs", "autoMs"],
  "wasm/C": ["wasmMs", "autoMs"],
  "auto/Mullapudi": ["autoMs", "mullapudiMs"],
  "auto/Adams": ["autoMs", "adamsMs"],
} as const;

function ratiosOf(row: Row): Record<string, number> {
  return Object.fromEntries(
    Object.entries(RATIOS).filter(([, fields]) => fields.every((f) => row[f]))
      .map(([name, [a, b]]) => [name, Number(row[a]) / Number(row[b])]),
  );
}

function summary(rows: readonly Row[]): Row[] {
  return [...Map.groupBy(rows, (row) => row.threads)].flatMap(
    ([threads, group]) => {
      const ratios = group.map(ratiosOf);
      const means = Object.keys(RATIOS).flatMap((name) => {
        const values = ratios.flatMap((row) => row[name] ?? []);
        return values.length > 0 ? [[name, geometricMean(values)]] : [];
      });
      return [
        ...group.map(({ benchmark, scheduleSeconds, autoMs }, i) => (
          { benchmark, threads, scheduleSeconds, autoMs, ...ratios[i] }
        )),
        { benchmark: "geometric mean", threads, ...Object.fromEntries(means) },
      ];
    },
  );
}

function charts(rows: readonly Row[]) {
  const table = summary(rows);
  const bars = (
    field: keyof typeof RATIOS,
    title: string,
    subtitle: string,
    reference = 1,
  ) =>
    table.some((row) => row[field])
      ? [barChart(table, {
        title,
        subtitle,
        x: "benchmark",
        y: { field, title: `time ratio, ${field} (measured)`, log: true },
        color: "threads",
        reference,
      })]
      : [];
  const points = rows.flatMap((row) => [
    { backend: row.backend, predicted: row.predictedMs, measured: row.autoMs },
    { backend: "wasm", predicted: row.wasmPredictedMs, measured: row.wasmMs },
  ]);
  return [
    ...bars(
      "auto/Mullapudi",
      "Against Halide's Mullapudi2016",
      "Below 1, ours is faster",
    ),
    ...bars(
      "auto/Adams",
      "Against Halide's Adams2019",
      "Below 1, ours is faster",
    ),
    ...bars(
      "naive/auto",
      "Speed-up over the naive schedule",
      `Bars start at the paper's mean of ${PUBLISHED_SPEEDUP}`,
      PUBLISHED_SPEEDUP,
    ),
    ...bars("wasm/C", "WebAssembly against C", "Each with its own schedule"),
    scatterChart(points, {
      title: "The cost model against measurements",
      subtitle: "A point for each benchmark, back end and thread count",
      x: { field: "predicted", title: "modelled time (ms)", log: true },
      y: { field: "measured", title: "measured time (ms)", log: true },
      color: "backend",
    }),
  ];
}

export default defineExperiment({
  name: "halide",
  description:
    "Auto-schedules 14 pipelines and times them on both back ends. " +
    "With --peers, Halide's own schedulers run the same definitions. Every " +
    "output is compared with the naive schedule's, and each time is the best " +
    "of at least three runs after a warm-up.",
  grid: { benchmark: [...BENCHMARKS.keys()], threads: [1, 2] },
  timed: true,
  run: runPoint,
  summary,
  charts,
});
