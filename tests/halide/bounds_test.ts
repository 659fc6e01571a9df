import { deepStrictEqual, match, ok } from "node:assert";
import { tensor } from "../../lib/core/tensor.ts";
import * as h from "../../lib/halide/mod.ts";
import { testBackends } from "../support/backends.ts";
import { agrees, noise, refuses, run } from "./support.ts";

const ints = (...values: number[]) => tensor(values, { dtype: "i32" });

Deno.test("a small input is refused with the function, dimension and regions", async () => {
  const image = h.input("image", "f32", 2);
  const tall = h.define`
    rows(x, y) = ${image}(x, y) + image(x, y + 2)
    tall(x, y) = rows(x, y - 1)`;
  await refuses(
    () => run(h.pipeline(tall), { image: noise("f32", [8, 5]) }),
    /"image" is too small for function "rows": in dimension 1 \(tensor axis 0\) it needs \[-1, 8\], but \[0, 7\] was given/,
  );
  const edge = h.pipeline(h.define`f(x, y) = ${h.withBorder(image)}(x, y)`, {
    shape: [2, 2],
  });
  await refuses(() => run(edge, { image: noise("f32", [0, 5]) }), /too small/);
});

Deno.test("an unbounded access is named", async () => {
  const index = h.input("index", "i32", 1);
  const table = h.define`table(i) = i * i`;
  const inputs = { index: ints(1, 2) };
  await refuses(
    () => run(h.pipeline(h.define`f(x) = ${table}(${index}(x))`), inputs),
    /"f" accesses "table" at an unbounded index in dimension 0: index\(x\)/,
  );
  await refuses(
    () =>
      run(
        h.pipeline(h.define`bins(${index}(${h.rdom("r", [0, 1])})) += 1`),
        inputs,
      ),
    /"bins" accesses "bins" at an unbounded index/,
  );
  await refuses(
    () =>
      run(
        h.pipeline(h.define`f(x) = ${table}(x * 1000000000)`, { shape: [9] }),
      ),
    /unbounded/,
  );
});

testBackends("a clamp in another function bounds an index", async (backend) => {
  const data = h.input("data", "f32", 1);
  const table = h.input("table", "i32", 1);
  const f = h.define`
    level(x) = clamp(${data}(x), 0, 1) * 3
    bin(x) = i32(level(x))
    half(x) = x / 2
    f(x) = ${table}(bin(x)) + table(half(x))`;
  const inputs = {
    data: tensor([NaN, -Infinity, 0.5, 1e30, 0.7]),
    table: ints(10, 20, 30, 40),
  };
  deepStrictEqual((await run(h.pipeline(f), inputs, { backend })).f, [
    20,
    20,
    40,
    60,
    60,
  ]);
});

testBackends(
  "bounds and ranges that the data break clamp the index",
  async (backend) => {
    const promised = h.input("promised", "i32", 1, { range: [0, 2] });
    const wild = h.input("wild", "i32", 1);
    const table = h.input("table", "i32", 1);
    const squares = h.define`squares(i) = i * i`.bound("i", 0, 9);
    const bins = h.define`bins(${wild}(${h.rdom("r", [0, 4])})) += 1`.bound(
      "v0",
      0,
      3,
    );
    const f = h
      .define`f(x) = ${table}(${promised}(x)) + ${squares}(${wild}(x))`;
    const values = ints(1, -(2 ** 31), 2 ** 31 - 1, 2);
    deepStrictEqual(
      await run(
        h.pipeline([f, bins]),
        { promised: values, wild: values, table: ints(100, 200, 300) },
        { backend },
      ),
      { f: [201, 100, 364, 304], bins: [1, 1, 2] },
    );
  },
);

Deno.test("a plain index outside a bound is refused", async () => {
  const table = h.define`table(i) = i`.bound("i", 0, 4);
  await refuses(
    () => run(h.pipeline(h.define`f(x) = ${table}(x + 1)`, { shape: [4] })),
    /"table" is bounded to \[0, 3\] in i, but function "f" needs \[1, 4\]/,
  );
});

Deno.test("the result of an arg-max bounds an index", async () => {
  const data = h.input("data", "i32", 1);
  const r = h.rdom("r", [0, data.width]);
  const best = h.define`
    at() = 0
    at() = ${data}(${r}) == maximum(data(${
    h.rdom("s", [0, data.width])
  })) ? r : at()
    best() = data(at())`;
  deepStrictEqual((await run(h.pipeline(best), { data: ints(3, 9, 2) })).best, [
    9,
  ]);
});

