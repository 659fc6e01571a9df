/** Benchmarks that scatter into bins and look values up in them. */
import {
  define,
  type Expr,
  expr,
  func,
  rdom,
  vars,
  withBorder,
} from "../../lib/halide/mod.ts";
import type { Benchmark } from "./benchmark.ts";

/**
 * Chen, Paris and Durand, "Real-time edge-aware image processing with the
 * bilateral grid" (2007), with cells of 8×8 pixels and a tenth of the range.
 */
export const bilateral: Benchmark = {
  name: "bilateral",
  size: [1536, 2560],
  fuseMultiplyAdd: true,
  define(inputs, width, height) {
    const shape = [height, width];
    const image = inputs.picture("image", "f32", shape, 1);
    const edge = withBorder(image, "repeatEdge", { name: "edge" });
    const r = rdom("r", [-4, 8], [-4, 8]);
    const grid = define`
      value = clamp(${edge}(8 * x + ${r}.x, 8 * y + r.y), 0, 1)
      grid(x, y, z, c) = 0.0
      grid(x, y, i32(value * 10 + 0.5), c) += c == 0 ? value : 1`;
    const point = vars("x", "y", "z", "c");
    const blurred = [2, 0, 1].reduce((f, axis) => {
      const [a, b, c, d, e] = [-2, -1, 0, 1, 2].map((i) =>
        f(...point.map((v, d) => d === axis ? v.add(i) : v))
      );
      const sum = expr`${a} + 4 * ${b} + 6 * ${c} + 4 * ${d} + ${e}`;
      return func(`blur${"XYZ"[axis]}`, point, sum);
    }, grid);
    const z = expr`clamp(${image}(x, y), 0, 1) * 10`;
    const slice = (dz: number): Expr =>
      expr`lerp(
        lerp(${blurred}(x / 8, y / 8, i32(${z}) + ${dz}, c),
          blurY(x / 8 + 1, y / 8, i32(${z}) + ${dz}, c), f32(x % 8) / 8),
        lerp(blurY(x / 8, y / 8 + 1, i32(${z}) + ${dz}, c),
          blurY(x / 8 + 1, y / 8 + 1, i32(${z}) + ${dz}, c), f32(x % 8) / 8),
        f32(y % 8) / 8
      )`;
    const output = define`
      sliced(x, y, c) = lerp(${slice(0)}, ${slice(1)}, ${z} - f32(i32(${z})))
      bilateral(x, y) = sliced(x, y, 0) / sliced(x, y, 1)`;
    return [output, shape];
  },
};

/** Histogram equalisation of the luminance, keeping the chrominance. */
export const histEq: Benchmark = {
  name: "hist_eq",
  maxError: 0.05,
  size: [1536, 2560],
  fuseMultiplyAdd: false,
  define(inputs, width, height) {
    const shape = [3, height, width];
    const image = inputs.picture("image", "u8", shape, 256);
    const column = rdom("column", [0, width]);
    const row = rdom("row", [0, height]);
    const bin = rdom("bin", [1, 255]);
    const output = define`
      luma(x, y) = 0.299 * ${image}(x, y, 0) + 0.587 * image(x, y, 1) + 0.114 * image(x, y, 2)
      cr(x, y) = (image(x, y, 0) - luma(x, y)) * 0.713
      cb(x, y) = (image(x, y, 2) - luma(x, y)) * 0.564
      rowCounts(x, y) = 0
      rowCounts(i32(clamp(luma(${column}, y), 0, 255)), y) += 1
      counts(x) += rowCounts(x, ${row})
      atMost(x) = counts(0)
      atMost(${bin}) = atMost(bin - 1) + counts(bin)
      equalised(x, y) = f32(atMost(i32(clamp(luma(x, y), 0, 255)))) * ${
      255 / (width * height)
    }
      red = equalised(x, y) + 1.403 * cr(x, y)
      green = equalised(x, y) - 0.714 * cr(x, y) - 0.344 * cb(x, y)
      blue = equalised(x, y) + 1.773 * cb(x, y)
      hist_eq(x, y, c) = u8(clamp(c == 0 ? red : c == 1 ? green : blue, 0, 255))`;
    return [output, shape];
  },
};
