/** The operators that end Paddle's SSD and YOLO detectors. */
import { badValue } from "../../core/errors.ts";
import { formatShape } from "../../core/tensor.ts";
import * as ir from "../../ir/mod.ts";
import { sigmoid } from "../operators/activations.ts";
import { checkRank } from "../operators/axes.ts";
import { cast, checkFloats } from "../operators/pointwise.ts";
import { expand, flatten } from "../operators/rearrange.ts";
import { detections, suppress } from "../operators/suppression.ts";
import { at, compute, numbers } from "../operators/value.ts";
import {
  type Call,
  type Importer,
  type Importers,
  unsupported,
} from "./call.ts";

/** For corner `k` of x1, y1, x2, y2: its axis (0 for x), and whether it is the far one. */
function cornerParts(k: ir.Expr): { axis: ir.Expr; isFar: ir.Expr } {
  return { axis: ir.mod(k, 2), isFar: ir.ge(k, 2) };
}

const edge = (centre: ir.Expr, side: ir.Expr, isFar: ir.Expr): ir.Expr =>
  ir.add(
    centre,
    ir.mul(side, ir.select(isFar, ir.constant(side.type, 0.5), -0.5)),
  );

/** The width and height of each prior box of a cell, in pixels. */
function priorSides(call: Call): number[][] {
  const ratios = [1];
  for (const ratio of call.numbers("aspect_ratios")) {
    if (ratios.some((known) => Math.abs(known - ratio) < 1e-6)) continue;
    ratios.push(ratio, ...call.flag("flip", true) ? [1 / ratio] : []);
  }
  const maxSizes = call.list("max_sizes") ?? [];
  return call.numbers("min_sizes").flatMap((size, i) => {
    const sides = ratios.map((
      ratio,
    ) => [size * Math.sqrt(ratio), size / Math.sqrt(ratio)]);
    if (maxSizes.length === 0) return sides;
    const large = Math.sqrt(size * maxSizes[i]);
    const place = call.flag("min_max_aspect_ratios_order") ? 1 : sides.length;
    return sides.toSpliced(place, 0, [large, large]);
  });
}

const priorBox: Importer = (call) => {
  const [cells, pixels] = ["Input", "Image"].map((slot) => {
    checkRank(call.input(slot), 4, 4);
    return call.shape(slot).slice(2).reverse();
  });
  const given = [call.number("step_w", 0), call.number("step_h", 0)];
  const steps = numbers(
    "f32",
    given.includes(0) ? pixels.map((n, a) => n / cells[a]) : given,
  );
  const list = priorSides(call);
  const sides = numbers("f32", list.flat(), [list.length, 2]);
  const shape = [cells[1], cells[0], list.length, 4];
  const boxes = compute("f32", shape, ([row, column, prior, k]) => {
    const { axis, isFar } = cornerParts(k);
    const cell = ir.cast("f32", ir.select(ir.eq(axis, 0), column, row));
    const centre = ir.mul(
      ir.add(cell, call.number("offset", 0.5)),
      at(steps, [axis]),
    );
    const corner = ir.div(
      edge(centre, at(sides, [prior, axis]), isFar),
      at(numbers("f32", pixels), [axis]),
    );
    return call.flag("clip", true) ? ir.clamp(corner, 0, 1) : corner;
  });
  const variances = expand(
    numbers("f32", call.numbers("variances"), [4]),
    shape,
  );
  return new Map([["Boxes", boxes], ["Variances", variances]]);
};

const boxCoder: Importer = (call) => {
  call.choice("code_type", "encode_center_size", { decode_center_size: true });
  const [priors, offsets] = [call.input("PriorBox"), call.input("TargetBox")];
  const priorAxis = call.number("axis", 0) === 0 ? 1 : 0;
  const listed = call.list("variance") ?? [];
  const variances = call.optional("PriorBoxVar") ??
    expand(
      numbers(priors.dtype, listed.length > 0 ? listed : [1]),
      priors.shape,
    );
  checkFloats(priors, offsets, variances);
  const expected = `${offsets.shape[priorAxis]},4`;
  if (
    offsets.shape.slice(2).join() !== "4" ||
    [priors, variances].some((v) => v.shape.join() !== expected)
  ) {
    throw badValue(
      `offsets ${formatShape(offsets.shape)} do not suit priors ${
        formatShape(priors.shape)
      }`,
    );
  }
  const pixel = call.flag("box_normalized", true) ? 0 : 1;
  const boxes = compute(offsets.dtype, offsets.shape, (i) => {
    const { axis, isFar } = cornerParts(i[2]);
    const [near, far] = [axis, ir.add(axis, 2)].map((k) =>
      at(priors, [i[priorAxis], k])
    );
    const [shift, growth] = [axis, ir.add(axis, 2)].map((k) =>
      ir.mul(at(variances, [i[priorAxis], k]), at(offsets, i.with(2, k)))
    );
    const side = ir.add(ir.sub(far, near), pixel);
    const centre = ir.add(near, ir.mul(ir.add(shift, 0.5), side));
    const corner = edge(centre, ir.mul(ir.exp(growth), side), isFar);
    return ir.select(isFar, ir.sub(corner, pixel), corner);
  });
  return new Map([["OutputBox", boxes]]);
};

