import { deepStrictEqual, ok, rejects, strictEqual } from "node:assert";
import { BENCHMARKS, instantiate } from "../../experiments/halide/mod.ts";
import { Random } from "../../lib/core/random.ts";
import {
  type DType,
  elementCount,
  type Tensor,
  tensor,
} from "../../lib/core/tensor.ts";
import {
  compile,
  define,
  input,
  type Inputs,
  type MluPipelineOptions,
  param,
  type Pipeline,
  pipeline,
  rdom,
  runOnMlu,
  withBorder,
} from "../../lib/halide/mod.ts";
import { diff2 } from "../../lib/mlu/mod.ts";
import { runCli } from "../support/cli.ts";

/** So little NRAM that small images take many tiles. */
const CRAMPED = { nramBytes: 24 * 1024, reservedNramBytes: 0 };

function noise(dtype: DType, shape: number[], seed = 1) {
  const random = new Random(seed);
  const value = () =>
    dtype === "f32"
      ? random.normal()
      : random.below(dtype === "bool" ? 2 : 120);
  return tensor(Array.from({ length: elementCount(shape) }, value), {
    dtype,
    shape,
  });
}

async function interpret(p: Pipeline, data: Inputs) {
  using compiled = await compile(p, {
    backend: "interpreter",
    schedule: "naive",
  });
  return (await compiled.run(data)).outputs;
}

/** As numbers, all NaNs are equal whatever their bits. */
const plain = (outputs: Record<string, Tensor>) =>
  Object.entries(outputs).map(([name, { data, ...rest }]) => ({
    name,
    ...rest,
    data: [...data],
  }));

async function agrees(p: Pipeline, data: Inputs, label = "") {
  const expected = await interpret(p, data);
  const settings: MluPipelineOptions[] = [{}, { schedule: "naive" }, {
    device: CRAMPED,
    cores: 3,
  }];
  for (const options of settings) {
    const { outputs } = await runOnMlu(p, data, options);
    deepStrictEqual(
      plain(outputs),
      plain(expected),
      `${label} ${JSON.stringify(options)}`,
    );
  }
}

for (const name of ["blur", "unsharp", "harris"]) {
  Deno.test(`${name} on the MLU equals the interpreter bit for bit`, async () => {
    for (const size of [[1, 1], [3, 2], [131, 37]] as const) {
      const { pipeline, data } = instantiate(BENCHMARKS.get(name)!, [...size]);
      await agrees(pipeline, data(), `${size}`);
    }
  });

  Deno.test(`grouping cuts the GDRAM traffic and the cycles of ${name}`, async () => {
    const { pipeline, data } = instantiate(BENCHMARKS.get(name)!, [512, 384]);
    const auto = await runOnMlu(pipeline, data());
    const naive = await runOnMlu(pipeline, data(), { schedule: "naive" });
    ok(
      auto.gdramBytes < 0.7 * naive.gdramBytes,
      `${auto.gdramBytes} of ${naive.gdramBytes}`,
    );
    ok(auto.cycles < naive.cycles);
    deepStrictEqual(auto.outputs, naive.outputs);
  });
}

Deno.test("every border condition works, on inputs and on functions", async () => {
  const image = input("image", "f32", [23, 70]);
  const doubled = define`doubled(x, y) = 2 * ${image}(x, y)`;
  for (
    const border of [
      "repeatEdge",
      "repeatImage",
      "mirrorImage",
      "mirrorInterior",
      7,
    ] as const
  ) {
    const edge = withBorder(image, border, { name: "edge" });
    const inner = withBorder(doubled, border, {
      name: "inner",
      region: [[0, 70], [0, 23]],
    });
    const out =
      define`out(x, y) = ${edge}(x - 4, y + 2) - edge(x + 3, y - 1) * ${inner}(x + 1, y - 2)`;
    await agrees(pipeline(out), { image: noise("f32", [23, 70]) }, `${border}`);
  }
});

Deno.test("sums over a neighbourhood, weights and parameters work", async () => {
  const image = input("image", "f32", [20, 45]);
  const weights = input("weights", "f32", [3, 3]);
  const gain = param("gain", "f32");
  const r = rdom("r", [0, 3], [0, 3]);
  const out = define`
    filtered(x, y) += ${image}(x + ${r}.x, y + r.y) * ${weights}(r.x, r.y) where r.x != r.y
    out(x, y) = ${gain} / filtered(x, y) + maximum(image(x + r.x, y + r.y))`;
  const data = {
    image: noise("f32", [20, 45]),
    weights: noise("f32", [3, 3], 2),
    gain: 1.5,
  };
  await agrees(pipeline(out, { shape: [18, 43] }), data);
});

Deno.test("interleaved colour, transposes, other ranks and two outputs work", async () => {
  const rgb = input("rgb", "u8", [9, 40, 3]);
  const swapped =
    define`swapped(c, x, y) = c == 1 ? ${rgb}(0, x, y) : u8((u16(rgb(c, x, y)) + 300) >> 2)`;
  await agrees(pipeline(swapped), { rgb: noise("u8", [9, 40, 3]) });
  const square = input("square", "i32", [33, 33]);
  const row = input("row", "i32", [33]);
  const sum =
    define`sum2(x, y) = ${square}(y, x) + ${row}(x) * row(y) + x % 3 - y`;
  const mask = define`mask(x, y) = ${sum}(x, y) <= 900 && !(x == y) || y > 30`;
  await agrees(pipeline([sum, mask]), {
    square: noise("i32", [33, 33]),
    row: noise("i32", [33]),
  });
  const volume = input("volume", "f32", [9, 7, 11]);
  const deep =
    define`deep(x, y, z) = ${volume}(x, y, z + 1) - volume(x + 1, y + 1, z) + z`;
  await agrees(pipeline(deep, { shape: [8, 6, 10] }), {
    volume: noise("f32", [9, 7, 11]),
  });
  const line = input("line", "f32", [9000]);
  const edge = withBorder(line, "repeatEdge");
  const low = define`low(x) = ${edge}(x - 1) + ${edge}(x)`;
  const high = define`high(x) = ${low}(x - 2) - low(x + 1)`;
  await agrees(pipeline([low, high]), { line: noise("f32", [9000]) });
  await agrees(pipeline(define`one() = ${line}(3) + 1`, { shape: [] }), {
    line: noise("f32", [9000]),
  });
});

