/** Rasters, traces and rates. Each is reduced to what its pixels can show. */
import { type Chart, chart, PALETTE } from "../../charts/chart.ts";
import { lineChart } from "../../charts/plots.ts";
import { badType, badValue, quote } from "../../core/errors.ts";
import type { Row } from "../../core/rows.ts";
import {
  checkChoice,
  checkInteger,
  checkOptionNames,
} from "../../core/validate.ts";
import {
  type Recording,
  type Spikes,
  type Trace,
  TRACE_VARIABLES,
} from "./recording.ts";

/** What part of a recording to draw. */
export interface RunChartOptions {
  /** Default: all that were recorded; for a trace, the first. */
  readonly population?: string;
  /** The first step. Default 0. */
  readonly fromStep?: number;
  /** The step after the last. Default: the end of the run. */
  readonly toStep?: number;
  /** Shown above the chart. */
  readonly title?: string;
}

/** Options of {@link traceChart}. */
export interface TraceChartOptions extends RunChartOptions {
  /** Default: the first of these that was recorded. */
  readonly variable?: "voltage" | "threshold" | "output";
  /** Default: the first four that were recorded. */
  readonly neurons?: readonly number[];
}

const OPTION_NAMES = ["population", "fromStep", "toStep", "title"];
const WIDTH = 480;
const HEIGHT = 240;

/** The steps to draw, and the unit in which their times read well. */
interface Span {
  readonly from: number;
  readonly to: number;
  readonly title: string;
  readonly perStep: number;
}

function spanOf(
  caller: string,
  run: Recording,
  options: RunChartOptions,
): Span {
  if (!run?.spikes || !run.populations) {
    throw badType(`${caller} got ${quote(run)}, expected a recording`);
  }
  const to = checkInteger("toStep", options.toStep ?? run.steps, 0, run.steps);
  const from = checkInteger("fromStep", options.fromStep ?? 0, 0, to);
  // A step of one second is how files without a physical time come in.
  if (run.dt === 1) return { from, to, title: "Time (steps)", perStep: 1 };
  return to * run.dt > 5
    ? { from, to, title: "Time (s)", perStep: run.dt }
    : { from, to, title: "Time (ms)", perStep: run.dt * 1000 };
}

function recorded<T>(
  variable: string,
  byName: Readonly<Record<string, T>>,
  { populations }: Recording,
  wanted?: string,
): [string, T][] {
  const order = new Map(populations.map(({ name }, p) => [name, p]));
  const entries = Object.entries(byName)
    .filter(([name]) => wanted === undefined || name === wanted)
    .sort(([a], [b]) => (order.get(a) ?? -1) - (order.get(b) ?? -1));
  if (entries.length > 0) return entries;
  throw badValue(
    `The run recorded no ${variable}${
      wanted === undefined ? "" : ` of ${quote(wanted)}`
    }; ` +
      `ask for it with probes: { ${variable}: [${quote(wanted ?? "NAME")}] }`,
  );
}

/** Spike counts on a grid of whole steps by whole neurons. */
interface Grid {
  readonly counts: Float64Array;
  readonly columns: number;
  readonly stepsPerCell: number;
  readonly neuronsPerCell: number;
  readonly total: number;
}

function binSpikes(
  { size, steps, neurons }: Spikes,
  { from, to }: Span,
  most: { columns: number; rows: number },
): Grid {
  const stepsPerCell = Math.ceil((to - from) / most.columns) || 1;
  const neuronsPerCell = Math.ceil(size / most.rows);
  const columns = Math.ceil((to - from) / stepsPerCell);
  const counts = new Float64Array(columns * Math.ceil(size / neuronsPerCell));
  let total = 0;
  for (let i = 0; i < steps.length && steps[i] < to; i++) {
    if (steps[i] < from) continue;
    const row = Math.floor(neurons[i] / neuronsPerCell);
    counts[row * columns + Math.floor((steps[i] - from) / stepsPerCell)]++;
    total++;
  }
  return { counts, columns, stepsPerCell, neuronsPerCell, total };
}

