/**
 * A faster kernel. A core loads its boxes once, converts them once and keeps
 * them in NRAM with their areas, so a round moves nothing but the winner. The
 * winner's corners are scalar operands, and the search follows the filter in
 * the same pass. Boxes past NRAM stream through two segments, one loading while
 * the other computes.
 */
import { alignUp, bytesOf, type MluBuffer } from "../../mlu/buffer.ts";
import type { Tcp } from "../../mlu/tcp.ts";
import {
  type Candidate,
  NO_CANDIDATE,
  PAD,
  type Settings,
  type Share,
  type Worker,
} from "./problem.ts";
import {
  areaOf,
  boxesThatFit,
  divideByUnion,
  isComputable,
  Segment,
  segmentBytesPerBox,
} from "./segment.ts";

const SCRATCH = ["area", "width", "height", "edge"];

/** A loaded segment's vectors, all of its length. */
interface Vectors {
  readonly planes: readonly MluBuffer[];
  readonly scratch: readonly MluBuffer[];
}

function prepare(
  tcp: Tcp,
  segment: Segment,
  buffers: readonly MluBuffer[],
): Vectors {
  const planes = segment.convertBoxes();
  const scratch = buffers.map((buffer) => buffer.slice(0, segment.length));
  const [area, width, height] = scratch;
  tcp.subtract(width, planes[2], planes[0]);
  tcp.subtract(height, planes[3], planes[1]);
  tcp.multiply(area, width, height);
  return { planes, scratch };
}

function filter(
  tcp: Tcp,
  segment: Segment,
  { planes, scratch: [area, width, height, edge] }: Vectors,
  winner: Candidate,
  geometry: Settings["geometry"],
): void {
  [width, height].forEach((side, k) => {
    tcp.minimum(side, planes[k + 2], winner.corners[k + 2]);
    tcp.maximum(edge, planes[k], winner.corners[k]);
    tcp.subtract(side, side, edge);
    tcp.relu(side, side);
  });
  tcp.multiply(width, width, height);
  divideByUnion(tcp, height, area, areaOf(winner, geometry), width);
  segment.remove(winner, height, edge);
}

/** Sets up one core for its share. */
export function residentWorker(
  tcp: Tcp,
  share: Share,
  settings: Settings,
): Worker {
  const { geometry } = settings;
  const fit = (windows: number, inPlace: boolean): number =>
    boxesThatFit(
      tcp,
      windows * segmentBytesPerBox(share, geometry, inPlace) +
        SCRATCH.length * bytesOf(geometry),
    );
  const whole = alignUp(share.count, PAD);
  const inPlace = isComputable(share) && whole <= fit(1, true);
  const stays = inPlace || whole <= fit(1, false);
  const capacity = stays ? whole : fit(2, false);
  const segments = Math.ceil(share.count / capacity) || 0;
  const windows = Array.from(
    { length: stays ? 1 : 2 },
    () => new Segment(tcp, share, settings, capacity, inPlace),
  );
  const scratch = SCRATCH.map((name) => tcp.nram(name, geometry, capacity));
  let resident: Vectors | undefined;

  function load(number: number): void {
    if (number >= segments || resident) return;
    windows[number % 2].loadScores(number * capacity);
    windows[number % 2].loadBoxes();
  }

  function step(winner: Candidate | undefined): Candidate {
    let best = NO_CANDIDATE;
    load(0);
    for (let number = 0; number < segments; number++) {
      load(number + 1);
      const segment = windows[number % 2];
      const vectors = resident ?? prepare(tcp, segment, scratch);
      if (stays) resident = vectors;
      if (winner) filter(tcp, segment, vectors, winner, geometry);
      if (winner && !stays) segment.storeScores();
      const { score, position } = segment.searchMaximum();
      if (score <= best.score) continue;
      const corners = vectors.planes.map((plane) =>
        tcp.load(plane, position - segment.start)
      );
      best = { score, index: share.first + position, corners };
    }
    return best;
  }

  return { mode: inPlace ? 1 : 0, segments, step };
}
