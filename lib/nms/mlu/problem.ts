/** One class's suppression on the device, and its split over the cores. */
import { alignUp, type MluBuffer } from "../../mlu/buffer.ts";
import type { Tcp } from "../../mlu/tcp.ts";

/** Boxes are padded to this, which fills whole vectors in half and in float. */
export const PAD = 64;

/**
 * The score of a removed box. The specification uses 0, which would lose the
 * boxes that score 0 or less.
 */
export const REMOVED = -Infinity;

/** Scores, and boxes as the planes x1, y1, x2, y2, in any memory. */
export interface Planes {
  readonly scores: MluBuffer;
  readonly boxes: MluBuffer;
  /** Elements from one plane to the next. */
  readonly stride: number;
  readonly count: number;
}

/** The GDRAM buffers of one class. */
export interface Problem extends Planes {
  /** A copy of the scores that the kernel may change. */
  readonly scratch: MluBuffer;
  /** `count` and the padding that follows it in each plane. */
  readonly span: number;
  readonly maxOutput: number;
  /** `maxOutput` rows of score, x1, y1, x2, y2. */
  readonly output: MluBuffer;
  /** The number kept, then their indices. */
  readonly kept: MluBuffer<"u32">;
}

/** What is the same for every class. */
export interface Settings {
  readonly memory: "gdram" | "sram" | "nram";
  readonly geometry: "f16" | "f32";
  /** The cores that share a class's boxes. */
  readonly cores: number;
  /** A value of the geometry's type; an IoU above it suppresses. */
  readonly iouLimit: number;
  readonly scoreThreshold: number;
}

/** One core's boxes, with scores that it may change. */
export interface Share extends Planes {
  /** The index of its first box. */
  readonly first: number;
}

/** A box in scalar registers. */
export interface Candidate {
  readonly score: number;
  readonly index: number;
  readonly corners: readonly number[];
}

/** What a core offers when all its boxes are removed. */
export const NO_CANDIDATE: Candidate = {
  score: REMOVED,
  index: 0,
  corners: [0, 0, 0, 0],
};

/** How a kernel goes through one core's boxes. */
export interface Worker {
  /** The specification's MODE: 1 if the input is computed on where it lies. */
  readonly mode: 0 | 1;
  readonly segments: number;
  /** Removes `winner` and the boxes that it suppresses; returns the best left. */
  step(winner: Candidate | undefined): Candidate;
}

/** Shares differ by at most one box, and lower cores have the lower indices. */
export function splitEvenly(
  boxes: number,
  cores: number,
  rank: number,
): { first: number; count: number } {
  const firstOf = (core: number): number =>
    Math.min(
      boxes,
      core * Math.floor(boxes / cores) + Math.min(core, boxes % cores),
    );
  const first = firstOf(rank);
  return { first, count: firstOf(rank + 1) - first };
}

/** Copies `count` boxes of each plane in one transfer. */
export function copyBoxes(
  tcp: Tcp,
  to: MluBuffer,
  toStride: number,
  from: Planes,
  start: number,
  count: number,
): void {
  const rows = { rows: 4, length: count, toStride, fromStride: from.stride };
  tcp.memcpy(to, from.boxes.slice(start), rows);
}

/** Puts a core's share in the memory where the kernel is to find its input. */
export function stageShare(
  tcp: Tcp,
  problem: Problem,
  { memory, cores }: Settings,
  rank: number,
): Share {
  const { first, count } = splitEvenly(problem.count, cores, rank);
  const given = problem.scores.slice(first, first + count);
  if (memory === "gdram") {
    const scores = problem.scratch.slice(first, first + count);
    tcp.memcpy(scores, given);
    const boxes = problem.boxes.slice(first);
    return { scores, boxes, stride: problem.stride, count, first };
  }
  const stride = memory === "nram" ? problem.span : alignUp(count, PAD);
  const suffix = memory === "sram" ? ` of core ${tcp.coreId}` : "";
  const scores = tcp[memory](`input_score${suffix}`, given.dtype, count);
  const boxes = tcp[memory](
    `input_box${suffix}`,
    problem.boxes.dtype,
    4 * stride,
  );
  tcp.memcpy(scores, given);
  copyBoxes(tcp, boxes, stride, problem, first, count);
  return { scores, boxes, stride, count, first };
}
