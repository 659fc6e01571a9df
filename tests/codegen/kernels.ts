/** Small kernels whose answers are easy to work out. */
import * as ir from "../../lib/ir/mod.ts";

export const [x, y] = [ir.variable("x"), ir.variable("y")];

/** `out[y, x] = a[y, x] * gain + y`, by rows in parallel through a scratch row. */
export function scaleRows(
  height: number,
  width: number,
  names = ["a", "out", "gain"],
): ir.Kernel {
  const [a, out, gain] = names;
  const overX = (body: ir.Stmt) => ir.loop("x", 0, width, body, "vectorized");
  const product = ir.mul(ir.access(a, "f32", [y, x]), ir.variable(gain, "f32"));
  const row = ir.allocate(
    "row",
    "f32",
    [width],
    ir.block([
      overX(ir.store("row", [x], product)),
      overX(
        ir.store(
          out,
          [y, x],
          ir.add(ir.access("row", "f32", [x]), ir.cast("f32", y)),
        ),
      ),
    ]),
  );
  return {
    name: "scaleRows",
    buffers: [
      ir.bufferParameter(a, "f32", [height, width], "in"),
      ir.bufferParameter(out, "f32", [height, width], "out"),
    ],
    scalars: [{ name: gain, type: "f32" }],
    body: ir.loop("y", 0, height, row, "parallel"),
  };
}

/** Whether `out` is what {@link scaleRows} makes of `a`. */
export function isScaled(
  out: Float32Array,
  a: Float32Array,
  width: number,
  gain: number,
) {
  return out.every((value, i) => value === a[i] * gain + Math.floor(i / width));
}

export function ramp(length: number) {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = i % 1000;
  return values;
}

/** A matrix product in register blocks of 2 rows by 32 columns. */
export function blockedProduct(
  rows: number,
  columns: number,
  depth: number,
): ir.Kernel {
  const [i, j, k] = ["i", "j", "k"].map((name) => ir.variable(name));
  const [row, column] = [ir.add(ir.mul(y, 2), i), ir.add(ir.mul(x, 32), j)];
  const overBlock = (body: ir.Stmt) =>
    ir.loop("i", 0, 2, ir.loop("j", 0, 32, body, "vectorized"), "unrolled");
  const sum = ir.access("sum", "f32", [i, j]);
  const term = ir.mul(
    ir.access("a", "f32", [row, k]),
    ir.access("b", "f32", [k, column]),
  );
  const block = ir.allocate(
    "sum",
    "f32",
    [2, 32],
    ir.block([
      overBlock(ir.store("sum", [i, j], ir.constant("f32", 0))),
      ir.loop(
        "k",
        0,
        depth,
        overBlock(ir.store("sum", [i, j], ir.add(sum, term))),
      ),
      overBlock(ir.store("c", [row, column], sum)),
    ]),
  );
  return {
    name: "product",
    buffers: [
      ir.bufferParameter("a", "f32", [rows, depth], "in"),
      ir.bufferParameter("b", "f32", [depth, columns], "in"),
      ir.bufferParameter("c", "f32", [rows, columns], "out"),
    ],
    scalars: [],
    body: ir.loop("y", 0, rows / 2, ir.loop("x", 0, columns / 32, block)),
    fuseMultiplyAdd: true,
  };
}
