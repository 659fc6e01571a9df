/** Greedy NMS written the slow and plain way, for the fast ones to match. */
const f = Math.fround;

export const rowsOf = (flat: ArrayLike<number>) =>
  Array.from(
    { length: flat.length / 4 },
    (_, i) => [0, 1, 2, 3].map((k) => flat[4 * i + k]),
  );

function overlap(a: number[], b: number[]) {
  const side = (k: number) =>
    Math.max(0, f(Math.min(a[k + 2], b[k + 2]) - Math.max(a[k], b[k])));
  const area = (c: number[]) => f(f(c[2] - c[0]) * f(c[3] - c[1]));
  const shared = f(side(0) * side(1));
  return f(shared / f(f(area(a) + area(b)) - shared));
}

export function plainNms(
  rows: number[][],
  givenScores: ArrayLike<number>,
  options: {
    iouThreshold?: number;
    scoreThreshold?: number;
    maxOutput?: number;
    suppressEqual?: boolean;
  } = {},
  classes?: ArrayLike<unknown>,
) {
  const { iouThreshold = 0.5, scoreThreshold, maxOutput } = options;
  const boxes = rows.map((row) => row.map(f));
  const scores = Array.from(givenScores, f);
  const suppresses = (iou: number) =>
    options.suppressEqual
      ? iou > 0 && iou >= f(iouThreshold)
      : iou > iouThreshold;
  const order = [...scores.keys()]
    .filter((i) =>
      scoreThreshold === undefined || scores[i] > f(scoreThreshold)
    )
    .sort((i, j) => scores[j] - scores[i] || i - j);
  const keep: number[] = [];
  for (const i of order) {
    const beaten = keep.some((k) =>
      classes?.[k] === classes?.[i] && suppresses(overlap(boxes[k], boxes[i]))
    );
    if (!beaten) keep.push(i);
  }
  return keep.slice(0, maxOutput);
}
