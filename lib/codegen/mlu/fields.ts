/**
 * Flattens a group to two dimensions. A field is a function, or a buffer in
 * GDRAM, seen over the tile's axes X and Y with its other coordinates fixed.
 * Fields read each other at constant offsets, so each has one window around the
 * tile and is computed once: a vector machine has no registers to inline into.
 */
import * as ir from "../../ir/mod.ts";
import { asShift, refusal, type Stencil } from "./stencils.ts";

/** The tile's axes. */
export const AXES: readonly ir.Variable[] = [
  ir.variable("X"),
  ir.variable("Y"),
];

const MOST_FIELDS = 2000;

/** See the top of this file. */
export interface Field {
  /** The function whose definition it is, or which loads it. */
  readonly func: string;
  readonly type: ir.ScalarType;
  /**
   * For a loaded field, an access to GDRAM. Otherwise an expression of X and Y
   * in which an access names an earlier field by position, with constant offsets.
   */
  readonly value: ir.Expr;
  readonly loaded: boolean;
  /** How far the window reaches before and after the tile along X and Y. */
  readonly low: [number, number];
  readonly high: [number, number];
}

/** The field and the offsets that an access in a field's value stands for. */
export function readOf(
  { name, indices }: ir.Access,
): { field: number; offsets: number[] } {
  return {
    field: Number(name),
    offsets: indices.map((index) => (index as ir.Const).value),
  };
}

/** Separates a point into a shift along each axis and what remains. */
function unshift(
  point: readonly ir.Expr[],
): { base: readonly ir.Expr[]; offsets: number[] } {
  const offsets = AXES.map(({ name }) => {
    const users = point.filter((index) => ir.variablesOf(index).has(name));
    return users.length === 1 ? asShift(users[0])?.offset ?? 0 : 0;
  });
  const back = new Map(
    AXES.map((axis, a) => [axis.name, ir.sub(axis, offsets[a])]),
  );
  return {
    base: point.map((index) => ir.simplify(ir.substitute(index, back))),
    offsets,
  };
}

function spreadWindows(
  fields: readonly Field[],
  roots: readonly ir.Expr[],
): void {
  const demand = (value: ir.Expr, low: number[], high: number[]): void => {
    for (const node of ir.nodesOf(value)) {
      if (node.kind !== "access") continue;
      const { field, offsets } = readOf(node);
      offsets.forEach((offset, a) => {
        fields[field].low[a] = Math.min(fields[field].low[a], low[a] + offset);
        fields[field].high[a] = Math.max(
          fields[field].high[a],
          high[a] + offset,
        );
      });
    }
  };
  for (const root of roots) demand(root, [0, 0], [0, 0]);
  for (const field of fields.toReversed()) {
    if (!field.loaded && isUsed(field)) {
      demand(field.value, field.low, field.high);
    }
  }
}

/** Simplification can drop the only read of a field. */
export function isUsed(field: Field): boolean {
  return field.low[0] !== Infinity;
}

/**
 * The fields, producers first, that give `output` at each of `points`, and the
 * expression of each point. A name that is not in `local` is read from GDRAM.
 */
export function flatten(
  output: Stencil,
  points: readonly (readonly ir.Expr[])[],
  local: ReadonlyMap<string, Stencil>,
): { fields: Field[]; roots: ir.Expr[] } {
  const fields: Field[] = [];
  const known = new Map<string, number>();

  function definitionAt(func: Stencil, point: readonly ir.Expr[]): ir.Expr {
    const values = new Map(func.vars.map((name, d) => [name, point[d]]));
    const link = ir.rewriter((e) =>
      e.kind === "access" ? read(e, func.name) : e
    );
    return ir.simplify(link(ir.simplify(ir.substitute(func.value, values))));
  }

  function read({ name, type, indices }: ir.Access, reader: string): ir.Expr {
    const { base, offsets } = unshift(indices);
    const key = JSON.stringify([name, base]);
    if (!known.has(key)) {
      const func = local.get(name);
      const value = func
        ? definitionAt(func, base)
        : ir.access(name, type, base);
      known.set(key, fields.length);
      fields.push({
        func: func ? name : reader,
        type,
        value,
        loaded: !func,
        low: [Infinity, Infinity],
        high: [-Infinity, -Infinity],
      });
      if (fields.length > MOST_FIELDS) {
        throw refusal(output.name, `a tile needs over ${MOST_FIELDS} buffers`);
      }
    }
    const position = known.get(key)!;
    const { value } = fields[position];
    return value.kind === "const"
      ? value
      : ir.access(`${position}`, type, offsets);
  }

  const roots = points.map((point) => definitionAt(output, point));
  spreadWindows(fields, roots);
  return { fields, roots };
}
