/** Benchmarks that work on image pyramids. */
import {
  type Callable,
  define,
  type Expr,
  expr,
  type Func,
  func,
  param,
  rdom,
  type Var,
  vars,
  withBorder,
} from "../../lib/halide/mod.ts";
import type { Benchmark } from "./benchmark.ts";

const [x, y] = vars("x", "y");

/** The variables of `f` after x and y. */
const restOf = (f: Callable): Var[] => vars("z", "c").slice(0, f.rank - 2);

/** Applies a filter along x, then along y; `tap` reads the input at a position. */
function separable(
  name: string,
  f: Callable,
  filter: (at: Expr, tap: (position: Expr) => Expr) => Expr,
): Func {
  const rest = restOf(f);
  const point = [x, y, ...rest];
  const rows = func(`${name}X`, point, filter(x, (u) => f(u, y, ...rest)));
  return func(name, point, filter(y, (v) => rows(x, v, ...rest)));
}

/** Halves the size with the filter 1 3 3 1. */
function downsample(name: string, f: Callable): Func {
  return separable(name, f, (at, tap) => {
    const [a, b, c, d] = [-1, 0, 1, 2].map((i) => tap(at.mul(2).add(i)));
    return expr`(${a} + 3 * (${b} + ${c}) + ${d}) * 0.125`;
  });
}

/** Doubles the size, bilinearly. */
function upsample(name: string, f: Callable): Func {
  return separable(name, f, (at, tap) => {
    const [before, after] = [-1, 1].map((i) => tap(at.add(i).div(2)));
    return expr`lerp(${after}, ${before}, f32(${at} % 2 * 2 + 1) * 0.25)`;
  });
}

function pyramid(
  base: Func,
  levels: number,
  next: (f: Func, level: number) => Func,
): Func[] {
  const all = [base];
  while (all.length < levels) all.push(next(all.at(-1)!, all.length));
  return all;
}

/** Repeats the edge of a pyramid's level, so that coarser ones stay small. */
function trimmed(f: Func, width: number, height: number, level: number): Func {
  const region = [width, height].map((n) =>
    [0, Math.ceil(n / 2 ** level)] as const
  );
  return withBorder(f, "repeatEdge", { region });
}

/** Fills the transparent parts of an RGBA picture from ten ever coarser levels. */
export const interpolate: Benchmark = {
  name: "interpolate",
  size: [1536, 2560],
  fuseMultiplyAdd: true,
  define(inputs, width, height) {
    const image = inputs.picture("image", "f32", [4, height, width], 1);
    const edge = withBorder(image, "repeatEdge", { name: "edge" });
    const base =
      define`down0(x, y, c) = (c < 3 ? ${edge}(x, y, c) : 1) * edge(x, y, 3)`;
    const down = pyramid(base, 10, (finer, level) => {
      const source = level === 4 ? trimmed(finer, width, height, 3) : finer;
      return separable(`down${level}`, source, (at, tap) => {
        const [a, b, c] = [-1, 0, 1].map((i) => tap(at.mul(2).add(i)));
        return expr`(${a} + 2 * ${b} + ${c}) * 0.25`;
      });
    });
    const filled = down.reduceRight((coarser, own, level) => {
      const up = separable(
        `up${level}`,
        coarser,
        (at, tap) => tap(at.div(2)).add(tap(at.add(1).div(2))).mul(0.5),
      );
      return define`
        ${`filled${level}`}(x, y, c) = ${own}(x, y, c) + (1 - ${own}(x, y, 3)) * ${up}(x, y, c)`;
    });
    const output =
      define`interpolate(x, y, c) = ${filled}(x, y, c) / ${filled}(x, y, 3)`;
    return [output, [3, height, width]];
  },
};

/**
 * Aubry et al., "Fast local Laplacian filters" (2014), with eight pyramid
 * levels and eight intensities.
 */
export const localLaplacian: Benchmark = {
  name: "local_laplacian",
  maxError: 0.01,
  size: [1536, 2560],
  fuseMultiplyAdd: false,
  define(inputs, width, height) {
    const shape = [3, height, width];
    const [levels, steps] = [8, 7];
    const image = inputs.picture("image", "u16", shape, 65536);
    const edge = withBorder(image, "repeatEdge", { name: "edge" });
    const alpha = param("alpha", "f32", { default: 1 / steps });
    const beta = param("beta", "f32", { default: 1 });
    const colour =
      define`colour(x, y, c) = f32(${edge}(x, y, c)) * (1.0 / 65535)`;
    const gray = define`
      gray(x, y) = 0.299 * ${colour}(x, y, 0) + 0.587 * colour(x, y, 1) + 0.114 * colour(x, y, 2)`;
    const remapped = define`
      d = f32(x) / 256
      boost(x) = ${alpha} * d * exp(-d * d / 2)
      intensity = f32(k) * ${1 / steps}
      index = clamp(i32(${gray}(x, y) * ${steps * 256}), 0, ${steps * 256})
      remapped(x, y, k) = ${beta} * (gray(x, y) - intensity) + intensity + boost(index - 256 * k)`;
    const [guide, gaussian] = [gray, remapped].map((base) =>
      pyramid(base, levels, (finer, j) => downsample(`${base.name}${j}`, finer))
    );
    const blended = gaussian.map((own, j) => {
      const detail = j === levels - 1 ? own : define`
        ${`laplacian${j}`}(x, y, k) =
          ${own}(x, y, k) - ${
        upsample(`smooth${j}`, gaussian[j + 1])
      }(x, y, k)`;
      return define`
        position = ${guide[j]}(x, y) * ${steps}
        below = clamp(i32(position), 0, ${steps - 1})
        ${`blended${j}`}(x, y) =
          lerp(${detail}(x, y, below), ${detail}(x, y, below + 1), position - f32(below))`;
    });
    const collapsed = blended.reduceRight((coarser, own, j) =>
      define`${`collapsed${j}`}(x, y) = ${
        upsample(`base${j}`, coarser)
      }(x, y) + ${own}(x, y)`
    );
    const output = define`
      toned(x, y, c) = ${collapsed}(x, y) * (${colour}(x, y, c) + 0.01) / (${gray}(x, y) + 0.01)
      local_laplacian(x, y, c) = u16(clamp(toned(x, y, c), 0, 1) * 65535)`;
    return [output, shape];
  },
};

