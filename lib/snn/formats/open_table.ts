import type { ByteStream } from "../../core/byte_stream.ts";
import type { Fields } from "../../core/delimited.ts";
import type { TableSample } from "../../core/table_sample.ts";
import type { ReadNetworkOptions } from "./options.ts";
import { WeightRule } from "./weights.ts";

/** A table about to be read. */
export interface OpenTable {
  readonly stream: ByteStream;
  readonly sample: TableSample;
  readonly options: ReadNetworkOptions;
  readonly weights: WeightRule;
  /** What messages call a line. */
  readonly unit: "line" | "row";
  /** The file and the line, to start a message. */
  readonly place: (at: Pick<Fields, "line">) => string;
}

/** Gathers what the readers of a table share. */
export function openTable(
  stream: ByteStream,
  sample: TableSample,
  options: ReadNetworkOptions,
  unit: OpenTable["unit"],
): OpenTable {
  const groupMark = sample.separator === ";" ? "." : ",";
  return {
    stream,
    sample,
    options,
    weights: new WeightRule(options.minWeight, groupMark),
    unit,
    place: ({ line }) => `${stream.name}, ${unit} ${line}`,
  };
}
