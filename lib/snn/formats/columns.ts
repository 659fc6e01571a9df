/** Recognises the columns of an edge list by their names. */
import { badValue, quote } from "../../core/errors.ts";
import { type ReadOptionName, spell } from "./options.ts";
import { listed } from "./reading.ts";

const SOURCE_WORDS =
  /^(?:pre|presyn|presynaptic|sources?|src|from|sender|sending|origin|upstream)$/;
const TARGET_WORDS =
  /^(?:post|postsyn|postsynaptic|targets?|tgt|dst|dest|destination|to|receiver|receiving|downstream)$/;
const WEIGHT_NAMES =
  /^(?:w|(?:edge|syn|synaptic|total)?weights?|strength|nbr|count|(?:n|num|numberof)?syn(?:apses?)?(?:count|total)?)$/;

/** Pairs that name columns in some files and neurons in others. */
const WEAK_PAIRS = [
  ["neuron1", "neuron2"],
  ["node1", "node2"],
  ["cell1", "cell2"],
  ["id1", "id2"],
  ["neurona", "neuronb"],
  ["nodea", "nodeb"],
  ["u", "v"],
  ["i", "j"],
  ["row", "col"],
  ["row", "column"],
];

function wordsOf(name: string): string[] {
  return name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** A column's name without case, spaces or punctuation. */
export function plainName(name: string): string {
  return wordsOf(name).join("") || name;
}

/** The likeliest columns for one end: `pre`, else `pre_id`, else `pre_x`. */
function candidates(header: readonly string[], pattern: RegExp): number[] {
  const ranks = header.map((name): number => {
    const words = wordsOf(name);
    // A long cell is a title, and `pre_1` is a neuron.
    if (words.length > 4 || /\d/.test(name)) return 0;
    if (pattern.test(words.join(""))) return 3;
    if (!words.some((word) => pattern.test(word))) return 0;
    return words.some((word) => /^(?:id|neuron|name)$/.test(word)) ? 2 : 1;
  });
  const best = ranks.reduce((a, b) => Math.max(a, b), 1);
  return ranks.flatMap((rank, column) => rank === best ? [column] : []);
}

/** The columns that may be the two ends of an edge. */
export interface EndColumns {
  readonly sources: readonly number[];
  readonly targets: readonly number[];
}

/** The ends that `cells` name, if it is a header; `next` is the line below. */
export function findEnds(
  cells: readonly string[],
  next: readonly string[] = [],
): EndColumns | undefined {
  const sources = candidates(cells, SOURCE_WORDS);
  const targets = candidates(cells, TARGET_WORDS);
  if (sources.length > 0 && targets.some((t) => !sources.includes(t))) {
    return { sources, targets };
  }
  const names = cells.map(plainName);
  const kind = (name: string): string => name.replace(/\d+$|\p{L}$/u, "*");
  for (const pair of WEAK_PAIRS) {
    const [source, target] = pair.map((name) => names.indexOf(name));
    if (source < 0 || target < 0) continue;
    const below = plainName(next[source] ?? "");
    // `neuron2,neuron3` below `neuron1,neuron2` shows that both are data.
    if (/^\d+$/.test(below) || kind(below) !== kind(pair[0])) {
      return { sources: [source], targets: [target] };
    }
  }
}

/** The end that a header lacks, if it plainly names the other. */
export function findMissingEnd(
  cells: readonly string[],
): "source" | "target" | undefined {
  const names = cells.map(plainName);
  if (names.some((name) => SOURCE_WORDS.test(name))) return "target";
  if (names.some((name) => TARGET_WORDS.test(name))) return "source";
}

/** The first column with a usual name for weights, or −1. */
export function findWeight(header: readonly string[]): number {
  return header.findIndex((name) => WEIGHT_NAMES.test(plainName(name)));
}

/** The column that `choice` names, or −1. Digits are a position from 1. */
export function findColumn(
  header: readonly string[],
  choice: string | number,
): number {
  if (typeof choice === "number") return choice - 1;
  const exact = header.indexOf(choice.trim());
  if (exact >= 0) return exact;
  const loose = header.map(plainName).indexOf(plainName(choice));
  return loose < 0 && /^\d+$/.test(choice) ? Number(choice) - 1 : loose;
}

/** As {@link findColumn}, with an error that lists the columns. */
export function chooseColumn(
  source: string,
  header: readonly string[],
  width: number,
  option: ReadOptionName,
  choice: string | number,
): number {
  const column = findColumn(header, choice);
  if (column >= 0 && column < width) return column;
  const available = header.length > 0
    ? `its columns are ${listed(header)}`
    : `it has no header and ${width} columns, counted from 1`;
  throw badValue(
    `${source} has no column ${quote(choice)} for ${
      spell(option)
    }; ${available}`,
  );
}
