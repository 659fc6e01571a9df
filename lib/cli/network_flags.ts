/** The flags that say how to read a network file. */
import { NETWORK_FORMATS } from "../snn/formats/options.ts";
import { type NetworkFile, readNetwork } from "../snn/formats/read.ts";
import type { Flag, Invocation } from "./command.ts";
import { parseFilters } from "./filters.ts";

const SEPARATORS = {
  comma: ",",
  semicolon: ";",
  tab: "\t",
  bar: "|",
  space: " ",
} as const;

const SEPARATOR_WORDS = Object.keys(SEPARATORS) as (keyof typeof SEPARATORS)[];

/** To spread into a command's flags. */
export const NETWORK_FLAGS: Readonly<Record<string, Flag>> = {
  format: {
    value: NETWORK_FORMATS.join("|"),
    help: "How to read FILE (default: found)",
  },
  source: { value: "COLUMN", help: "Sending neurons: a name, or a position" },
  target: { value: "COLUMN", help: "Receiving neurons" },
  weight: { value: "COLUMN", help: "Weights" },
  "min-weight": { value: "W", help: "Drop connections weaker than W" },
  where: { value: "COLUMN=A,B", help: "Keep only these rows (may repeat)" },
  header: { value: "yes|no", help: "Whether FILE names its columns" },
  separator: { value: "NAME", help: SEPARATOR_WORDS.join(", ") },
  "columns-are-sources": { help: "Read a matrix transposed" },
  undirected: { help: "Let each connection run both ways" },
  sheet: { value: "NAME", help: "The sheet of a workbook" },
  member: { value: "NAME", help: "The file in a zip archive" },
};

/** Reads `path` as the flags say, and notes how it was understood. */
export async function readNetworkOperand(
  path: string,
  { flags, signal, onProgress, note }: Invocation,
): Promise<NetworkFile> {
  const header = flags.choice("header", ["yes", "no"]);
  const separator = flags.choice("separator", SEPARATOR_WORDS);
  const where = parseFilters("--where", flags.all("where"));
  const network = await readNetwork(path, {
    format: flags.choice("format", NETWORK_FORMATS),
    source: flags.text("source"),
    target: flags.text("target"),
    weight: flags.text("weight"),
    minWeight: flags.number("min-weight", 0),
    where: where.size > 0 ? Object.fromEntries(where) : undefined,
    header: header && header === "yes",
    separator: separator && SEPARATORS[separator],
    rowsAreSources: flags.has("columns-are-sources") ? false : undefined,
    undirected: flags.has("undirected") || undefined,
    sheet: flags.text("sheet"),
    member: flags.text("member"),
    threads: flags.integer("threads", 1),
    signal,
    onProgress,
  });
  note(network.description);
  return network;
}
