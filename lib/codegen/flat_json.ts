/** JSON for data whose objects are shared, as expressions' are. */

/**
 * A table of the distinct objects under `root`, parts before wholes. In it a
 * number stands for an earlier row, and `["1.5"]` for a number, so that
 * infinities and −0 survive. Equal data gives equal text, however it is shared.
 */
export function toFlatJson(root: object): string {
  const rows = new Map<string, number>();
  const seen = new Map<object, number>();
  const encode = (value: unknown): unknown => {
    if (typeof value === "number") {
      return [Object.is(value, -0) ? "-0" : String(value)];
    }
    if (typeof value !== "object" || value === null) return value;
    if (!seen.has(value)) {
      const row = JSON.stringify(
        Array.isArray(value) ? value.map(encode) : Object.fromEntries(
          Object.entries(value).map(([k, v]) => [k, encode(v)]),
        ),
      );
      if (!rows.has(row)) rows.set(row, rows.size);
      seen.set(value, rows.get(row)!);
    }
    return seen.get(value);
  };
  encode(root);
  return `[${[...rows.keys()].join(",")}]`;
}

/** The data that {@link toFlatJson} was given, with equal objects shared. */
export function fromFlatJson(text: string): unknown {
  const objects: unknown[] = [];
  const decode = (value: unknown): unknown =>
    typeof value === "number"
      ? objects[value]
      : Array.isArray(value)
      ? Number(value[0])
      : value;
  for (const row of JSON.parse(text)) {
    if (Array.isArray(row)) objects.push(row.map(decode));
    else {
      for (const key in row) row[key] = decode(row[key]);
      objects.push(row);
    }
  }
  return objects.at(-1);
}
