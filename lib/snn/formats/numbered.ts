/** Fields of the formats that number their neurons from 1. */
import type { Fields } from "../../core/delimited.ts";
import { badSyntax, badValue, quote } from "../../core/errors.ts";

/** A field as a count. */
export function countIn(
  source: string,
  fields: Fields,
  field: number,
  what: string,
): number {
  const value = fields.number(field);
  if (Number.isInteger(value) && value >= 0) return value;
  throw badSyntax(
    `${source}, line ${fields.line}: found ${quote(fields.text(field))}, ` +
      `expected the number of ${what}`,
  );
}

/** A field from 1 to `neurons`, as an index from 0. */
export function neuronIn(
  source: string,
  fields: Fields,
  field: number,
  neurons: number,
): number {
  const value = fields.number(field);
  if (Number.isInteger(value) && value >= 1 && value <= neurons) {
    return value - 1;
  }
  const place = `${source}, line ${fields.line}`;
  const range = `an index from 1 to ${neurons}`;
  throw Number.isInteger(value)
    ? badValue(`${place}: index ${value} is out of range, expected ${range}`)
    : badSyntax(
      `${place}: found ${quote(fields.text(field))}, expected ${range}`,
    );
}