const SHADES = 5;

/** One SVG path for each shade of a grid: a line through each run of cells. */
function shadePaths(
  { counts, columns }: Grid,
  cellWidth: number,
  cellHeight: number,
): string[] {
  const highest = counts.reduce((most, count) => Math.max(most, count), 0);
  const shades = Uint8Array.from(
    counts,
    (count) => Math.ceil(count / highest * SHADES),
  );
  const paths = Array.from({ length: SHADES + 1 }, () => "");
  const round = (pixels: number): number => Math.round(pixels * 10) / 10;
  for (let start = 0, end = 1; start < shades.length; start = end++) {
    while (end % columns !== 0 && shades[end] === shades[start]) end++;
    const x = round(start % columns * cellWidth);
    const y = round(-(Math.floor(start / columns) + 0.5) * cellHeight);
    paths[shades[start]] += `M${x},${y}H${
      round(x + (end - start) * cellWidth)
    }`;
  }
  return paths.slice(1);
}

function rasterPanel(
  name: string,
  spikes: Spikes,
  span: Span,
  height: number,
  last: boolean,
): Record<string, unknown> {
  const bin = (pixels: number): Grid =>
    binSpikes(spikes, span, {
      columns: WIDTH / pixels,
      rows: Math.floor(height / pixels),
    });
  const fits = span.to - span.from <= WIDTH && spikes.size <= height;
  const fine = bin(fits ? 1 : 2);
  // A crowded panel shows density, and fine cells would only add noise and bytes.
  const grid = fine.total > WIDTH * height / 16 ? bin(4) : fine;
  const cellWidth = WIDTH * grid.stepsPerCell / (span.to - span.from);
  const cellHeight = height * grid.neuronsPerCell / spikes.size;
  const binned = grid.stepsPerCell * grid.neuronsPerCell > 1;
  const x = span.from * span.perStep;
  const encoding = {
    x: {
      datum: x,
      type: "quantitative",
      scale: {
        domain: [x, Math.max(span.to, span.from + 1) * span.perStep],
        nice: false,
        zero: false,
      },
      axis: { title: last ? span.title : null, grid: false },
    },
    y: {
      datum: -0.5,
      type: "quantitative",
      scale: { domain: [-0.5, spikes.size - 0.5], nice: false },
      axis: { title: "Neuron", grid: false, tickMinStep: 1, format: ",d" },
    },
  };
  // A symbol of size 4 draws its path in pixels, from the panel's lower left.
  const layer = shadePaths(grid, cellWidth, cellHeight).map((path, shade) => ({
    mark: {
      type: "point",
      shape: path || "M0,0",
      size: 4,
      clip: true,
      stroke: PALETTE[0],
      strokeWidth: binned ? cellHeight : Math.min(0.85 * cellHeight, 24),
      opacity: 0.3 + 0.7 * shade / (SHADES - 1),
    },
    encoding,
  }));
  const cells =
    `; darker cells hold more (steps × neurons: ${grid.stepsPerCell} × ${grid.neuronsPerCell})`;
  const text = `${name}: ${grid.total.toLocaleString("en")} spikes${
    binned ? cells : ""
  }`;
  return {
    title: { text, fontSize: 11, fontWeight: "normal" },
    width: WIDTH,
    height,
    layer,
  };
}

/**
 * A panel for each population, with a mark for each spike. Where steps or
 * neurons outnumber the pixels, spikes are counted in shaded cells, so millions
 * draw as quickly as hundreds.
 */
export function rasterChart(
  run: Recording,
  options: RunChartOptions = {},
): Chart {
  checkOptionNames("rasterChart()", options, OPTION_NAMES);
  const span = spanOf("rasterChart()", run, options);
  const all = recorded("spikes", run.spikes, run, options.population);
  const shown = all.slice(0, 8);
  const height = Math.max(Math.floor(HEIGHT / shown.length), 80);
  const text = options.title ?? "Spikes";
  return chart({
    title: all.length > shown.length
      ? {
        text,
        subtitle: `The first ${shown.length} of ${all.length} populations`,
      }
      : text,
    data: { values: [{}] },
    vconcat: shown.map(([name, spikes], i) =>
      rasterPanel(name, spikes, span, height, i === shown.length - 1)
    ),
  });
}