Deno.test("parameters move regions, with or without a range", async () => {
  const data = h.input("data", "i32", 1);
  const radius = h.param("radius", "i32");
  const shift = h.param("shift", "i32", { range: [0, 2] });
  const scale = h.param("scale", "f32");
  const r = h.rdom("r", [0, radius]);
  const pipeline = h.pipeline(
    h.define`f(x) = sum(${data}(i32(x * ${scale}) + ${r} + ${shift}))`,
    { shape: [3] },
  );
  const inputs = { data: noise("i32", [12]), radius: 3, shift: 1, scale: 1.5 };
  for (
    const change of [{}, { radius: 0 }, { radius: 5, shift: 2 }, { scale: 0.5 }]
  ) {
    await agrees(pipeline, { ...inputs, ...change });
  }
  await refuses(
    () => run(pipeline, { ...inputs, shift: 3 }),
    /"shift" is 3, .* 0 to 2/,
  );
  await refuses(() => run(pipeline, { ...inputs, radius: 9 }), /too small/);
});

testBackends(
  "an output that is needed beyond its shape is cropped",
  async (backend) => {
    const data = h.input("data", "u8", 1);
    const r = h.rdom("r", [0, data.width]);
    const bins = h.define`bins(${data}(${r})) += 1`;
    const slope = h.define`slope(x) = ${bins}(x + 1) - bins(x - 1)`;
    const pipeline = h.pipeline([bins, slope], { shape: [5] });
    await agrees(pipeline, { data: noise("u8", [99], 8) }, { backend });
  },
);

testBackends("a huge border is not materialised", async (backend) => {
  const image = h.input("image", "f32", [4, 5]);
  const border = h.withBorder(image, 7, { name: "border" });
  const sparse = h.pipeline(h.define`
    far(x, y) = sqrt(${border}(x, y))
    sparse(x, y) = far(100000 * x, 100000 * y) + far(x - 9000000, y)`);
  await agrees(sparse, { image: noise("f32", [4, 5]) }, { backend });
  await refuses(
    () =>
      h.compile(sparse, {
        backend,
        schedule: h.schedule().func(border).computeRoot(),
      }),
    /Cannot schedule "border": storing it takes .* GiB/,
  );
});

testBackends(
  "resampling through floats reads tile-sized windows",
  async (backend) => {
    const image = h.input("image", "f32", [90, 70]);
    const schedule = h.schedule()
      .func("resized").tile("x", "y", "xo", "yo", "xi", "yi", 8, 4).vectorize(
        "xi",
      )
      .func("source").computeAt("resized", "xo");
    for (const scale of [0.3, 1.37, 3]) {
      const pipeline = h.pipeline(h.define`
      source(x, y) = ${h.withBorder(image)}(x, y) + x
      u = i32(floor((x + 0.5) * ${scale} - 7.5))
      resized(x, y) = source(u, i32(y / 0.7 - 9)) + source(u + 1, i32(round(y / 0.7 - 9)))`);
      await agrees(pipeline, { image: noise("f32", [90, 70]) }, {
        backend,
        schedule,
      });
      const [, columns] = /source: f32\[\d+, (\d+)\]/.exec(
        h.loopNest(pipeline, schedule),
      )!;
      ok(+columns <= 8 * scale + 8);
    }
  },
);

Deno.test("a producer's buffer is as large as one tile needs", () => {
  const image = h.input("image", "f32", [256, 256]);
  const pipeline = h.pipeline(h.define`
    fine(x, y) = sqrt(${h.withBorder(image)}(x, y))
    coarse(x, y) = fine(2 * x, 2 * y) + fine(2 * x + 1, 2 * y + 1)
    detail(x, y) = fine(x, y) - coarse(x / 2, y / 2) - coarse((x + 1) / 2, y / 2)`);
  const nest = h.loopNest(
    pipeline,
    h.schedule().func("detail").tile("x", "y", "xo", "yo", "xi", "yi", 32, 8)
      .func("coarse").computeAt("detail", "xo").func("fine").computeAt(
        "detail",
        "xo",
      ),
  );
  match(nest, /allocate coarse: f32\[4, 17\]/);
  match(nest, /allocate fine: f32\[8, 34\]/);
});
