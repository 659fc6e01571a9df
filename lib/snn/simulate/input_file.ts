/** Spike trains and currents from files. */
import { badSyntax, badType, badValue, quote } from "../../core/errors.ts";
import { readBytes } from "../../core/files.ts";
import { JOB_OPTION_NAMES, type JobOptions } from "../../core/progress.ts";
import type { NumberTable } from "../../core/table.ts";
import { formatShape, type Tensor } from "../../core/tensor.ts";
import { readJson } from "../../core/text.ts";
import { checkInteger, checkOptionNames } from "../../core/validate.ts";
import { type NestedNumbers, numbersOf } from "./arrays.ts";
import { MAX_STEPS, type SpikeList } from "./inputs.ts";

/** Options of {@link readSpikeInput}. */
export interface ReadSpikeInputOptions extends JobOptions {
  /** The number of channels to expect. A table of another width is refused. */
  readonly channels?: number;
  /** The columns of a table to take: names from its header, or numbers from 1. */
  readonly columns?: readonly (string | number)[];
}

/** An input, and a phrase that says how its file was understood. */
export interface DescribedInput {
  readonly input: Tensor | SpikeList;
  readonly description: string;
}

const STEP_NAME = /^(time[ _-]?)?steps?$/i;
const TIME_NAME =
  /^(t|time|timestamp|index)([ _]*[([]?(s|ms|us|µs|sec|seconds)[)\]]?)?$/i;
const BROKEN_VALUE = /^(nan|[+-]?inf(inity)?|n\/a|null|none|[０-９．]+)$/i;
const NEURON_NAME = /^(neuron|channel|unit)([ _-]?(id|index))?$/i;

function column(
  { values: { shape: [rows, width], data } }: NumberTable,
  c: number,
): Float64Array {
  return new Float64Array(rows).map((_, row) => data[row * width + c]);
}

/** Taking a broken first row for a header would move every input by a step. */
function checkHeader(path: string, { header = [], lines }: NumberTable): void {
  const broken = header.find((name) => BROKEN_VALUE.test(name));
  if (broken === undefined) return;
  throw badSyntax(
    `${path}, above line ${lines[0]}: found ${
      quote(broken)
    }, expected a finite number or the name of a column`,
  );
}

function describeSize(steps: number, channels: number): string {
  return `${steps} × ${channels} values (steps × channels)`;
}

/** Which lines of the file became steps. */
function describeLines({ header, lines }: NumberTable): string {
  const [first, last] = [lines[0], lines.at(-1)!];
  const skipped = last - first + 1 - lines.length;
  return `lines ${first} to ${last}` +
    (header ? ` under the header ${quote(header.join(", "))}` : "") +
    (skipped > 0 ? `, without ${skipped} that are blank or comments` : "");
}

/** The table as a list of spikes, if its header says that it is one. */
function asSpikeList(
  path: string,
  table: NumberTable,
  channels = 2 ** 31,
): SpikeList | undefined {
  const { header = [], lines } = table;
  const neuron = header.findIndex((name) => NEURON_NAME.test(name));
  if (header.length !== 2 || neuron < 0) return undefined;
  const when = header[1 - neuron];
  if (TIME_NAME.test(when)) {
    throw badSyntax(
      `${path}: the column ${quote(when)} could count steps or seconds; ` +
        'give whole steps from 0 under the name "step"',
    );
  }
  if (!STEP_NAME.test(when)) return undefined;
  const indices = (c: number, bound: number): Float64Array =>
    column(table, c).map((value, row) =>
      checkInteger(
        `${path}, line ${lines[row]}: ${quote(header[c])}`,
        value,
        0,
        bound - 1,
      )
    );
  return {
    steps: indices(1 - neuron, MAX_STEPS),
    neurons: indices(neuron, channels),
  };
}

/** A gap in a column of times means that rows are missing or out of order. */
function checkEvenlySpaced(path: string, table: NumberTable, c: number): void {
  const times = column(table, c);
  const spacing = times[1] - times[0];
  for (let row = 1; row < times.length; row++) {
    if (Math.abs(times[row] - times[row - 1] - spacing) < 0.25 * spacing) {
      continue;
    }
    throw badSyntax(
      `${path}, line ${table.lines[row]}: ${
        quote(table.header![c])
      } goes from ` +
        `${times[row - 1]} to ${
          times[row]
        }; the file needs one row for each step, in order`,
    );
  }
}

