/** The kernel that runs a tiled group on the model. */
import type { JobOptions } from "../../core/progress.ts";
import type { MluBuffer } from "../../mlu/buffer.ts";
import type { Mlu } from "../../mlu/device.ts";
import type { MluRun } from "../../mlu/run.ts";
import type { Tcp } from "../../mlu/tcp.ts";
import {
  isSlice,
  type Operand,
  type Slice,
  type Step,
  type Transfer,
  type Uniform,
  type Value,
} from "./program.ts";
import type { Tile, TiledGroup } from "./tiling.ts";
import { addressOf, type StoredGrid, WindowCopier } from "./windows.ts";

type Grids = ReadonlyMap<string, StoredGrid>;

/** One core's state. `turn` counts its tiles, and picks between double buffers. */
class TileRunner {
  readonly #buffers: MluBuffer[];
  readonly #uniforms = new Map<Uniform, number>();

  constructor(
    private readonly tcp: Tcp,
    private readonly grids: Grids,
    private readonly copiers: Map<Transfer, WindowCopier>,
    { name, slotBytes }: TiledGroup,
  ) {
    this.#buffers = slotBytes.map((bytes, i) =>
      tcp.nram(`${name} ${i}`, "u32", bytes / 4)
    );
    // Primitives also sweep the padding, which no transfer writes.
    for (const buffer of this.#buffers) tcp.assign(buffer, 0);
  }

  transfer(direction: "load" | "store", tile: Tile, turn: number): void {
    const { loads, stores, pitch } = tile.program;
    for (const transfer of direction === "load" ? loads : stores) {
      const { access, value, offset, window: { low, high } } = transfer;
      const grid = this.grids.get(access.name)!;
      if (!this.copiers.has(transfer)) {
        this.copiers.set(transfer, new WindowCopier(grid, access, pitch));
      }
      this.copiers.get(transfer)!.copy(
        this.tcp,
        direction,
        this.#bufferOf(value, tile, turn).reinterpret(grid.buffer.dtype).slice(
          offset,
        ),
        tile.starts.map((start, a) => start + low[a]),
        tile.counts.map((count, a) => count + high[a] - low[a]),
      );
    }
  }

  compute(tile: Tile, turn: number): void {
    const { tcp } = this;
    for (const step of tile.program.steps) {
      const { length, dtype } = step.out;
      const vector = ({ value, offset, dtype }: Slice): MluBuffer =>
        this.#bufferOf(value, tile, turn).reinterpret(dtype).slice(
          offset,
          offset + length,
        );
      const operand = (b: Operand = 0): MluBuffer | number =>
        isSlice(b) ? vector(b) : this.#scalar(b);
      const out = vector({ value: step.out, offset: 0, dtype });
      if (step.op === "coordinate") this.#fillCoordinates(out, step, tile);
      else if (step.op === "assign") tcp.assign(out, this.#scalar(step.b));
      else if (step.op === "shift") tcp.memcpy(out, vector(step.a));
      else tcp[step.op](out, vector(step.a), operand(step.b));
    }
  }

  #bufferOf(value: Value, { slots }: Tile, turn: number): MluBuffer {
    return this.#buffers[slots.of.get(value)![turn % 2]];
  }

  #scalar(operand: Uniform | number): number {
    if (typeof operand === "number") return operand;
    if (!this.#uniforms.has(operand)) {
      const grid = this.grids.get(operand.element.name)!;
      this.#uniforms.set(
        operand,
        this.tcp.load(grid.buffer, addressOf(grid, operand.element)),
      );
    }
    return this.#uniforms.get(operand)!;
  }

  #fillCoordinates(
    out: MluBuffer,
    { axis, window }: Step & { op: "coordinate" },
    tile: Tile,
  ): void {
    const { tcp } = this;
    const { pitch } = tile.program;
    const first = tile.starts[axis] + window.low[axis];
    const rows = out.length / pitch;
    if (axis === 1) {
      for (let y = 0; y < rows; y++) {
        tcp.assign(out.slice(y * pitch, (y + 1) * pitch), first + y);
      }
    } else {
      for (let x = 0; x < pitch; x++) tcp.store(out, x, first + x);
      tcp.memcpy(out.slice(pitch), out, {
        rows: rows - 1,
        length: pitch,
        fromStride: 0,
      });
    }
  }
}

/** Cores take tiles in turn, and load the next while they compute one. */
export function runGroup(
  mlu: Mlu,
  group: TiledGroup,
  grids: Grids,
  cores: number,
  { signal, onProgress }: JobOptions,
): Promise<MluRun> {
  const { name, tiles } = group;
  const copiers = new Map<Transfer, WindowCopier>();
  let done = 0;
  return mlu.launch(async (tcp) => {
    const runner = new TileRunner(tcp, grids, copiers, group);
    const mine = tiles.filter((_, i) => i % tcp.taskDim === tcp.taskId);
    runner.transfer("load", mine[0], 0);
    for (const [turn, tile] of mine.entries()) {
      // Another program may use the next tile's load buffers for other values.
      const next = mine.at(turn + 1);
      const early = next?.program === tile.program;
      if (next && early) runner.transfer("load", next, turn + 1);
      runner.compute(tile, turn);
      runner.transfer("store", tile, turn);
      if (next && !early) runner.transfer("load", next, turn + 1);
      await tcp.report({
        stage: `computing ${name}`,
        done: ++done,
        total: tiles.length,
      });
    }
  }, { tasks: Math.min(cores, tiles.length), name, signal, onProgress });
}
