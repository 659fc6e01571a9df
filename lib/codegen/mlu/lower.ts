/** Turns a group's fields into the program for a tile of one size. */
import * as ir from "../../ir/mod.ts";
import { alignUp } from "../../mlu/buffer.ts";
import { VECTOR_BYTES } from "../../mlu/cards.ts";
import { AXES, type Field, isUsed, readOf } from "./fields.ts";
import {
  isSlice,
  type Operand,
  type Step,
  type TileProgram,
  type Transfer,
  type Value,
  type Window,
} from "./program.ts";
import { Selector } from "./select.ts";
import { storageOf } from "./stencils.ts";

const TILE_ITSELF: Window = { low: [0, 0], high: [0, 0] };

const haloOf = ({ low, high }: Window, axis: number): number =>
  high[axis] - low[axis];

/**
 * @param roots What to compute over the tile.
 * @param targets Where in GDRAM each root goes.
 */
export function lowerTile(
  { fields, roots }: { fields: readonly Field[]; roots: readonly ir.Expr[] },
  targets: readonly ir.Access[],
  [width, height]: readonly number[],
): TileProgram {
  const used = fields.filter(isUsed);
  const slack = Math.max(0, ...used.map((field) => haloOf(field, 0)));
  const narrowest = Math.min(
    ...[...used, ...targets].map(({ type }) => ir.BYTES[type]),
  );
  const pitch = alignUp(width + slack, VECTOR_BYTES / narrowest);
  const lengthOf = (window: Window): number =>
    (height + haloOf(window, 1)) * pitch;
  const loads: Transfer[] = [];
  const steps: Step[] = [];
  const shifted = new Map<Value, Map<number, Value>>();
  const results: Operand[] = [];

  function load({ func, type, value: source, low, high }: Field): Operand {
    const access = source as ir.Access;
    const dtype = storageOf(type, func);
    if (ir.variablesOf(access).size === 0) return { element: access };
    const window = { low, high };
    const value = { dtype, length: lengthOf(window) };
    loads.push({ value, offset: 0, access, window });
    return { value, offset: 0, dtype };
  }

  function readField(access: ir.Access, { low }: Window): Operand {
    const { field, offsets } = readOf(access);
    const result = results[field];
    if (!isSlice(result)) return result;
    const [x, y] = offsets.map((offset, a) =>
      low[a] + offset - fields[field].low[a]
    );
    return { ...result, offset: result.offset + y * pitch + x };
  }

  function compute(root: ir.Expr, window: Window, selector: Selector): Operand {
    return ir.memoize<Operand>((node, operandOf) => {
      if (node.kind === "const") return node.value;
      if (node.kind === "access") return readField(node, window);
      if (node.kind !== "var") {
        return selector.apply(
          node,
          ir.operandsOf(node).map((e) => operandOf(e)),
        );
      }
      const out = { dtype: "i32", length: lengthOf(window) } as const;
      const axis = AXES.findIndex(({ name }) => name === node.name);
      steps.push({ op: "coordinate", out, axis, window });
      return { value: out, offset: 0, dtype: "i32" };
    })(root);
  }

  const selectorFor = (func: string, window: Window): Selector =>
    new Selector(steps, shifted, func, lengthOf(window), slack);
  fields.forEach((field, i) => {
    if (!isUsed(field)) return;
    results[i] = field.loaded
      ? load(field)
      : compute(field.value, field, selectorFor(field.func, field));
  });
  const stores = targets.map((access, i): Transfer => {
    const selector = selectorFor(access.name, TILE_ITSELF);
    const result = compute(roots[i], TILE_ITSELF, selector);
    const { value, offset } = isSlice(result)
      ? result
      : selector.vector(result, storageOf(access.type, access.name));
    return { value, offset, access, window: TILE_ITSELF };
  });
  return { pitch, slack, loads, steps, stores };
}
