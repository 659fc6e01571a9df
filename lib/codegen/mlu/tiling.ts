/** Cuts a group into tiles that fit NRAM, each with its program. */
import * as ir from "../../ir/mod.ts";
import { AXES, flatten } from "./fields.ts";
import { lowerTile } from "./lower.ts";
import type { TileProgram } from "./program.ts";
import { assignSlots, type Slots } from "./slots.ts";
import { extentOf, refusal, type Stencil } from "./stencils.ts";

/** A function that is stored in GDRAM, and computed tile by tile. */
export interface Group {
  readonly output: Stencil;
  /** The functions that may be computed inside its tiles, by name. */
  readonly local: ReadonlyMap<string, Stencil>;
  /** The wanted sides of a tile, for each of the output's variables. */
  readonly tile: readonly number[];
}

/** One tile: where it lies along X and Y, and what to run there. */
export interface Tile {
  readonly starts: readonly number[];
  readonly counts: readonly number[];
  readonly program: TileProgram;
  readonly slots: Slots;
}

/** A group that is ready to run. */
export interface TiledGroup {
  readonly name: string;
  /** The functions that never leave NRAM. */
  readonly members: readonly string[];
  /** The sides of a tile, for each of the output's variables. */
  readonly sides: readonly number[];
  readonly tiles: readonly Tile[];
  /** The NRAM buffers that suit every tile. */
  readonly slotBytes: readonly number[];
}

/** A dimension up to this long, such as colour, is unrolled and not vectorised. */
const MOST_UNROLLED = 4;

/** The dimensions that become X and Y: the first two long ones. */
function chooseAxes(extents: readonly number[]): number[] {
  const isShort = (d: number): number => +(extents[d] <= MOST_UNROLLED);
  return [...extents.keys()].sort((a, b) => isShort(a) - isShort(b)).slice(0, 2)
    .sort((a, b) => a - b);
}

function product<T>(lists: readonly (readonly T[])[]): T[][] {
  return lists.reduce<T[][]>(
    (tuples, list) =>
      list.flatMap((item) => tuples.map((tuple) => [...tuple, item])),
    [[]],
  );
}

/** The pieces of a range. The last is cut short, so no point is written twice. */
function piecesOf({ min, max }: ir.Range, side: number): ir.Range[] {
  return Array.from({ length: Math.ceil((max - min + 1) / side) }, (_, i) => ({
    min: min + i * side,
    max: Math.min(max, min + (i + 1) * side - 1),
  }));
}

/** Lowers the group once for each block of the dimensions that are unrolled. */
function lowerBlocks(
  { output, local }: Group,
  axes: readonly number[],
  sides: readonly number[],
) {
  const { name, type, region } = output;
  const blocks = product(
    region.map((range, d) =>
      axes.includes(d) ? [range] : piecesOf(range, sides[d])
    ),
  );
  const members = new Set<string>();
  const lowered = blocks.map((block) => {
    const points = product(
      block.map((range, d): ir.Expr[] =>
        axes.includes(d)
          ? [AXES[axes.indexOf(d)]]
          : piecesOf(range, 1).map(({ min }) => ir.toIndex(min))
      ),
    );
    const flat = flatten(output, points, local);
    for (const { func, loaded } of flat.fields) if (!loaded) members.add(func);
    const targets = points.map((indices) => ({
      kind: "access" as const,
      name,
      type,
      indices,
    }));
    const program = lowerTile(
      flat,
      targets,
      [0, 1].map((a) => sides[axes[a]] ?? 1),
    );
    return { program, slots: assignSlots(program) };
  });
  const slotBytes: number[] = [];
  for (const { slots } of lowered) {
    slots.bytes.forEach((bytes, i) =>
      slotBytes[i] = Math.max(slotBytes[i] ?? 0, bytes)
    );
  }
  return { lowered, slotBytes, members: [...members] };
}

/** The side to shorten: rows stay long, since each is padded to whole vectors. */
function sideToShorten(
  sides: readonly number[],
  [x, y]: readonly number[],
): number {
  if (sides[y] > 1 && sides[x] < 8 * sides[y]) return y;
  return sides[x] > 1 ? x : sides.findIndex((side) => side > 1);
}

/**
 * A scheduler counts the stored functions, but vector code also needs buffers
 * for every intermediate value. So the tile shrinks until those fit too.
 */
export function tileGroup(group: Group, nramBytes: number): TiledGroup {
  const { name, region } = group.output;
  const extents = region.map(extentOf);
  const axes = chooseAxes(extents);
  const evened = (side: number, d: number): number =>
    Math.ceil(extents[d] / Math.ceil(extents[d] / side));
  const sides = group.tile.map((side, d) =>
    evened(axes.includes(d) ? side : Math.min(side, MOST_UNROLLED), d)
  );
  for (;;) {
    const { lowered, slotBytes, members } = lowerBlocks(group, axes, sides);
    const needed = slotBytes.reduce((sum, bytes) => sum + bytes, 0);
    if (needed <= nramBytes) {
      const cells = product(
        [0, 1].map((a) =>
          a < axes.length
            ? piecesOf(region[axes[a]], sides[axes[a]])
            : [{ min: 0, max: 0 }]
        ),
      );
      const tiles = lowered.flatMap((block) =>
        cells.map((cell) => ({
          ...block,
          starts: cell.map(({ min }) => min),
          counts: cell.map(extentOf),
        }))
      );
      return { name, members, sides, tiles, slotBytes };
    }
    const d = sideToShorten(sides, axes);
    if (d < 0) {
      throw refusal(
        name,
        `one point of it needs ${needed} bytes of NRAM, and a core has ${nramBytes}`,
      );
    }
    sides[d] = evened(
      Math.floor(sides[d] * (needed > 2 * nramBytes ? 0.5 : 0.8)),
      d,
    );
  }
}
