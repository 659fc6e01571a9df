/** The CPLEX LP text format, which every solver reads. */
import type { Program } from "./program.ts";

/** Some readers refuse lines past 255 characters. */
const TERMS_PER_LINE = 5;

/** `program` as the text of an LP file that starts with `comments`. */
export function formatLp(
  program: Program,
  comments: readonly string[] = [],
): string {
  // Not every reader takes a constant or an empty sum, so `one` stands in.
  const sum = (
    columns: readonly number[],
    coefficients: readonly number[],
    constant = 0,
  ): string => {
    const terms = columns.map((column, i) =>
      term(coefficients[i], program.columns[column].name)
    );
    if (constant !== 0 || terms.length === 0) terms.push(term(constant, "one"));
    return terms.map((text, i) =>
      i > 0 && i % TERMS_PER_LINE === 0 ? `\n   ${text}` : text
    ).join("");
  };
  const gains = program.columns.map((column) => column.gain);
  const lines = [
    ...comments.map((text) => `\\ ${text.replace(/[^ -~]/g, "?")}`),
    "Maximize",
    ` objective:${sum([...gains.keys()], gains, program.constant)}`,
    "Subject To",
    " unit: + 1 one = 1",
  ];
  program.rows.forEach(({ columns, coefficients, lower, upper }, row) => {
    const left = sum(columns, coefficients);
    if (lower === upper) return lines.push(` r${row}:${left} = ${upper}`);
    if (lower > -Infinity) lines.push(` r${row}_low:${left} >= ${lower}`);
    if (upper < Infinity) lines.push(` r${row}:${left} <= ${upper}`);
  });
  for (const { name, fixed } of program.columns) {
    if (fixed !== undefined) lines.push(` fix_${name}: + 1 ${name} = ${fixed}`);
  }
  lines.push("Bounds");
  for (const { name, implied } of program.columns) {
    if (implied) lines.push(` 0 <= ${name} <= 1`);
  }
  lines.push("Binary", " one");
  for (const { name, implied } of program.columns) {
    if (!implied) lines.push(` ${name}`);
  }
  return `${lines.join("\n")}\nEnd\n`;
}

function term(coefficient: number, name: string): string {
  return ` ${coefficient < 0 ? "-" : "+"} ${Math.abs(coefficient)} ${name}`;
}
