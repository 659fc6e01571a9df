/** The kept boxes, behind whichever index is quickest for their number. */
import { BIT_INDEX_CAPACITY, BitIndex } from "./bit_index.ts";
import { GridIndex } from "./grid_index.ts";
import { distance, hasArea, KeptBoxes } from "./kept_boxes.ts";

/** An index pays once kept boxes × candidates still to come pass this. */
const INDEX_FROM_PAIRS = 1500;
const MOST_UNINDEXED = 48;
/** Below this threshold a box reaches most bins, so the grid is used. */
const BITS_MIN_THRESHOLD = 0.1;

/** Runs greedy suppression over ranked boxes, again and again. */
export class KeptSet {
  readonly #kept = new KeptBoxes();
  readonly #bits = new BitIndex(this.#kept);
  readonly #grid = new GridIndex(this.#kept);

  /** Sets the rule: a box is suppressed at a float32 IoU above `limit`. */
  configure(limit: number, extreme: boolean): void {
    this.#kept.configure(limit, extreme);
  }

  /**
   * Moves up to `most` survivors among the boxes `order[from … to)` to the front
   * of that range, and returns where they end. It starts without an index,
   * which most classes of most images never need.
   */
  sweep(
    boxes: Float32Array,
    order: Int32Array,
    from: number,
    to: number,
    most: number,
  ): number {
    const kept = this.#kept;
    const { corners, certain, tolerance } = kept;
    const bitsSuit = kept.loose >= BITS_MIN_THRESHOLD;
    const full = from + most;
    let end = from;
    let filled = 0;
    candidates: for (let rank = from; rank < to && end < full; rank++) {
      const at = 4 * order[rank];
      const x1 = boxes[at], y1 = boxes[at + 1];
      const x2 = boxes[at + 2], y2 = boxes[at + 3];
      if (x2 > x1 && y2 > y1) {
        const area = (x2 - x1) * (y2 - y1);
        for (let k = 0; k < filled; k += 4) {
          const apart = distance(corners, k, x1, y1, x2, y2);
          if (apart >= area * tolerance) continue;
          if (apart < area * certain || kept.suppresses(k, boxes, at)) {
            continue candidates;
          }
        }
        corners[filled++] = x1;
        corners[filled++] = y1;
        corners[filled++] = x2;
        corners[filled++] = y2;
      }
      order[end++] = order[rank];
      const size = filled >> 2;
      if (
        size === MOST_UNINDEXED ||
        (bitsSuit && size * (to - rank) > INDEX_FROM_PAIRS)
      ) {
        kept.size = size;
        const index = bitsSuit ? this.#bits : this.#grid;
        return this.#sweepIndexed(index, boxes, order, rank + 1, to, end, full);
      }
    }
    return end;
  }

  /** Goes on with a sweep whose survivors reach `end`, and may reach `full`. */
  #sweepIndexed(
    index: BitIndex | GridIndex,
    boxes: Float32Array,
    order: Int32Array,
    from: number,
    to: number,
    end: number,
    full: number,
  ): number {
    const kept = this.#kept;
    index.rebuild();
    for (let rank = from; end < full; rank++) {
      rank = index.nextSurvivor(boxes, order, rank, to);
      if (rank === to) break;
      const box = order[end++] = order[rank];
      if (!hasArea(boxes, 4 * box)) continue;
      kept.add(boxes, 4 * box);
      if (index === this.#bits && kept.size > BIT_INDEX_CAPACITY) {
        (index = this.#grid).rebuild();
      } else index.fileLast(to - rank);
    }
    return end;
  }
}