/** Each population's mean firing rate over time, in at most 100 bins. */
export function rateChart(
  run: Recording,
  options: RunChartOptions = {},
): Chart {
  checkOptionNames("rateChart()", options, OPTION_NAMES);
  const span = spanOf("rateChart()", run, options);
  const rows = recorded("spikes", run.spikes, run, options.population)
    .flatMap(([population, spikes]) => {
      const { counts, stepsPerCell } = binSpikes(spikes, span, {
        columns: 100,
        rows: 1,
      });
      return Array.from(counts, (count, bin): Row => {
        const start = span.from + bin * stepsPerCell;
        const steps = Math.min(stepsPerCell, span.to - start);
        const time = (start + steps / 2) * span.perStep;
        return {
          population,
          time,
          rate: count / (spikes.size * steps * run.dt),
        };
      });
    });
  const unit = run.dt === 1 ? "spikes a step" : "Hz";
  return lineChart(rows, {
    title: options.title ?? "Firing rate",
    x: { field: "time", title: span.title },
    y: { field: "rate", title: `Mean rate of a neuron (${unit})`, zero: true },
    color: { field: "population", title: "Population" },
    width: WIDTH,
    height: HEIGHT,
  });
}

/** The steps to draw of one column: the lowest and highest in each two pixels. */
function extremes(
  { data, neurons }: Trace,
  column: number,
  { from, to }: Span,
): number[] {
  const valueAt = (step: number): number =>
    data[step * neurons.length + column];
  const stride = Math.ceil((to - from) / (WIDTH / 2));
  const steps = new Set<number>();
  for (let start = from; start < to; start += stride) {
    let low = start;
    let high = start;
    for (let step = start + 1; step < Math.min(start + stride, to); step++) {
      if (valueAt(step) < valueAt(low)) low = step;
      if (valueAt(step) >= valueAt(high)) high = step;
    }
    steps.add(low).add(high);
  }
  return [...steps];
}

/** A recorded variable over time. Long traces keep every peak and trough. */
export function traceChart(
  run: Recording,
  options: TraceChartOptions = {},
): Chart {
  checkOptionNames("traceChart()", options, [
    ...OPTION_NAMES,
    "variable",
    "neurons",
  ]);
  const span = spanOf("traceChart()", run, options);
  const { population } = options;
  const present = TRACE_VARIABLES.find((variable) =>
    Object.keys(run[variable]).some((name) => name === (population ?? name))
  );
  const variable = checkChoice(
    "variable",
    options.variable ?? present ?? "voltage",
    TRACE_VARIABLES,
  );
  const [[name, trace]] = recorded(variable, run[variable], run, population);
  const rows = Array.from(options.neurons ?? trace.neurons.slice(0, 4)).flatMap(
    (neuron) => {
      const column = trace.neurons.indexOf(neuron);
      if (column < 0) {
        throw badValue(
          `The run recorded no ${variable} of neuron ${quote(neuron)} of ${
            quote(name)
          }`,
        );
      }
      return extremes(trace, column, span).map((step): Row => ({
        neuron: `${name}[${neuron}]`,
        time: step * span.perStep,
        value: trace.data[step * trace.neurons.length + column],
      }));
    },
  );
  const label = variable[0].toUpperCase() + variable.slice(1);
  return lineChart(rows, {
    title: options.title ?? `${label} of ${name}`,
    x: { field: "time", title: span.title },
    y: { field: "value", title: `${label} (model units)` },
    color: { field: "neuron", title: "Neuron" },
    width: WIDTH,
    height: HEIGHT,
  });
}
