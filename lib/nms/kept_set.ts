/**
 * The boxes kept so far, indexed to answer "does one of them suppress this?".
 *
 * The IoU of two boxes is at most the IoU of their shadows on either axis. So
 * IoU > t needs widths within a factor t of each other, and centres closer than
 * (w₁ + w₂)/2 · (1 − t)/(1 + t); the same holds for heights. Boxes are therefore
 * filed by a level (their width and height, each to a power of 2 or 4) and by
 * the cell of their centre in a grid scaled to that level. A query visits a few
 * cells of a few levels, whatever the sizes, shapes and spread of the boxes.
 * All grids share one hash table; a collision only costs a comparison.
 */
import { bitsOf, fromBits, iou } from "./overlap.ts";

/** Up to this many kept boxes, comparing with all of them is quicker. */
const GRID_FROM = 48;
/** Far more than the relative error of a float32 IoU, which is about 10⁻⁶. */
const SLACK = 1e-4;
/** The side of a cell, in units of the furthest that a suppressor can be. */
const CELL_REACHES = 2;
const NONE = -1;

function hashCell(level: number, column: number, row: number): number {
  return Math.imul(level, 0x27d4eb2f) + Math.imul(column, 0x9e3779b1) +
      Math.imul(row, 0x85ebca6b) | 0;
}

function grown<A extends Int32Array | Float32Array>(old: A, next: A): A {
  next.set(old);
  return next;
}

/** See the top of this file. Memory is linear in the boxes kept. */
export class KeptSet {
  #size = 0;
  #corners = new Float32Array(4 * 256);
  #nextInCell = new Int32Array(256);
  #nextInLevel = new Int32Array(256);

  #firstInCell = new Int32Array(0);
  /** For each cell, the box that last suppressed one there: a likely culprit. */
  #suspect = new Int32Array(0);
  #hashShift = 0;

  /** By level, which is 256 × the width's step + the height's step. */
  readonly #firstInLevel = new Int32Array(1 << 16);
  readonly #levelSize = new Int32Array(1 << 16);
  readonly #usedLevels: number[] = [];
  /** By step: the longest side in it, and the cells to a unit of length. */
  readonly #longest = new Float64Array(256);
  readonly #cellsPerUnit = new Float64Array(256);
  #stepShift = 24;
  #minStep = 0;
  #maxStep = 0;
  #scaledFor = NaN;

  #limit = 0.5;
  /** A threshold safely below the limit, for pruning. */
  #loose = 0.5;
  #reach = 0.5;
  /** IoU > t is intersection > (area₁ + area₂) · t/(1 + t); these bracket it. */
  #surelyNot = 0.5;
  #surely = 0.5;

  /** Sets the rule: a box is suppressed at an IoU above `limit`. */
  configure(limit: number, extreme: boolean): void {
    const trusted = !extreme && limit >= SLACK;
    const loose = trusted ? limit * (1 - SLACK) : 0;
    const tight = limit * (1 + SLACK) + SLACK;
    this.#limit = limit;
    this.#loose = loose;
    this.#reach = (1 - loose) / (1 + loose) * (1 + SLACK);
    this.#surelyNot = trusted ? 4 * loose / (1 + loose) : -SLACK;
    this.#surely = extreme ? Infinity : 4 * tight / (1 + tight);
  }

  /** Forgets every box. */
  clear(): void {
    this.#size = 0;
    this.#clearLevels();
  }

