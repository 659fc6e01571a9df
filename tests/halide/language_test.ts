import { deepStrictEqual, match, strictEqual } from "node:assert";
import { tensor } from "../../lib/core/tensor.ts";
import * as h from "../../lib/halide/mod.ts";
import { testBackends } from "../support/backends.ts";
import { agrees, noise, refuses, run } from "./support.ts";

const [x, y] = h.vars("x", "y");

async function valuesOf(e: h.Expr, count = 4) {
  return (await run(h.pipeline(h.func("f", [x], e), { shape: [count] }))).f;
}

Deno.test("formulas follow JavaScript's precedence", async () => {
  const cases: [h.Expr, (x: number) => number][] = [
    [h.expr`1 + x * 2 - 3 - x`, (x) => 1 + x * 2 - 3 - x],
    [h.expr`x << 1 + 1 | 1 ^ x & 2`, (x) => x << 1 + 1 | 1 ^ x & 2],
    [
      h.expr`x < 1 ? 7 : x == 2 || x > 2 && x != 3 ? 8 : 9`,
      (x) => [7, 9, 8, 9][x],
    ],
    [h.expr`-x ** 2 + 2 ** 3 ** 2`, (x) => 512 - x * x],
    [h.expr`~x + 0x10 + i32(!(x >= 2))`, (x) => ~x + 16 + +(x < 2)],
    [
      h.expr`max(x, 1, 2) + absd(u8(x), 2) // a comment`,
      (x) => [4, 3, 2, 4][x],
    ],
    [h.expr`lerp(2, 4, x * .25) + 1e1`, (x) => 12 + x / 2],
  ];
  for (const [e, expected] of cases) {
    deepStrictEqual(await valuesOf(e), [0, 1, 2, 3].map(expected), String(e));
  }
});

Deno.test("integers round down and wrap; casts from floats saturate", async () => {
  deepStrictEqual(await valuesOf(h.expr`(x - 2) / 2`), [-1, -1, 0, 0]);
  deepStrictEqual(await valuesOf(h.expr`(x - 2) % 3`), [1, 2, 0, 1]);
  deepStrictEqual(await valuesOf(h.expr`u8(x) + 254`), [254, 255, 0, 1]);
  deepStrictEqual(await valuesOf(h.expr`u8(x * 150.0 - 1)`), [
    0,
    149,
    255,
    255,
  ]);
  deepStrictEqual(await valuesOf(h.expr`6 / x`), [0, 6, 3, 2]);
});

Deno.test("mixed operands get one type", () => {
  const types = [
    h.expr`u8(x) + 1`,
    h.expr`u8(x) + u16(x)`,
    h.expr`u16(x) + i8(x)`,
    h.expr`u8(x) * 2.0`,
    h.expr`f64(x) * 0.1`,
    h.expr`f32(x) + f64(x)`,
    h.expr`sqrt(x)`,
    h.expr`x * (1 / 4)`,
  ].map((e) => e.type);
  deepStrictEqual(types, [
    "u8",
    "u16",
    "i16",
    "f32",
    "f64",
    "f64",
    "f32",
    "f32",
  ]);
});

Deno.test("the builder and the template make the same pipeline", () => {
  const image = h.input("image", "f32", 2);
  const built = h.func(
    "f",
    [x, y],
    image(x, y).gt(0.5).select(image(x.add(1), y).mul(2).sqrt(), 0).clamp(0, 1),
  );
  const parsed = h.define`
    f(x, y) = clamp(${image}(x, y) > 0.5 ? sqrt(image(x + 1, y) * 2) : 0, 0, 1)`;
  strictEqual(String(h.pipeline(built)), String(h.pipeline(parsed)));
});

Deno.test("each border condition extends an input as documented", async () => {
  const row = h.input("row", "i32", 1);
  const inputs = { row: tensor([1, 2, 3], { dtype: "i32" }) };
  const borders: [h.Border, string][] = [
    ["repeatEdge", "11111233333"],
    ["repeatImage", "31231231231"],
    ["mirrorImage", "33211233211"],
    ["mirrorInterior", "12321232123"],
    [7, "77771237777"],
  ];
  for (const [border, expected] of borders) {
    const f = h.define`f(x) = ${h.withBorder(row, border)}(x - 4)`;
    strictEqual(
      (await run(h.pipeline(f, { shape: [11] }), inputs)).f.join(""),
      expected,
    );
  }
});

testBackends(
  "a histogram, a scan and a look-up equalise an image",
  async (backend) => {
    const image = h.input("image", "u8", 2);
    const r = h.rdom("r", [0, image.width], [0, image.height]);
    const i = h.rdom("i", [1, 255]);
    const equalised = h.define`
    counts(${image}(${r}.x, r.y)) += 1
    atMost(v) = counts(0)
    atMost(${i}) = atMost(i - 1) + counts(i)
    equalised(x, y) = atMost(image(x, y))`;
    const data = noise("u8", [9, 23], 256);
    const pixels = [...data.data as Uint8Array];
    deepStrictEqual(
      (await run(h.pipeline(equalised), { image: data }, { backend }))
        .equalised,
      pixels.map((v) => pixels.filter((other) => other <= v).length),
    );
  },
);

