/** Phase 4: writes the loops of each group as directives. */
import { freshName } from "../algorithm.ts";
import type { SizedFunc } from "../bounds/program.ts";
import type { Directive, DirectiveName } from "../schedule/directives.ts";
import { product } from "./accesses.ts";
import type { Group, PricedTiling, Search } from "./groups.ts";
import { extentsOf, hasRegisterBlock, type Node, type Stage } from "./nodes.ts";
import type { Strategy } from "./strategy.ts";

/** Writes the directives of one stage, and keeps track of its loops' names. */
class StageWriter {
  readonly directives: Directive[] = [];
  readonly #stage: Stage;
  readonly #taken: Set<string>;
  /** For each dimension, the loop that is left to split; none once used up. */
  readonly #loops: (string | undefined)[];
  /** Loops over tiles, innermost first. */
  readonly #outer: string[] = [];

  constructor(stage: Stage, tileLoop: string) {
    this.#stage = stage;
    this.#taken = new Set([...stage.names, tileLoop]);
    this.#loops = stage.dimensions.map(({ name }) => name);
  }

  #add(name: DirectiveName, ...args: (string | number)[]): void {
    const { func, update } = this.#stage;
    const stage = update === undefined ? {} : { update };
    this.directives.push({ func: func.name, ...stage, name, args });
  }

  #name(d: number, suffix: string): string {
    return freshName(this.#stage.dimensions[d].name + suffix, this.#taken);
  }

  /** Splits off tiles. All loops over tiles become the one loop `tileLoop`. */
  tile({ tile, counts }: PricedTiling, tileLoop: string): void {
    const tiled = [...counts.keys()].filter((d) => counts[d] > 1);
    if (tiled.length === 0) tiled.push(counts.length - 1);
    for (const d of tiled) {
      const outer = tiled.length === 1 ? tileLoop : this.#name(d, "o");
      const inner = this.#name(d, "i");
      this.#add("split", this.#loops[d]!, outer, inner, tile.extents[d]);
      this.#loops[d] = inner;
      this.#outer.push(outer);
    }
  }

  /** Orders and marks the loops, and fuses those over tiles. */
  finish(strategy: Strategy, tileLoop: string, parallel: boolean): void {
    const stage = this.#stage;
    const { vector, lanes, block, unrolled, order, packs } = strategy;
    const blocked = hasRegisterBlock(stage);
    const copies: string[] = [];
    let vectorLoop: string | undefined;
    for (
      const d of order.toSorted((a, b) => +(b === vector) - +(a === vector))
    ) {
      const loop = this.#loops[d]!;
      const whole = unrolled.includes(d) && block[d] === extentsOf(stage)[d];
      if (whole || (d === vector && !blocked)) {
        this.#loops[d] = undefined;
        if (d === vector) vectorLoop = loop;
        else copies.push(loop);
      } else if (block[d] > 1) {
        const single = d === vector && block[d] <= lanes;
        const part = this.#name(d, single ? "v" : "u");
        this.#add("split", loop, loop, part, block[d]);
        if (!single) copies.push(part);
        if (d !== vector) continue;
        vectorLoop = single ? part : this.#name(d, "v");
        if (!single) this.#add("split", part, part, vectorLoop, lanes);
      }
    }
    // The innermost copies' operands stay in registers, so they are the fewer.
    const across = vector < 0 ? 1 : Math.ceil(block[vector] / lanes);
    if (blocked && across > 1 && across ** 2 > product(block) / lanes) {
      copies.push(copies.shift()!);
    }
    const vectors = vectorLoop === undefined ? [] : [vectorLoop];
    this.#reorder([
      ...(blocked ? [...vectors, ...copies] : [...copies, ...vectors]),
      ...stage.parts[0].domain.map(({ name }) => name),
      ...order.flatMap((d) => this.#loops[d] ?? []),
      ...this.#outer,
    ]);
    for (const loop of vectors) this.#add("vectorize", loop);
    for (const loop of copies) this.#add("unroll", loop);
    this.#outer.slice(1).forEach((outer, i) =>
      this.#add("fuse", i === 0 ? this.#outer[0] : tileLoop, outer, tileLoop)
    );
    if (parallel) this.#add("parallel", tileLoop);
    for (const { reader, source } of packs) {
      const args = [source, stage.func.name, this.#loops[vector]!];
      this.directives.push({ func: reader, name: "pack", args });
    }
  }

  #reorder(loops: readonly string[]): void {
    const { update, dimensions } = this.#stage;
    const untouched = update === undefined && this.directives.length === 0 &&
      loops.every((loop, d) => loop === dimensions[d].name);
    if (loops.length > 1 && !untouched) this.#add("reorder", ...loops);
  }
}

/** The box of a member's stage in the tile that first computes it. */
export function boxIn(group: Group, stage: Stage): readonly number[] {
  const pieces = group.tilings.flatMap((tiling) => tiling.pieces);
  return pieces.find((p) => p.stage === stage)?.extents ?? extentsOf(stage);
}

/** Unrolls every reduction loop of a function. */
export function unrollDirectives(
  { name: func, updates }: SizedFunc,
): Directive[] {
  return updates.flatMap(({ domain }, update) =>
    domain.map(({ name }): Directive => ({
      func,
      update,
      name: "unroll",
      args: [name],
    }))
  );
}

export function groupDirectives(
  { model, constraints }: Search,
  group: Group,
): Directive[] {
  const { output, members, tilings } = group;
  const names = new Set(output.stages.flatMap((stage) => [...stage.names]));
  const tileLoop = group.loop ?? freshName("tile", names);
  return [output, ...members].flatMap((node: Node): Directive[] => {
    const func = node.func.name;
    const given = constraints.placements.get(func);
    const place = given?.kind === "at"
      ? [given.func, given.loop]
      : [output.func.name, tileLoop];
    const directives: Directive[] = [
      node === output
        ? { func, name: "computeRoot", args: [] }
        : { func, name: "computeAt", args: place },
    ];
    if (constraints.frozen.has(func)) return directives;
    if (node.form !== "staged") {
      directives.push({ func, name: "accumulate", args: [] });
    }
    node.stages.forEach((stage, i) => {
      const writer = new StageWriter(stage, tileLoop);
      const tiling = node === output && stage.dimensions.length > 0
        ? tilings[i]
        : undefined;
      const tiled = tiling && (tiling.parallel ||
        members.length > 0 || tiling.counts.some((n) => n > 1));
      if (tiled) writer.tile(tiling, tileLoop);
      const strategy = model.strategy(stage, boxIn(group, stage));
      writer.finish(strategy, tileLoop, tiling?.parallel ?? false);
      directives.push(...writer.directives);
    });
    return directives;
  });
}