  /** Keeps the box at `boxes[at]` unless a kept one suppresses it; says which. */
  offer(boxes: Float32Array, at: number): boolean {
    const x1 = boxes[at];
    const y1 = boxes[at + 1];
    const x2 = boxes[at + 2];
    const y2 = boxes[at + 3];
    // An empty or inverted box overlaps nothing.
    if (!(x2 > x1 && y2 > y1)) return true;
    if (this.#size < GRID_FROM) {
      if (this.#scan(boxes, at)) return false;
    } else {
      const slot = this.#slotOf(this.#levelOf(boxes, at), boxes, at);
      if (this.#suppresses(this.#suspect[slot], boxes, at)) return false;
      const culprit = this.#search(boxes, at);
      if (culprit !== NONE) {
        this.#suspect[slot] = culprit;
        return false;
      }
    }
    this.#add(boxes, at);
    return true;
  }

  /**
   * Estimates the overlap in doubles, with `abs` in place of the unpredictable
   * branches of `min` and `max`. Only a close call gets the float32 formula.
   */
  #suppresses(kept: number, boxes: Float32Array, at: number): boolean {
    const corners = this.#corners;
    const k = 4 * kept;
    const width = boxes[at + 2] - boxes[at];
    const height = boxes[at + 3] - boxes[at + 1];
    const keptWidth = corners[k + 2] - corners[k];
    const keptHeight = corners[k + 3] - corners[k + 1];
    const twiceWide = width + keptWidth - Math.abs(boxes[at] - corners[k]) -
      Math.abs(boxes[at + 2] - corners[k + 2]);
    const twiceHigh = height + keptHeight -
      Math.abs(boxes[at + 1] - corners[k + 1]) -
      Math.abs(boxes[at + 3] - corners[k + 3]);
    const shared = (twiceWide + Math.abs(twiceWide)) * 0.5 * twiceHigh;
    const areas = width * height + keptWidth * keptHeight;
    return shared > this.#surelyNot * areas &&
      (shared > this.#surely * areas ||
        iou(corners, k, boxes, at) > this.#limit);
  }

  #scan(boxes: Float32Array, at: number): boolean {
    for (let kept = 0; kept < this.#size; kept++) {
      if (this.#suppresses(kept, boxes, at)) return true;
    }
    return false;
  }

  /** The first suppressor along a chain of kept boxes. */
  #follow(
    first: number,
    next: Int32Array,
    boxes: Float32Array,
    at: number,
  ): number {
    let kept = first;
    while (kept !== NONE && !this.#suppresses(kept, boxes, at)) {
      kept = next[kept];
    }
    return kept;
  }

  #stepOf(side: number): number {
    return bitsOf(side) >> this.#stepShift;
  }

