import type { Fields } from "../../core/delimited.ts";
import { badSyntax, quote } from "../../core/errors.ts";
import { mayGroupThousands } from "../../core/number_text.ts";
import { counted } from "./reading.ts";

/**
 * Decides which weights make a synapse: any but 0, negative ones included, and
 * with a minimum only those that reach it in magnitude.
 */
export class WeightRule {
  dropped = 0;

  /** @param groupMark A mark that may group thousands in this file. */
  constructor(
    readonly minWeight: number = 0,
    readonly groupMark: "," | "." = ",",
  ) {}

  keeps(weight: number): boolean {
    if (weight !== 0 && Math.abs(weight) >= this.minWeight) return true;
    this.dropped++;
    return false;
  }

  /** As {@link keeps}, for a field; `place` is called only to report an error. */
  keepsField(
    fields: Fields,
    column: number,
    place: (fields: Fields) => string,
  ): boolean {
    const weight = fields.number(column);
    const size = Math.abs(weight);
    if (!(size < Infinity)) {
      const found = fields.isEmpty(column)
        ? "the cell is empty"
        : `found ${quote(fields.text(column))}`;
      throw badSyntax(
        `${place(fields)}, column ${column + 1}: ${found}, expected a ` +
          "finite number as the weight",
      );
    }
    // 1,234 matters only where its two readings fall on either side.
    if (size < this.minWeight && 1000 * size >= this.minWeight) {
      const text = fields.text(column);
      if (
        [",", this.groupMark].some((m) => mayGroupThousands(text, m as ","))
      ) {
        throw badSyntax(
          `${place(fields)}, column ${column + 1}: ${quote(text)} could be ` +
            `${weight} or ${
              Math.round(1000 * weight)
            }, and the minimum weight ` +
            "lies between; save the file with decimal points, commas between " +
            "fields and no thousands separators",
        );
      }
    }
    return this.keeps(weight);
  }

  /** What was dropped, for the description. */
  phrase(): string {
    if (this.dropped === 0) return "";
    const reason = this.minWeight > 0 ? `below ${this.minWeight}` : "0";
    return `dropped ${counted(this.dropped, "connection")} of weight ${reason}`;
  }
}