testBackends(
  "all types, resampling, parameters and several outputs",
  async (backend) => {
    const image = h.input("image", "u16", 2);
    const gain = h.param("gain", "f64", { default: 0.5 });
    const edge = h.withBorder(image, "mirrorInterior");
    const r = h.rdom("r", [-1, 3], [-1, 3]);
    const small = h
      .define`small(x, y) = ${edge}(2 * x, 2 * y) + ${edge}(2 * x + 1, 2 * y)`;
    const outputs = [
      small,
      h.define`large(x, y) = ${small}((x - 1) / 2, y / 2) * ${gain}`,
      h.define`peak(x, y) = u8(maximum(${edge}(x + ${r}.x, y + r.y), r.x != r.y))`,
      h.define`waves(x, y) = exp(sin(x * 0.3)) + pow(${image}(x, y), 0.4) + tanh(log(y + 1))`,
      h.define`total() = sum(i32(${edge}(${r}.x, r.y))) + product(r.x + 2)`,
    ];
    const shapes = { small: [image.height.div(2), image.width.div(2)] };
    const inputs = { image: noise("u16", [7, 37], 300), gain: 0.1 };
    await agrees(h.pipeline(outputs, { shapes }), inputs, { backend });
  },
);

Deno.test("a malformed formula is refused at its place", async () => {
  const image = h.input("image", "f32", 2);
  const cases: [() => unknown, RegExp][] = [
    [
      () => h.expr`x + * 2`,
      /line 1, column 5: expected a value, found "\*"\n.*\n {6}\^/,
    ],
    [() => h.expr`(x + 1`, /expected "\)", found the end/],
    [() => h.expr`x # 1`, /column 3: unexpected character "#"/],
    [() => h.expr`x y`, /expected an operator/],
    [() => h.expr`blur(x)`, /unknown function "blur"/],
    [() => h.expr`clamp(x, 1)`, /clamp takes 3 arguments, got 2/],
    [() => h.expr`${image}(x)`, /"image" takes 2 arguments, got 1/],
    [() => h.expr`${image}(x * 0.5, y)`, /Argument 1 of "image" has type f32/],
    [() => h.expr`${image} + 1`, /call "image" with its arguments/],
    [() => h.expr`${image}.constructor`, /expected a member/],
    [() => h.expr`x + ${undefined}`, /got undefined/],
    [() => h.expr`u8(x) + 300`, /300 does not fit u8/],
    [() => h.expr`x ? 1 : 2`, /condition has type i32/],
    [() => h.expr`x & 1.5`, /Cannot apply and to f32/],
    [() => h.expr`sum(x)`, /mentions no reduction domain/],
    [() => h.define``, /expected f\(x\) = /],
    [() => h.define`f(x) = x\ng(x) = y`, /line 2.*"g" uses "y", which is not/],
    [() => h.define`f(x + 1) = x`, /over pure variables, got x \+ 1/],
    [() => h.define`f(x, x) = x`, /"x" twice/],
    [
      () => h.define`f(x) = 0; f(x) += 0.5`,
      /has type f32, but the function is i32/,
    ],
    [() => h.define`f(x) = 0; f(x) = f(x - 1)`, /must be just x/],
    [() => h.define`f(x) = 0; g(x) = f(x); f(0) = 1`, /already calls it/],
    [() => h.define`f(x) = ${h.rdom("r", [0, 2])}`, /outside an update/],
    [() => h.rdom("r", [0, x]), /depends on "x"/],
    [() => (x as unknown as number) + 1, /operators do not work/],
    [() => h.pipeline(h.define`f(x) = ${h.define`f(x) = x`}(x)`), /named "f"/],
    [
      () => h.pipeline(h.define`f(x) = ${h.param("x", "f32")}`),
      /pure variables/,
    ],
    [() => h.pipeline([]), /needs an output/],
  ];
  for (const [job, pattern] of cases) await refuses(job, pattern);
});

testBackends("names are only text", async (backend) => {
  const names = [
    "*/ int x; /*",
    "__proto__",
    'a"b\\\n',
    "<script>",
    "für ü",
    "main",
  ];
  const data = h.input(names[0], "i32", 1);
  const shift = h.param(names[1], "i32");
  const [v] = h.vars(names[2]);
  const inner = h.func(names[3], [v], data(v).add(shift));
  const outer = h.func(names[4], [v], inner(v).mul(2));
  const pipeline = h.pipeline(outer, { name: names[5] });
  const schedule = h.schedule().func(outer).split(v, "for", "}", 2).parallel(
    "for",
  )
    .func(inner).computeAt(outer, "for");
  const inputs = Object.fromEntries([
    [names[0], tensor([1, 2, 3], { dtype: "i32" })],
    [names[1], 10],
  ]);
  deepStrictEqual(
    (await run(pipeline, inputs, { backend, schedule }))[names[4]],
    [22, 24, 26],
  );
  if (backend === "interpreter") match(await pipeline.toSvg(), /&#60;script/);
});
