import { deepStrictEqual, ok } from "node:assert";
import { isInputError } from "../../lib/core/errors.ts";
import { Random } from "../../lib/core/random.ts";
import { type DType, type Tensor, zeros } from "../../lib/core/tensor.ts";
import * as h from "../../lib/halide/mod.ts";
import { algorithmOf } from "../../lib/halide/pipeline.ts";
import { resolveSizes } from "../../lib/halide/sizes.ts";
import * as ir from "../../lib/ir/mod.ts";

/** Whole numbers below `limit`, so that float sums are exact in any order. */
export function noise(dtype: DType, shape: number[], limit = 16, seed = 1) {
  const random = new Random(seed);
  const tensor = zeros(dtype as "f32", shape);
  tensor.data.forEach((_, i) => tensor.data[i] = random.below(limit));
  return tensor as Tensor;
}

/** Every point of a box of `[min, extent]` ranges, the first varying fastest. */
function pointsOf(ranges: number[][]): number[][] {
  return ranges.reduce<number[][]>(
    (points, [min, extent]) =>
      Array.from({ length: Math.max(0, extent) }, (_, i) => min + i)
        .flatMap((at) => points.map((point) => [...point, at])),
    [[]],
  );
}

/**
 * The outputs by the definitions alone, point by point and on demand. It uses
 * no bounds inference, schedule or lowering.
 */
export function reference(
  pipeline: h.Pipeline,
  given: h.Inputs,
  outputShapes: h.Shapes = {},
): Record<string, number[]> {
  const algorithm = algorithmOf(pipeline);
  const tensors = new Map(
    algorithm.inputs.map(({ name }) => [name, given[name] as Tensor]),
  );
  const params = Object.fromEntries(
    algorithm.params.map((p) => [p.name, given[p.name] ?? p.default]),
  );
  const { shapes, constants } = resolveSizes(algorithm, {
    ...Object.fromEntries([...tensors].map(([name, t]) => [name, t.shape])),
    ...outputShapes,
  }, params);
  const globals = [
    ...[...constants].map(([name, { value }]) => [name, value]),
    ...algorithm.params.map((p) => [p.name, ir.WRAP[p.type](+params[p.name])]),
  ] as [string, number][];
  const slices = new Map<string, Map<string, number>>();

  function valueAt(name: string, at: number[], updates?: number): number {
    const tensor = tensors.get(name);
    if (tensor) {
      const offset = at.reduceRight((sum, i, d) => {
        const extent = tensor.shape.at(-1 - d)!;
        ok(i >= 0 && i < extent, `${name}(${at}) is out of bounds`);
        return sum * extent + i;
      }, 0);
      return Number(tensor.data[offset]);
    }
    const func = algorithm.funcs.find((f) => f.name === name)!;
    const stage = updates ?? func.updates.length;
    const update = func.updates[stage - 1];
    const pure = func.vars.map((v, d): [string, number] => [v, at[d]])
      .filter(([v], d) => !update || ir.equal(update.args[d], ir.variable(v)));
    const key = JSON.stringify([name, stage, pure]);
    const written = slices.get(key) ?? new Map<string, number>();
    const current = (point: number[]) =>
      written.get(`${point}`) ?? valueAt(name, point, stage - 1);
    const evaluate = (e: ir.Expr, more: [string, number][] = []) =>
      ir.evaluate(
        e,
        new Map([...globals, ...pure, ...more]),
        (call, point) =>
          call.name === name ? current(point) : valueAt(call.name, point),
      );
    if (slices.has(key)) return current(at);
    slices.set(key, written);
    if (!update) written.set(`${at}`, evaluate(func.value));
    else {
      const { domain, args, value, where } = update;
      const ranges = domain.map((r) => [evaluate(r.min), evaluate(r.extent)]);
      for (const point of pointsOf(ranges)) {
        const r = domain.map((r, d): [string, number] => [r.name, point[d]]);
        if (where && !evaluate(where, r)) continue;
        written.set(`${args.map((a) => evaluate(a, r))}`, evaluate(value, r));
      }
    }
    return current(at);
  }

  return Object.fromEntries(algorithm.outputs.map(({ name }) => [
    name,
    pointsOf(shapes.get(name)!.map((extent) => [0, extent]).reverse())
      .map((point) => valueAt(name, point)),
  ]));
}

/** Runs a pipeline once and gives each output as plain numbers. */
export async function run(
  pipeline: h.Pipeline,
  inputs: h.Inputs = {},
  options: h.CompileOptions = {},
  shapes: h.Shapes = {},
): Promise<Record<string, number[]>> {
  using compiled = await h.compile(pipeline, {
    backend: "interpreter",
    ...options,
  });
  const { outputs } = await compiled.run(inputs, { shapes });
  return Object.fromEntries(
    Object.entries(outputs).map(([name, { data }]) => [
      name,
      Array.from(data as Float64Array),
    ]),
  );
}

/** Asserts that a run gives exactly what the definitions say. */
export async function agrees(
  pipeline: h.Pipeline,
  inputs: h.Inputs,
  options: h.CompileOptions = {},
  shapes: h.Shapes = {},
) {
  deepStrictEqual(
    await run(pipeline, inputs, options, shapes),
    reference(pipeline, inputs, shapes),
  );
}

/** Asserts that `job` fails as bad input, with a message like `pattern`. */
export async function refuses(job: () => unknown, pattern: RegExp) {
  const error = await Promise.try(job).then(() => "no error", (e) => e);
  ok(isInputError(error), `Expected ${pattern}, got ${error?.stack ?? error}`);
  ok(pattern.test(error.message), `Expected ${pattern}, got ${error.message}`);
}

export function blur(shape: number | number[] = 2) {
  const image = h.input("image", "f32", shape);
  const edge = h.withBorder(image, "repeatEdge", { name: "edge" });
  return h.pipeline(h.define`
    blurX(x, y) = ${edge}(x - 1, y) + edge(x, y) + edge(x + 1, y)
    blurY(x, y) = blurX(x, y - 1) + blurX(x, y) + blurX(x, y + 1)`);
}

export function matmul(rows: number, inner: number, columns: number) {
  const a = h.input("a", "f32", [rows, inner]);
  const b = h.input("b", "f32", [inner, columns]);
  const k = h.rdom("k", [0, a.width]);
  const relu = h.define`
    dot(x, y) += ${a}(${k}, y) * ${b}(x, k)
    relu(x, y) = max(dot(x, y) - 100, 0)`;
  return h.pipeline(relu, { shape: [a.height, b.width] });
}

/** Makes the auto-scheduler's choices the same on every host. */
export const MACHINE: h.Machine = {
  threads: 4,
  vectorBytes: 64,
  vectorRegisters: 32,
  cacheBytes: 2 ** 20,
  l1Bytes: 48 * 1024,
  sharedCacheBytes: 2 ** 25,
  loadCost: 1,
  balance: 10,
  scratchpad: false,
};