Deno.test("select passes NaN and infinity through; exp and log are close", async () => {
  const values = input("values", "f32", [5]);
  const data = { values: tensor([NaN, Infinity, -0, -Infinity, 2]) };
  await agrees(
    pipeline(define`out(x) = ${values}(x) <= 0 ? 1 / values(x) : -values(x)`),
    data,
  );
  const curve = pipeline(
    define`out(x) = exp(${values}(x)) + log(abs(values(x)))`,
  );
  const smooth = { values: noise("f32", [5]) };
  const [ours, theirs] = [
    (await runOnMlu(curve, smooth)).outputs,
    await interpret(curve, smooth),
  ];
  ok(
    diff2(ours.out.data as Float32Array, theirs.out.data as Float32Array) <
      1e-6,
  );
});

Deno.test("the four roundings are exact, at ties, zeros and large values", async () => {
  const sizes = [
    0,
    0.3,
    0.5,
    0.7,
    1.5,
    2.5,
    3,
    2 ** 23 - 0.5,
    2 ** 23 + 1,
    1e30,
    Infinity,
    NaN,
  ];
  const values = input("values", "f32", [2 * sizes.length]);
  const outputs = [
    define`nearest(x) = round(${values}(x))`,
    define`down(x) = floor(${values}(x))`,
    define`up(x) = ceil(${values}(x))`,
    define`inwards(x) = trunc(${values}(x))`,
  ];
  await agrees(pipeline(outputs), {
    values: tensor(sizes.flatMap((size) => [size, -size])),
  });
});

Deno.test("random stencil chains equal the interpreter", async () => {
  for (let seed = 0; seed < 24; seed++) {
    const random = new Random(seed);
    const pick = <T>(items: readonly T[]) => items[random.below(items.length)];
    const dtype = pick(["f32", "u8", "i16", "i32"] as const);
    const shape = [1 + random.below(30), 1 + random.below(150)];
    const image = input("image", dtype, shape);
    const funcs = [
      withBorder(image, pick(["repeatEdge", "mirrorImage"] as const)),
    ];
    for (let i = 0; i < 4; i++) {
      const [a, b, c] = [funcs.at(-1)!, pick(funcs), pick(funcs)];
      const [p, q, r, s] = Array.from({ length: 4 }, () => random.below(7) - 3);
      const name = `f${i}`;
      funcs.push(
        pick([
          () =>
            define`${name}(x, y) = ${a}(x + ${p}, y + ${q}) * 3 - ${b}(x + ${r}, y + ${s}) / 2`,
          () => define`${name}(x, y) = ${a}(x + ${p}, y + ${q})`,
          () =>
            define`${name}(x, y) = max(${a}(x, y + ${p}), 5 - ${b}(x + ${q}, y))`,
          () =>
            define`${name}(x, y) = ${a}(x + ${p}, y) < ${b}(x, y + ${q}) ? ${c}(x + ${r}, y + ${s}) : 9`,
        ])(),
      );
    }
    await agrees(
      pipeline(funcs.at(-1)!),
      { image: noise(dtype, shape, seed) },
      `seed ${seed}`,
    );
  }
});

Deno.test("anything else is refused by name", async () => {
  const v = input("v", "f32", [3000]);
  const r = rdom("r", [1, 299]);
  const refusals = [
    [
      define`wave(x) = sin(${v}(x))`,
      /"wave": the MLU has no primitive for sin/,
    ],
    [define`half(x) = ${v}(2 * x)`, /"half": it reads "v" at x \* 2/],
    [
      define`table(x) = ${v}(clamp(i32(v(x)), 0, 9))`,
      /"table": .* depends on data/,
    ],
    [
      define`scan(x) = ${v}(x); scan(${r}) += scan(r - 1)`,
      /"scan": its update is a scan/,
    ],
    [define`long(x) += ${v}(x + ${r})`, /"long": it reduces over 299 points/],
    [define`wide(x) = f64(${v}(x))`, /"wide": it uses f64/],
    [
      define`far(x) = ${v}(x) + v(x + 2500)`,
      /"far": one point of it needs \d+ bytes/,
    ],
  ] as const;
  for (const [func, message] of refusals) {
    const p = pipeline(func, { shape: [300] });
    await rejects(
      runOnMlu(p, { v: noise("f32", [3000]) }, { device: CRAMPED }),
      message,
    );
  }
  for (const name of ["matmul", "hist_eq", "interpolate"]) {
    const { pipeline, data } = instantiate(BENCHMARKS.get(name)!, [16, 16]);
    await rejects(
      runOnMlu(pipeline, data()),
      /The MLU back end cannot run "\w+"/,
    );
  }
});

Deno.test("schedule --backend mlu reports modelled times and traffic", async () => {
  const { stdout } = await runCli([
    "schedule",
    "blur",
    "--size",
    "200x90",
    "--backend",
    "mlu",
    "--check",
    "--json",
  ]);
  const json = JSON.parse(stdout);
  strictEqual(json.backend, "mlu");
  strictEqual(json.maxError, 0);
  ok(json.autoMs < json.naiveMs && json.autoGdramBytes < json.naiveGdramBytes);
});