const DISPARITIES = 32;

/** The disparity of each pixel, from matching costs smoothed by their confidence. */
function stereoDepth(
  left: Func,
  right: Func,
  width: number,
  height: number,
): Func {
  const d = rdom("d", [0, DISPARITIES]);
  const weighted = define`
    difference(x, y, z, c) = f32(min(
      absd(${left}(x, y, c), ${right}(x + 2 * z, y, c)),
      absd(left(x, y, c), right(x + 2 * z + 1, y, c))
    ))
    cost(x, y, z) =
      difference(x, y, z, 0) ** 2 + difference(x, y, z, 1) ** 2 + difference(x, y, z, 2) ** 2
    costSum(x, y) += cost(x, y, ${d})
    squareSum(x, y) += cost(x, y, d) ** 2
    confidence(x, y) =
      max(squareSum(x, y) / ${DISPARITIES} - (costSum(x, y) / ${DISPARITIES}) ** 2, 1)
    weighted(x, y, z, c) = c == 0 ? cost(x, y, z) * confidence(x, y) : confidence(x, y)`;
  const pushed = pyramid(
    weighted,
    8,
    (finer, level) =>
      trimmed(downsample(`push${level}`, finer), width, height, level),
  );
  const pulled = pushed.reduceRight((coarser, own, level) =>
    define`
      ${`pull${level}`}(x, y, z, c) =
        lerp(${
      upsample(`spread${level}`, coarser)
    }(x, y, z, c), ${own}(x, y, z, c), 0.5)`
  );
  // The disparity rides in the low bits of the cost, so one minimum finds both.
  return define`
    filtered(x, y, z) = ${pulled}(x, y, z, 0) / ${pulled}(x, y, z, 1)
    ranked = i32(clamp(filtered(x, y, ${d}), 0, 200000) * 64) * ${DISPARITIES} + ${d}
    depth(x, y) = minimum(ranked) % ${DISPARITIES}`;
}

/**
 * Shallow depth of field from a stereo pair: each pixel averages 32 scattered
 * samples of the aperture, and nearer surfaces hide farther ones. After Barron
 * et al., "Fast bilateral-space stereo for synthetic defocus" (2015).
 */
export const lensBlur: Benchmark = {
  name: "lens_blur",
  size: [992, 1024],
  maxError: 1,
  fuseMultiplyAdd: false,
  define(inputs, width, height) {
    const shape = [3, height, width];
    const [left, right] = ["left", "right"].map((name, i) =>
      withBorder(
        inputs.picture(`${name}Image`, "u8", shape, 256, -14 * i),
        "repeatEdge",
        { name },
      )
    );
    const depth = stereoDepth(left, right, width, height);
    const [focus, scale] = [13, 0.5];
    const reach = Math.floor((DISPARITIES - focus) * scale);
    const r = rdom("r", [-reach, 2 * reach + 1]);
    const s = rdom("s", [0, 32]);
    const output = define`
      radius(x, y) = f32(absd(${depth}(x, y), ${focus})) * ${scale}
      widestY(x, y) = maximum(radius(x, y + ${r}))
      widest(x, y) = maximum(widestY(x + r, y))
      seed = (u32(x) * 73856093 ^ u32(y) * 19349663 ^ u32(k) * 83492791) * 747796405
      unit = f32(i32((seed ^ seed >> 15) * 277803737 >> 16)) * (1.0 / 32768) - 1
      offset(x, y, k) = clamp(i32(unit * widest(x, y)), ${-reach}, ${reach})
      u = offset(x, y, 2 * k)
      v = offset(x, y, 2 * k + 1)
      distance = f32(u * u + v * v)
      inOwnDisc = distance < radius(x, y) ** 2
      isNearer = depth(x + u, y + v) < depth(x, y)
      reachesHere = distance < radius(x + u, y + v) ** 2
      weight(x, y, k) = (inOwnDisc || isNearer) && reachesHere ? 1.0 : 0
      withAlpha(x, y, c) = c < 3 ? f32(${left}(x, y, c)) : 255
      total(x, y, c) = withAlpha(x, y, c)
      total(x, y, c) += weight(x, y, ${s})
        * withAlpha(x + offset(x, y, 2 * s), y + offset(x, y, 2 * s + 1), c)
      lens_blur(x, y, c) = total(x, y, c) / total(x, y, 3)`;
    return [output, shape];
  },
};
