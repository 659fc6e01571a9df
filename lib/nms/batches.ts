/** The layout that ONNX and Paddle share: one set of boxes, a score a class. */
import { badValue, isInputError } from "../core/errors.ts";
import { checkTensor, formatShape, type Tensor } from "../core/tensor.ts";
import {
  checkCorners,
  checkScores,
  flattenBoxes,
  flattenScores,
} from "./inputs.ts";

/** The checked candidates of one image. */
export interface Image {
  readonly corners: Float32Array;
  readonly scoresByClass: readonly Float32Array[];
}

/** Runs `check`, and adds `place` to the message if it refuses the input. */
export function within<T>(place: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (isInputError(error)) error.message = `${place}: ${error.message}`;
    throw error;
  }
}

/** Splits boxes `[batches, N, 4]` and scores `[batches, classes, N]`. */
export function splitBatches(boxes: Tensor, scores: Tensor): Image[] {
  const boxShape = checkTensor("boxes", boxes).shape;
  const scoreShape = checkTensor("scores", scores).shape;
  const [batches, classes, count] = scoreShape;
  if (scoreShape.length !== 3 || `${boxShape}` !== `${[batches, count, 4]}`) {
    throw badValue(
      `boxes has shape ${formatShape(boxShape)} and scores ` +
        `${formatShape(scoreShape)}, expected [batches, N, 4] and ` +
        "[batches, classes, N]",
    );
  }
  const allCorners = flattenBoxes(boxes);
  const allScores = flattenScores(scores);
  const part = (all: Float32Array, index: number, size: number): Float32Array =>
    all.subarray(index * size, (index + 1) * size);
  return Array.from({ length: batches }, (_, batch) => {
    const corners = part(allCorners, batch, 4 * count);
    within(`Batch ${batch}`, () => checkCorners(corners));
    const scoresByClass = Array.from({ length: classes }, (_, label) => {
      const row = part(allScores, batch * classes + label, count);
      within(`Batch ${batch}, class ${label}`, () => checkScores(row));
      return row;
    });
    return { corners, scoresByClass };
  });
}