function chosenColumns(
  path: string,
  { header = [], values }: NumberTable,
  wanted: readonly (string | number)[],
): number[] {
  return wanted.map((name) => {
    if (typeof name === "number") {
      return checkInteger(`${path}: the column`, name, 1, values.shape[1]) - 1;
    }
    const c = header.findIndex((own) =>
      own.toLowerCase() === String(name).toLowerCase()
    );
    if (c >= 0) return c;
    const known = header.length > 0
      ? `its columns are ${header.slice(0, 12).map(quote).join(", ")}`
      : "it has no header";
    throw badValue(`${path} has no column ${quote(name)}; ${known}`);
  });
}

function fromTable(
  path: string,
  table: NumberTable,
  options: ReadSpikeInputOptions,
): DescribedInput {
  const { channels, columns } = options;
  checkHeader(path, table);
  const list = columns ? undefined : asSpikeList(path, table, channels);
  if (list) {
    return {
      input: list,
      description: `a list of ${list.steps.length} spikes`,
    };
  }

  const { header = [], values: { shape: [steps, width], data } } = table;
  const clock = columns
    ? -1
    : header.findIndex((name) => STEP_NAME.test(name) || TIME_NAME.test(name));
  if (clock >= 0) checkEvenlySpaced(path, table, clock);
  const taken = columns
    ? chosenColumns(path, table, columns)
    : Array.from({ length: width }, (_, c) => c).filter((c) => c !== clock);
  const aside = clock >= 0 ? `, beside the column ${quote(header[clock])}` : "";
  if (channels !== undefined && taken.length !== channels) {
    const hint = steps === channels
      ? "; it may be transposed, since it has that many rows"
      : taken.length > channels
      ? "; choose some with the option columns (--columns)"
      : "";
    throw badValue(
      `${path} has ${taken.length} columns of values${aside}, expected ` +
        `${channels}, one for each channel${hint}`,
    );
  }
  const picked = taken.length === width && !columns
    ? data
    : new Float64Array(steps * taken.length)
      .map((_, i) =>
        data[Math.floor(i / taken.length) * width + taken[i % taken.length]]
      );
  return {
    input: { dtype: "f64", shape: [steps, taken.length], data: picked },
    description: `${describeSize(steps, taken.length)}${aside}, from ${
      describeLines(table)
    }`,
  };
}

async function readArray(path: string): Promise<Tensor> {
  if (/\.npy$/i.test(path)) {
    const { parseNpy } = await import("../../core/npy.ts");
    return parseNpy(await readBytes(path), path);
  }
  const rows = await readJson(path);
  if (!Array.isArray(rows)) {
    throw badSyntax(`${path} holds no list; expected a row for each step`);
  }
  const { shape, data } = numbersOf(`${path}: row`, rows as NestedNumbers);
  return { dtype: "f64", shape, data: data as Float64Array };
}

/** {@link readSpikeInput}, with a word on how the file was understood. */
export async function readDescribedInput(
  path: string,
  options: ReadSpikeInputOptions,
): Promise<DescribedInput> {
  const { channels, columns, signal, onProgress } = options;
  if (!/\.(npy|json)$/i.test(path)) {
    const { readNumberTable } = await import("../../core/table.ts");
    return fromTable(
      path,
      await readNumberTable(path, { signal, onProgress }),
      options,
    );
  }
  if (columns) {
    throw badValue(
      `${path} is an array; columns can be chosen only from a table`,
    );
  }
  const input = await readArray(path);
  const { shape: [steps], data } = numbersOf(`${path}: the value at `, input);
  if (!steps || data.length !== steps * (channels ?? data.length / steps)) {
    throw badValue(
      `${path} has shape ${formatShape(input.shape)}, expected a row` +
        `${
          channels === undefined ? "" : ` of ${channels} values`
        } for each step`,
    );
  }
  return {
    input,
    description: describeSize(steps, data.length / steps),
  };
}

/**
 * Reads an input for `simulate`: a row for each step and a column for each
 * channel, as delimited text, `.npy` or `.json`. A column named `step` or `time`
 * is checked for gaps and left out. A table with just the columns `step` and
 * `neuron` is a list of spikes.
 *
 * @throws {SyntaxError} If a cell is no number or is ambiguous; names the line.
 */
export async function readSpikeInput(
  path: string,
  options: ReadSpikeInputOptions = {},
): Promise<Tensor | SpikeList> {
  checkOptionNames("readSpikeInput()", options, [
    "channels",
    "columns",
    ...JOB_OPTION_NAMES,
  ]);
  const { channels, columns } = options;
  if (channels !== undefined) checkInteger("channels", channels, 1);
  if (columns !== undefined && !Array.isArray(columns)) {
    throw badType(
      `columns is ${quote(columns)}, expected a list of names or numbers`,
    );
  }
  return (await readDescribedInput(path, options)).input;
}