const yoloBox: Importer = (call) => {
  if (call.flag("iou_aware")) throw unsupported("iou_aware");
  const x = call.input("X");
  checkFloats(x);
  checkRank(x, 4, 4);
  const [images, channels, rows, columns] = x.shape;
  const [list, classes] = [call.numbers("anchors"), call.number("class_num")];
  const anchors = numbers(x.dtype, list, [list.length >> 1, 2]);
  // Each row is an image's height and width.
  const sizes = cast(call.input("ImgSize"), x.dtype);
  if (
    channels !== anchors.shape[0] * (5 + classes) ||
    sizes.shape.join() !== `${images},2`
  ) {
    throw badValue(
      `a map ${formatShape(x.shape)} and sizes ${
        formatShape(sizes.shape)
      } do not ` +
        `suit ${anchors.shape[0]} anchors of ${classes} classes`,
    );
  }
  const field = (
    [n, anchor, row, column]: readonly ir.Expr[],
    k: ir.Operand,
  ): ir.Expr => at(x, [n, ir.add(ir.mul(anchor, 5 + classes), k), row, column]);
  const ifConfident = (i: readonly ir.Expr[], e: ir.Expr): ir.Expr =>
    ir.select(ir.lt(sigmoid(field(i, 4)), call.number("conf_thresh")), 0, e);
  const grid = [images, anchors.shape[0], rows, columns];
  const boxes = compute(x.dtype, [...grid, 4], (i) => {
    const { axis, isFar } = cornerParts(i[4]);
    const pixels = at(sizes, [i[0], ir.sub(1, axis)]);
    const ofAxis = (a: ir.Operand, b: ir.Operand): ir.Expr =>
      ir.cast(pixels.type, ir.select(ir.eq(axis, 0), a, b));
    const within = ir.mul(
      ir.sub(sigmoid(field(i, axis)), 0.5),
      call.number("scale_x_y", 1),
    );
    const centre = ir.add(ofAxis(i[3], i[2]), ir.add(within, 0.5));
    const side = ir.mul(
      ir.exp(field(i, ir.add(axis, 2))),
      at(anchors, [i[1], axis]),
    );
    const inCells = edge(
      centre,
      ir.div(side, call.number("downsample_ratio", 32)),
      isFar,
    );
    const corner = ir.div(ir.mul(inCells, pixels), ofAxis(columns, rows));
    const clipped = ir.select(
      isFar,
      ir.min(corner, ir.sub(pixels, 1)),
      ir.max(corner, 0),
    );
    return ifConfident(i, call.flag("clip_bbox", true) ? clipped : corner);
  });
  const scores = compute(
    x.dtype,
    [...grid, classes],
    (i) =>
      ifConfident(
        i,
        ir.mul(sigmoid(field(i, 4)), sigmoid(field(i, ir.add(i[4], 5)))),
      ),
  );
  return new Map([["Boxes", flatten(boxes, 1, 4)], [
    "Scores",
    flatten(scores, 1, 4),
  ]]);
};

const multiclassNms: Importer = (call) => {
  if (call.optional("RoisNum")) throw unsupported("RoisNum");
  const [boxes, scores] = [call.input("BBoxes"), call.input("Scores")];
  const selection = suppress(boxes, scores, {
    convention: "paddle",
    scoreThreshold: call.number("score_threshold"),
    nmsTopK: call.number("nms_top_k"),
    keepTopK: call.number("keep_top_k"),
    nmsThreshold: call.number("nms_threshold", 0.3),
    normalized: call.flag("normalized", true),
    nmsEta: call.number("nms_eta", 1),
    backgroundLabel: call.number("background_label", 0),
  });
  const { table, indices } = detections(boxes, scores, selection);
  return new Map([["Out", table], ["Index", indices], [
    "NmsRoisNum",
    selection.counts,
  ]]);
};

export const PADDLE_DETECTION: Importers = {
  box_coder: boxCoder,
  multiclass_nms: multiclassNms,
  multiclass_nms2: multiclassNms,
  multiclass_nms3: multiclassNms,
  prior_box: priorBox,
  yolo_box: yoloBox,
};
