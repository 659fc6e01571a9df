import { badValue, quote } from "../core/errors.ts";

/** Parses repeated `NAME=A,B` flags into the values allowed for each name. */
export function parseFilters(
  flag: string,
  texts: readonly string[],
): Map<string, string[]> {
  const filters = new Map<string, string[]>();
  for (const text of texts) {
    const [, name, values] = /^\s*([^=]*[^=\s])\s*=(.+)$/.exec(text) ?? [];
    if (name === undefined) {
      throw badValue(`${flag} is ${quote(text)}, expected NAME=VALUE,VALUE`);
    }
    const listed = values.split(",").map((value) => value.trim());
    filters.set(name, [...filters.get(name) ?? [], ...listed]);
  }
  return filters;
}
