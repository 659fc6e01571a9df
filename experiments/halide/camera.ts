/**
 * From a sensor's Bayer mosaic to a photograph, in fixed point: hot pixels are
 * removed, colours interpolated along edges, then corrected and tone-mapped.
 * After Adams et al., "The Frankencamera" (2010).
 */
import {
  define,
  type Expr,
  expr,
  type Func,
  param,
  vars,
} from "../../lib/halide/mod.ts";
import type { Benchmark } from "./benchmark.ts";

/** Pixels of the mosaic on each side of the picture. */
const MARGIN = 8;

/** Sensor colours to sRGB, in 256ths; the last column is an offset. */
const MATRIX = [[448, -128, -64, -6400], [-72, 392, -64, -6400], [
  -16,
  -224,
  496,
  -6400,
]];

const [x, y] = vars("x", "y");

const mean = (a: Expr, b: Expr): Expr => expr`i16((i32(${a}) + ${b} + 1) / 2)`;

type Step = readonly [number, number];

/** The two neighbours that an interpolated sample lies between. */
function between(
  f: Func,
  [dx, dy]: Step,
  [fromX, fromY]: Step = [0, 0],
): [Expr, Expr] {
  const [u, v] = [x.add(fromX), y.add(fromY)];
  return [f(u, v), f(u.add(dx), v.add(dy))];
}

/** Of two estimates, the one whose samples differ less. */
function smoother(
  name: string,
  [a, b]: [Expr, Expr][],
  estimates: Expr[],
): Func {
  return define`
    ${name}(x, y) = absd(${a[0]}, ${a[1]}) < absd(${b[0]}, ${b[1]})
      ? ${estimates[0]} : ${estimates[1]}`;
}

function green(name: string, across: [Expr, Expr], down: [Expr, Expr]): Func {
  return smoother(name, [across, down], [mean(...across), mean(...down)]);
}

/** A colour between two of its samples, corrected by green's curvature there. */
function corrected(
  colour: Func,
  greenThere: Func,
  greenHere: Func,
  step: Step,
  from?: Step,
): Expr {
  const greens = mean(...between(greenThere, step, from));
  return mean(...between(colour, step, from)).add(greenHere(x, y).sub(greens));
}

/** A colour at the site of the opposite one, from the smoother diagonal. */
function diagonal(
  name: string,
  colour: Func,
  there: Func,
  here: Func,
  side: 1 | -1,
): Func {
  const lines: [Step, Step][] = [[[-side, side], [0, 0]], [[side, side], [
    -side,
    0,
  ]]];
  return smoother(
    name,
    lines.map(([step, from]) => between(colour, step, from)),
    lines.map(([step, from]) => corrected(colour, there, here, step, from)),
  );
}

/** One plane from its samples at the four sites of each 2×2 cell. */
function interleave(name: string, [gr, r, b, gb]: readonly Func[]): Func {
  const [even, odd] = [[gr, r], [b, gb]].map(([left, right], row) =>
    define`${`${name}Row${row}`}(x, y) = x % 2 == 0 ? ${left}(x / 2, y) : ${right}(x / 2, y)`
  );
  return define`${name}(x, y) = y % 2 == 0 ? ${even}(x, y / 2) : ${odd}(x, y / 2)`;
}

/** Cells are green and red above blue and green. */
function demosaic(mosaic: Func): Func[] {
  const [gr, r, b, gb] = ["gr", "r", "b", "gb"].map((name, site) =>
    define`${name}(x, y) = ${mosaic}(2 * x + ${site % 2}, 2 * y + ${site >> 1})`
  );
  const greenAtR = green("greenAtR", between(gr, [1, 0]), between(gb, [0, -1]));
  const greenAtB = green("greenAtB", between(gb, [-1, 0]), between(gr, [0, 1]));
  const red = (name: string, site: Func, step: Step) =>
    define`${name}(x, y) = ${corrected(r, greenAtR, site, step)}`;
  const blue = (name: string, site: Func, step: Step) =>
    define`${name}(x, y) = ${corrected(b, greenAtB, site, step)}`;
  return [
    interleave("red", [
      red("redAtGr", gr, [-1, 0]),
      r,
      diagonal("redAtB", r, greenAtR, greenAtB, 1),
      red("redAtGb", gb, [0, 1]),
    ]),
    interleave("green", [gr, greenAtR, greenAtB, gb]),
    interleave("blue", [
      blue("blueAtGr", gr, [0, -1]),
      diagonal("blueAtR", b, greenAtB, greenAtR, -1),
      b,
      blue("blueAtGb", gb, [1, 0]),
    ]),
  ];
}

export const camera: Benchmark = {
  name: "camera",
  maxError: 1 / 128,
  size: [2560, 1920],
  fuseMultiplyAdd: false,
  define(inputs, width, height) {
    const padded = [height, width].map((extent) => extent + 2 * MARGIN);
    const raw = inputs.picture("raw", "u16", padded, 1024);
    const gamma = param("gamma", "f32", { default: 2.2 });
    const contrast = param("contrast", "f32", { default: 0.5 });
    const denoised = define`
      sensor(x, y) = i16(${raw}(x + ${MARGIN}, y + ${MARGIN}))
      brightest = max(sensor(x - 2, y), sensor(x + 2, y), sensor(x, y - 2), sensor(x, y + 2))
      denoised(x, y) = clamp(sensor(x, y), 0, brightest)`;
    const [red, green, blue] = demosaic(denoised);
    const [r, g, b] = MATRIX.map(([fromRed, fromGreen, fromBlue, offset]) =>
      expr`i16((${fromRed} * i32(${red}(x, y)) + ${fromGreen} * i32(${green}(x, y))
        + ${fromBlue} * i32(${blue}(x, y)) + ${offset}) / 256)`
    );
    const output = define`
      corrected(x, y, c) = c == 0 ? ${r} : c == 1 ? ${g} : ${b}
      light = pow(f32(max(x, 1)) / 1023, 1 / ${gamma})
      toned = lerp(light, light * light * (3 - 2 * light), ${contrast})
      curve(x) = u8(clamp(toned * 255 + 0.5, 0, 255))
      camera(x, y, c) = curve(clamp(corrected(x, y, c), 0, 1023))`;
    return [output, [3, height, width]];
  },
};
