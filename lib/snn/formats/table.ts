/** Delimited text: decides between an edge list and a matrix, and reads it. */
import { asUtf8, ByteStream } from "../../core/byte_stream.ts";
import { badSyntax } from "../../core/errors.ts";
import { sampleTable, SEPARATOR_NAMES } from "../../core/table_sample.ts";
import { readDense } from "./dense.ts";
import { findMatrixLayout } from "./dense_layout.ts";
import { findEdgeLayout, findHeader } from "./edge_layout.ts";
import { readEdgeList } from "./edge_list.ts";
import { type OpenTable, openTable } from "./open_table.ts";
import { allowOnly, type ReadNetworkOptions } from "./options.ts";
import type { Reading } from "./reading.ts";

async function read(
  stream: ByteStream,
  options: ReadNetworkOptions,
  unit: OpenTable["unit"],
): Promise<Reading> {
  const { name } = stream;
  const sample = await sampleTable(stream, options.separator);
  if (sample.lines.length === 0 && sample.complete) {
    throw badSyntax(`${name} is empty: it has neither a header nor any rows`);
  }
  const table = openTable(stream, sample, options, unit);
  const header = options.format === "matrix" ? undefined : findHeader(table);
  const matrix = header || options.format === "edges"
    ? undefined
    : findMatrixLayout(table);
  const shared = ["format", "header", "separator", "minWeight"] as const;
  if (matrix) {
    allowOnly(options, name, "a matrix", [...shared, "rowsAreSources"]);
  } else {
    const columns = ["source", "target", "weight", "where"] as const;
    allowOnly(options, name, "an edge list", [...shared, ...columns]);
  }
  const reading = matrix
    ? await readDense(table, matrix)
    : await readEdgeList(table, findEdgeLayout(table, header));
  const [kind, ...details] = reading.phrases;
  const separated = unit === "line"
    ? ` separated by ${SEPARATOR_NAMES.get(sample.separator)}`
    : "";
  return { ...reading, phrases: [kind + separated, ...details] };
}

/** Reads delimited text. */
export async function readDelimited(
  stream: ByteStream,
  options: ReadNetworkOptions,
): Promise<Reading> {
  return await read(await asUtf8(stream), options, "line");
}

/** A value of a workbook or a Parquet file as a quoted field on one line. */
function toField(value: unknown): string {
  if (typeof value === "number" || typeof value === "bigint") return `${value}`;
  if (value === null || value === undefined) return "";
  const text = typeof value === "object" && !(value instanceof Date)
    ? "[nested]"
    : value instanceof Date
    ? value.toJSON() ?? ""
    : String(value);
  return `"${text.replaceAll('"', '""').replace(/[\r\n\0]+/g, " ")}"`;
}

/** Reads rows of values by the same rules as text. */
export async function readRows(
  name: string,
  batches:
    | Iterable<readonly (readonly unknown[])[]>
    | AsyncIterable<readonly (readonly unknown[])[]>,
  options: ReadNetworkOptions,
): Promise<Reading> {
  async function* chunks(): AsyncIterable<Uint8Array> {
    for await (const rows of batches) {
      for (let start = 0; start < rows.length; start += 1000) {
        const lines = rows.slice(start, start + 1000)
          .map((row) => `${row.map(toField).join(",")}\n`);
        yield new TextEncoder().encode(lines.join(""));
      }
    }
  }
  await using stream = new ByteStream(name, chunks());
  return await read(stream, { ...options, separator: "," }, "row");
}
