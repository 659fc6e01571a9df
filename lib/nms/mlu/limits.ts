/** The values that NMS on the MLU refuses. */
import { badValue } from "../../core/errors.ts";
import { roundTo } from "../../mlu/arithmetic.ts";
import type { Candidates } from "../inputs.ts";

const LARGEST_HALF = 65504;

/** Refuses the first box that the storage or the geometry's type cannot hold. */
export function checkStorable(
  { corners, scores }: Candidates,
  dtype: "f16" | "f32",
  geometry: "f16" | "f32",
): void {
  const extent = [Infinity, Infinity, -Infinity, -Infinity];
  for (let box = 0; box < scores.length; box++) {
    if (!Number.isFinite(scores[box])) {
      throw badValue(
        `Box ${box}: the score is ${scores[box]}; the MLU needs finite scores`,
      );
    }
    for (let k = -1; k < 4 && dtype === "f16"; k++) {
      const value = k < 0 ? scores[box] : corners[4 * box + k];
      const half = roundTo("f16", value);
      if (!Number.isFinite(half)) {
        throw badValue(
          `Box ${box}: ${
            k < 0 ? "the score" : "a coordinate"
          } is ${value}, which half ` +
            `cannot hold (at most ${LARGEST_HALF}); scale the values or use dtype f32`,
        );
      }
      if (k < 0) continue;
      extent[k & 1] = Math.min(extent[k & 1], half);
      extent[k | 2] = Math.max(extent[k | 2], half);
    }
    // No side or union of two boxes is larger than the rectangle around all.
    const width = extent[2] - extent[0];
    const height = extent[3] - extent[1];
    if (
      geometry === "f16" &&
      Math.max(width * height, width, height) > LARGEST_HALF
    ) {
      throw badValue(
        `Box ${box} widens the scene to ${width} × ${height}, an area which half cannot ` +
          "hold; scale the coordinates into [0, 255] or use geometry f32",
      );
    }
  }
}