  #levelOf(boxes: Float32Array, at: number): number {
    return this.#stepOf(boxes[at + 2] - boxes[at]) << 8 |
      this.#stepOf(boxes[at + 3] - boxes[at + 1]);
  }

  #slotOf(level: number, boxes: Float32Array, at: number): number {
    const x = (boxes[at] + boxes[at + 2]) * 0.5;
    const y = (boxes[at + 1] + boxes[at + 3]) * 0.5;
    const column = Math.floor(x * this.#cellsPerUnit[level >> 8]);
    const row = Math.floor(y * this.#cellsPerUnit[level & 255]);
    return hashCell(level, column, row) >>> this.#hashShift;
  }

  #search(boxes: Float32Array, at: number): number {
    const width = boxes[at + 2] - boxes[at];
    const height = boxes[at + 3] - boxes[at + 1];
    const x = (boxes[at] + boxes[at + 2]) * 0.5;
    const y = (boxes[at + 1] + boxes[at + 3]) * 0.5;
    const loose = this.#loose;
    const halfReach = this.#reach * 0.5;
    const widest = width / loose;
    const tallest = height / loose;
    const firstX = Math.max(this.#minStep, this.#stepOf(width * loose));
    const lastX = Math.min(this.#maxStep, this.#stepOf(widest));
    const firstY = Math.max(this.#minStep, this.#stepOf(height * loose));
    const lastY = Math.min(this.#maxStep, this.#stepOf(tallest));
    const longest = this.#longest;
    const cellsPerUnit = this.#cellsPerUnit;

    for (let stepX = firstX; stepX <= lastX; stepX++) {
      const dx = (width + Math.min(longest[stepX], widest)) * halfReach;
      const left = Math.floor((x - dx) * cellsPerUnit[stepX]);
      const columns = Math.floor((x + dx) * cellsPerUnit[stepX]) - left + 1;
      for (let stepY = firstY; stepY <= lastY; stepY++) {
        const level = stepX << 8 | stepY;
        const members = this.#levelSize[level];
        if (members === 0) continue;
        const dy = (height + Math.min(longest[stepY], tallest)) * halfReach;
        const top = Math.floor((y - dy) * cellsPerUnit[stepY]);
        const rows = Math.floor((y + dy) * cellsPerUnit[stepY]) - top + 1;
        const culprit = columns * rows < members
          ? this.#searchCells(
            level,
            left | 0,
            top | 0,
            columns | 0,
            rows | 0,
            boxes,
            at,
          )
          : this.#follow(
            this.#firstInLevel[level],
            this.#nextInLevel,
            boxes,
            at,
          );
        if (culprit !== NONE) return culprit;
      }
    }
    return NONE;
  }

  #searchCells(
    level: number,
    left: number,
    top: number,
    columns: number,
    rows: number,
    boxes: Float32Array,
    at: number,
  ): number {
    for (let i = 0; i < columns; i++) {
      for (let j = 0; j < rows; j++) {
        const slot = hashCell(level, left + i, top + j) >>> this.#hashShift;
        const first = this.#firstInCell[slot];
        const culprit = this.#follow(first, this.#nextInCell, boxes, at);
        if (culprit !== NONE) return culprit;
      }
    }
    return NONE;
  }

  #add(boxes: Float32Array, at: number): void {
    const kept = this.#size++;
    if (kept === this.#nextInCell.length) {
      this.#corners = grown(this.#corners, new Float32Array(16 * kept));
      this.#nextInCell = grown(this.#nextInCell, new Int32Array(4 * kept));
      this.#nextInLevel = grown(this.#nextInLevel, new Int32Array(4 * kept));
    }
    for (let k = 0; k < 4; k++) this.#corners[4 * kept + k] = boxes[at + k];
    if (this.#size < GRID_FROM) return;
    if (this.#size === GRID_FROM) this.#rebuild(10);
    else if (this.#size >>> (30 - this.#hashShift) > 0) {
      this.#rebuild(34 - this.#hashShift);
    } else this.#file(kept);
  }

  #file(kept: number): void {
    const level = this.#levelOf(this.#corners, 4 * kept);
    const slot = this.#slotOf(level, this.#corners, 4 * kept);
    this.#nextInCell[kept] = this.#firstInCell[slot];
    this.#firstInCell[slot] = kept;
    this.#suspect[slot] = kept;
    if (this.#levelSize[level]++ === 0) {
      this.#usedLevels.push(level);
      this.#firstInLevel[level] = NONE;
      this.#minStep = Math.min(this.#minStep, level >> 8, level & 255);
      this.#maxStep = Math.max(this.#maxStep, level >> 8, level & 255);
    }
    this.#nextInLevel[kept] = this.#firstInLevel[level];
    this.#firstInLevel[level] = kept;
  }

  #clearLevels(): void {
    while (this.#usedLevels.length > 0) {
      this.#levelSize[this.#usedLevels.pop()!] = 0;
    }
    this.#minStep = 255;
    this.#maxStep = 0;
  }

  /** Files every box again, in a table of 2^`slotBits` slots. */
  #rebuild(slotBits: number): void {
    if (this.#scaledFor !== this.#loose) this.#scaleGrids();
    const slots = 1 << slotBits;
    if (this.#firstInCell.length < slots) {
      this.#firstInCell = new Int32Array(slots);
      this.#suspect = new Int32Array(slots);
    }
    this.#firstInCell.fill(NONE, 0, slots);
    this.#suspect.fill(0, 0, slots);
    this.#hashShift = 32 - slotBits;
    this.#clearLevels();
    for (let kept = 0; kept < this.#size; kept++) this.#file(kept);
  }

  /** A strict threshold keeps more boxes in a place, so it gets finer grids. */
  #scaleGrids(): void {
    this.#scaledFor = this.#loose;
    this.#stepShift = this.#loose > 0.6 ? 23 : 24;
    const infinite = this.#stepOf(Infinity);
    for (let step = 0; step <= infinite; step++) {
      const longest = step === infinite
        ? 2 ** 129
        : fromBits((step + 1) << this.#stepShift);
      this.#longest[step] = Math.min(longest, 2 ** 129);
      this.#cellsPerUnit[step] = 1 /
        (this.#longest[step] * this.#reach * CELL_REACHES);
    }
  }
}
