/**
 * The kernel of the operator's specification. Each round searches the maximum
 * in one pass over the segments and filters by IoU in another, through four
 * reused temporaries. Unless MODE is 1, both passes load from the input's memory.
 */
import { roundTo } from "../../mlu/arithmetic.ts";
import { alignUp, bytesOf, type MluBuffer } from "../../mlu/buffer.ts";
import type { Tcp } from "../../mlu/tcp.ts";
import {
  type Candidate,
  copyBoxes,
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

const TEMPORARIES = ["inter_x1", "inter_y1", "inter_x2", "inter_y2"];

function filter(
  tcp: Tcp,
  segment: Segment,
  [x1, y1, x2, y2]: readonly MluBuffer[],
  temporaries: readonly MluBuffer[],
  winner: Candidate,
  geometry: Settings["geometry"],
): void {
  const [interX1, interY1, interX2, interY2] = temporaries.map((buffer) =>
    buffer.slice(0, segment.length)
  );
  const [left, top, right, bottom] = winner.corners;

  // The intersection's width, in inter_x1.
  tcp.assign(interY1, left);
  tcp.maximum(interX1, x1, interY1);
  tcp.assign(interY2, right);
  tcp.minimum(interX2, x2, interY2);
  tcp.subtract(interX1, interX2, interX1);
  tcp.relu(interX1, interX1);
  // Its height, in inter_y1, and then its area, in inter_x1.
  tcp.assign(interX2, top);
  tcp.maximum(interY1, y1, interX2);
  tcp.assign(interX2, bottom);
  tcp.minimum(interY2, y2, interX2);
  tcp.subtract(interY1, interY2, interY1);
  tcp.relu(interY1, interY1);
  tcp.multiply(interX1, interX1, interY1);
  // Each box's area, and then its IoU, in inter_x2.
  tcp.subtract(interY1, x2, x1);
  tcp.subtract(interY2, y2, y1);
  tcp.multiply(interX2, interY1, interY2);
  tcp.assign(interY1, areaOf(winner, geometry));
  divideByUnion(tcp, interX2, interX2, interY1, interX1);
  segment.remove(winner, interX2, interX1);
}

/** Sets up one core for its share. */
export function specifiedWorker(
  tcp: Tcp,
  share: Share,
  settings: Settings,
): Worker {
  const { geometry } = settings;
  const fit = (inPlace: boolean): number =>
    boxesThatFit(
      tcp,
      segmentBytesPerBox(share, geometry, inPlace) +
        TEMPORARIES.length * bytesOf(geometry),
    );
  const whole = alignUp(share.count, PAD);
  const inPlace = isComputable(share) && whole <= fit(true);
  const capacity = Math.min(whole, fit(inPlace));
  const segment = new Segment(tcp, share, settings, capacity, inPlace);
  const temporaries = TEMPORARIES.map((name) =>
    tcp.nram(name, geometry, capacity)
  );
  const maxBox = tcp.nram("max_box", share.boxes.dtype, 4);
  let planes: MluBuffer[] | undefined;

  function filterAll(winner: Candidate): void {
    for (let start = 0; start < share.count; start += capacity) {
      segment.loadScores(start);
      segment.loadBoxes();
      if (!inPlace || !planes) planes = segment.convertBoxes();
      filter(tcp, segment, planes, temporaries, winner, geometry);
      segment.storeScores();
    }
  }

  function search(): Candidate {
    let best = { score: NO_CANDIDATE.score, position: -1 };
    for (let start = 0; start < share.count; start += capacity) {
      segment.loadScores(start);
      const found = segment.searchMaximum();
      if (found.score > best.score) best = found;
    }
    if (best.position < 0) return NO_CANDIDATE;
    copyBoxes(tcp, maxBox, 1, share, best.position, 1);
    const corners = [0, 1, 2, 3].map((k) =>
      roundTo(geometry, tcp.load(maxBox, k))
    );
    return { score: best.score, index: share.first + best.position, corners };
  }

  return {
    mode: inPlace ? 1 : 0,
    segments: Math.ceil(share.count / capacity) || 0,
    step(winner) {
      if (winner) filterAll(winner);
      return search();
    },
  };
}
