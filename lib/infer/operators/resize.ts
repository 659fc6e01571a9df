/** Resizing by interpolation, one axis at a time. */
import * as ir from "../../ir/mod.ts";
import { upTo, within } from "./axes.ts";
import { checkFloats, where } from "./pointwise.ts";
import { at, compute, numbers, scalar, type Value } from "./value.ts";

/** For each axis that changes, where each result lies in the input. */
export type Coordinates = ReadonlyMap<number, readonly number[]>;

/** The weight of an element at a distance; 0 from `radius` on. */
export interface Interpolation {
  readonly radius: number;
  weight(distance: number): number;
}

export const LINEAR: Interpolation = { radius: 1, weight: (d) => 1 - d };

/** Keys's cubic convolution. */
export function cubic(a: number): Interpolation {
  return {
    radius: 2,
    weight: (d) =>
      d <= 1
        ? ((a + 2) * d - (a + 3)) * d * d + 1
        : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a,
  };
}

/** `table[i]` held within the axis: a division if it is one, else a look-up. */
function lookUp(table: readonly number[], extent: number, i: ir.Expr): ir.Expr {
  const held = table.map((k) => Math.min(Math.max(k, 0), extent - 1));
  const factor = Math.ceil(held.length / extent);
  if (held.every((k, o) => k === Math.floor(o / factor))) {
    return ir.div(i, factor);
  }
  return within(at(numbers("i32", held), [i]), extent);
}

/** Takes the elements at whole coordinates. */
export function resizeNearest(x: Value, sources: Coordinates): Value {
  return compute(
    x.dtype,
    x.shape.map((extent, axis) => sources.get(axis)?.length ?? extent),
    (i) =>
      at(
        x,
        i.map((e, axis) => {
          const table = sources.get(axis);
          return table ? lookUp(table, x.shape[axis], e) : e;
        }),
      ),
    sources.has(1) ? undefined : x.lanes,
  );
}

/** Taps past an edge repeat it, or with `excludeOutside` are left out. */
export function resizeSmoothly(
  image: Value,
  coordinates: Coordinates,
  { radius, weight }: Interpolation,
  excludeOutside = false,
): Value {
  checkFloats(image);
  return [...coordinates].reduce((x, [axis, positions]) => {
    const extent = x.shape[axis];
    const offsets = upTo(2 * radius).map((tap) => tap + 1 - radius);
    const weights = positions.map((position) => {
      const row = offsets.map((offset) => {
        const k = Math.floor(position) + offset;
        const absent = excludeOutside && (k < 0 || k >= extent);
        return absent ? 0 : weight(Math.abs(k - position));
      });
      const total = row.reduce((sum, w) => sum + w);
      return row.map((w) => w / total);
    });
    return compute(
      x.dtype,
      x.shape.with(axis, positions.length),
      (i) =>
        offsets.map((offset, tap) => {
          const table = positions.map((position) =>
            Math.floor(position) + offset
          );
          return ir.mul(
            at(x, i.with(axis, lookUp(table, extent, i[axis]))),
            at(numbers(x.dtype, weights.map((row) => row[tap])), [i[axis]]),
          );
        }).reduce((sum, term) => ir.add(sum, term)),
      axis === 1 ? undefined : x.lanes,
    );
  }, image);
}

/** Puts `fill` wherever a coordinate fell outside the original `shape`. */
export function fillOutside(
  resized: Value,
  shape: readonly number[],
  coordinates: Coordinates,
  fill: number,
): Value {
  return [...coordinates].reduce((x, [axis, positions]) => {
    const inside = numbers(
      "bool",
      positions.map((p) => +(p >= 0 && p <= shape[axis] - 1)),
      shape.map((_, a) => a === axis ? positions.length : 1),
    );
    return where(inside, x, scalar(x.dtype, fill));
  }, resized);
}
