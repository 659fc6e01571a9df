/** Greedy suppression, which every hard NMS on the host comes down to. */
import type { Candidates, ClassIds } from "./inputs.ts";
import { KeptSet } from "./kept_set.ts";
import { Ranking } from "./ranking.ts";

/** What to keep. */
export interface Rule {
  /** A kept box suppresses those whose float32 IoU with it is above this. */
  readonly iouLimit: number;
  /** Only scores above this take part; all do when it is absent. */
  readonly scoreThreshold: number | undefined;
  readonly maxOutput: number;
}

/** Allocating costs more than suppressing a small input, so scratch is kept. */
const REUSE_UP_TO = 1 << 17;
let reusable: { ranking: Ranking; kept: KeptSet } | undefined;

function scratchFor(boxes: number): { ranking: Ranking; kept: KeptSet } {
  if (boxes > REUSE_UP_TO) {
    return { ranking: new Ranking(boxes), kept: new KeptSet() };
  }
  reusable ??= { ranking: new Ranking(1024), kept: new KeptSet() };
  if (reusable.ranking.capacity < boxes) {
    reusable.ranking = new Ranking(Math.min(2 * boxes, REUSE_UP_TO));
  }
  return reusable;
}

/** Indices by falling score, the lower on a tie, of scores above `threshold`. */
export function rankByScore(
  scores: Float32Array,
  threshold: number | undefined,
): Int32Array {
  const { ranking } = scratchFor(scores.length);
  const count = ranking.sort(scores, threshold);
  return ranking.order.slice(0, count);
}

/** Moves the survivors among `order[0 … count)` to its front and counts them. */
function sweep(
  corners: Float32Array,
  order: Int32Array,
  count: number,
  kept: KeptSet,
  maxOutput: number,
): number {
  kept.clear();
  let survivors = 0;
  for (let rank = 0; rank < count && survivors < maxOutput; rank++) {
    const box = order[rank];
    if (kept.offer(corners, 4 * box)) order[survivors++] = box;
  }
  return survivors;
}

/** As {@link sweep}, a class at a time, so that classes never meet. */
function sweepClasses(
  corners: Float32Array,
  order: Int32Array,
  count: number,
  kept: KeptSet,
  maxOutput: number,
  { ids, count: classes }: ClassIds,
): number {
  // One list of ranks a class, threaded through `next`; 0 ends a list.
  const links = new Int32Array(count + classes);
  for (let rank = count - 1; rank >= 0; rank--) {
    const head = count + ids[order[rank]];
    links[rank] = links[head];
    links[head] = rank + 1;
  }
  for (let head = count; head < links.length; head++) {
    kept.clear();
    let room = maxOutput;
    for (let rank = links[head] - 1; rank >= 0; rank = links[rank] - 1) {
      if (room > 0 && kept.offer(corners, 4 * order[rank])) room--;
      else order[rank] = -1;
    }
  }
  let survivors = 0;
  for (let rank = 0; rank < count && survivors < maxOutput; rank++) {
    if (order[rank] >= 0) order[survivors++] = order[rank];
  }
  return survivors;
}

/** The indices of the boxes that survive, best first. */
export function suppress(
  { corners, scores, extreme }: Candidates,
  { iouLimit, scoreThreshold, maxOutput }: Rule,
  classes?: ClassIds,
): Uint32Array {
  const { ranking, kept } = scratchFor(scores.length);
  const count = ranking.sort(scores, scoreThreshold);
  const { order } = ranking;
  kept.configure(iouLimit, extreme);
  const survivors = classes
    ? sweepClasses(corners, order, count, kept, maxOutput, classes)
    : sweep(corners, order, count, kept, maxOutput);
  const keep = new Uint32Array(survivors);
  for (let i = 0; i < survivors; i++) keep[i] = order[i];
  return keep;
}
