/** The boxes that a core has in NRAM at one time. */
import { roundTo } from "../../mlu/arithmetic.ts";
import { alignUp, bytesOf, type MluBuffer } from "../../mlu/buffer.ts";
import { VECTOR_BYTES } from "../../mlu/cards.ts";
import type { Tcp } from "../../mlu/tcp.ts";
import {
  type Candidate,
  copyBoxes,
  PAD,
  REMOVED,
  type Settings,
  type Share,
} from "./problem.ts";

/** NRAM for small buffers and for rounding allocations up. */
const SPARE_BYTES = 8 * VECTOR_BYTES;

/** The NRAM that a segment takes for each box. */
export function segmentBytesPerBox(
  share: Share,
  geometry: Settings["geometry"],
  inPlace: boolean,
): number {
  const stored = bytesOf(share.scores.dtype) + 4 * bytesOf(share.boxes.dtype);
  const widened = share.boxes.dtype === geometry ? 0 : 4 * bytesOf(geometry);
  return (inPlace ? 0 : stored) + widened;
}

/** The most boxes that the free NRAM holds. Too little overflows on allocation. */
export function boxesThatFit(tcp: Tcp, bytesPerBox: number): number {
  const vectors = Math.floor(
    (tcp.freeNramBytes - SPARE_BYTES) / (bytesPerBox * PAD),
  );
  return Math.max(1, vectors) * PAD;
}

/** Whether vector primitives can work on the share where it lies. */
export function isComputable({ boxes, stride }: Share): boolean {
  return boxes.space === "nram" &&
    stride * bytesOf(boxes.dtype) % VECTOR_BYTES === 0;
}

/** The area of a box, rounded as the vector unit would round it. */
export function areaOf(
  { corners }: Candidate,
  geometry: Settings["geometry"],
): number {
  const side = (k: number): number =>
    roundTo(geometry, corners[k + 2] - corners[k]);
  return roundTo(geometry, side(0) * side(1));
}

/** A window on a share. In place, it is the share itself and never copies. */
export class Segment {
  /** The window's first box within the share, and its boxes. */
  start = 0;
  count = 0;
  /** The length of its vectors: `count` and the padding. */
  length = 0;
  readonly #scores: MluBuffer;
  readonly #stored: MluBuffer;
  readonly #stride: number;
  readonly #widened: MluBuffer | undefined;
  readonly #maximum: MluBuffer;

  constructor(
    private readonly tcp: Tcp,
    private readonly share: Share,
    private readonly settings: Settings,
    readonly capacity: number,
    private readonly inPlace: boolean,
  ) {
    const { scores, boxes } = share;
    this.#stride = inPlace ? share.stride : capacity;
    this.#scores = inPlace ? scores : tcp.nram("score", scores.dtype, capacity);
    this.#stored = inPlace ? boxes : tcp.nram("box", boxes.dtype, 4 * capacity);
    if (!inPlace) tcp.assign(this.#stored, 0);
    if (boxes.dtype !== settings.geometry) {
      this.#widened = tcp.nram(
        "converted_box",
        settings.geometry,
        4 * capacity,
      );
    }
    this.#maximum = tcp.nram("max_score", scores.dtype, 4);
  }

  /** Moves the window to `start` and loads its scores. Padding is removed. */
  loadScores(start: number): void {
    const { tcp, share } = this;
    const count = Math.min(this.capacity, share.count - start);
    const length = this.inPlace ? count : alignUp(count, PAD);
    Object.assign(this, { start, count, length });
    if (this.inPlace) return;
    if (count < length) {
      tcp.assign(this.#scores.slice(length - PAD, length), REMOVED);
    }
    tcp.memcpy(
      this.#scores.slice(0, count),
      share.scores.slice(start, start + count),
    );
  }

  loadBoxes(): void {
    if (this.inPlace) return;
    copyBoxes(
      this.tcp,
      this.#stored,
      this.capacity,
      this.share,
      this.start,
      this.count,
    );
  }

  storeScores(): void {
    if (this.inPlace) return;
    const { start, count } = this;
    this.tcp.memcpy(
      this.share.scores.slice(start, start + count),
      this.#scores.slice(0, count),
    );
  }

  /** The loaded x1, y1, x2 and y2 in the geometry's type. */
  convertBoxes(): MluBuffer[] {
    return [0, 1, 2, 3].map((k) => {
      const stored = this.#stored.slice(k * this.#stride).slice(0, this.length);
      const widened = this.#widened?.slice(k * this.capacity).slice(
        0,
        this.length,
      );
      if (widened) this.tcp.convert(widened, stored);
      return widened ?? stored;
    });
  }

  /** The greatest score, and the first position in the share that has it. */
  searchMaximum(): { score: number; position: number } {
    const { tcp } = this;
    tcp.amax(this.#maximum, this.#scores.slice(0, this.length));
    const score = tcp.load(this.#maximum, 0);
    const offset = tcp.load(this.#maximum.reinterpret("u32"), 1);
    return { score, position: this.start + offset };
  }

  /**
   * Removes `winner` and the boxes whose IoU is above the limit. It overwrites
   * `iou` and `spare`.
   */
  remove(winner: Candidate, iou: MluBuffer, spare: MluBuffer): void {
    const { tcp } = this;
    const scores = this.#scores.slice(0, this.length);
    tcp.greater(iou, iou, this.settings.iouLimit);
    let cap = iou;
    if (scores.dtype !== iou.dtype) {
      cap = spare.reinterpret(scores.dtype).slice(0, this.length);
      tcp.convert(cap, iou);
    }
    // 1 becomes −∞ and 0 becomes +∞. Multiplying scores by the mask would give NaN.
    tcp.subtract(cap, cap, 0.5);
    tcp.multiply(cap, cap, REMOVED);
    tcp.minimum(scores, scores, cap);
    // An empty box does not overlap itself.
    const own = winner.index - this.share.first - this.start;
    if (own >= 0 && own < this.count) tcp.store(scores, own, REMOVED);
  }
}

/**
 * Puts the IoU in `out`, given all the areas and the intersections.
 * Float adds the areas first, as the host does. In half that sum overflows from
 * two boxes of 181 × 181, so there the intersection is subtracted first.
 */
export function divideByUnion(
  tcp: Tcp,
  out: MluBuffer,
  areas: MluBuffer,
  winnerArea: MluBuffer | number,
  shared: MluBuffer,
): void {
  if (out.dtype === "f16") {
    tcp.subtract(out, areas, shared);
    tcp.add(out, out, winnerArea);
  } else {
    tcp.add(out, areas, winnerArea);
    tcp.subtract(out, out, shared);
  }
  tcp.divide(out, shared, out);
}
