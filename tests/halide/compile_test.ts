import { deepStrictEqual, match, ok, rejects, strictEqual } from "node:assert";
import { tensor, zeros } from "../../lib/core/tensor.ts";
import * as h from "../../lib/halide/mod.ts";
import { testBackends } from "../support/backends.ts";
import { blur, noise, reference, refuses } from "./support.ts";

const backend = "interpreter";
const numbers = ({ data }: h.Tensor) => Array.from(data as Float32Array);

testBackends(
  "one compiled pipeline runs at any size, and says where",
  async (backend) => {
    const pipeline = blur([8, 8]);
    using compiled = await h.compile(pipeline, { backend });
    for (const shape of [[8, 8], [3, 41], [8, 8], [0, 4]]) {
      const image = noise("f32", shape);
      const before = numbers(image);
      const result = await compiled.run({ image });
      strictEqual(result.backend, backend);
      deepStrictEqual(result.outputs.blurY.shape, shape);
      deepStrictEqual(
        numbers(result.outputs.blurY),
        reference(pipeline, { image }).blurY,
      );
      deepStrictEqual(numbers(image), before);
    }
  },
);

testBackends("a bound pipeline runs on its own buffers", async (backend) => {
  const compiled = await h.compile(blur(), { backend });
  const bound = await compiled.bind({ image: zeros("f32", [2, 2]) });
  compiled[Symbol.dispose]();
  (bound.inputs.image.data as Float32Array).fill(2);
  bound.run();
  deepStrictEqual(numbers(bound.outputs.blurY), [18, 18, 18, 18]);
  bound[Symbol.dispose]();
  await refuses(() => bound.run(), /disposed/);
  await refuses(
    () => compiled.run({ image: zeros("f32", [2, 2]) }),
    /disposed/,
  );
});

Deno.test("runs at many sizes may overlap", async () => {
  using compiled = await h.compile(h.pipeline(h.define`f(x) = x`), { backend });
  const results = await Promise.all(
    Array.from(
      { length: 40 },
      (_, i) => compiled.run({}, { shapes: { f: [i + 1] } }),
    ),
  );
  results.forEach(({ outputs }, i) => strictEqual(outputs.f.data.at(-1), i));
});

Deno.test("an output goes into the caller's tensor, which decides its shape", async () => {
  using compiled = await h.compile(blur(), { backend });
  const into = zeros("f32", [1, 3]);
  const image = tensor([1], { shape: [1, 1] });
  const { outputs } = await compiled.run({ image }, { into: { blurY: into } });
  strictEqual(outputs.blurY.data, into.data);
  deepStrictEqual(numbers(into), [9, 9, 9]);
});

Deno.test("bad arguments are refused by name", async () => {
  using compiled = await h.compile(blur(), { backend });
  const image = noise("f32", [2, 2]);
  const lone = h.pipeline(h.define`f(x) = ${h.param("gain", "f32")} * x`);
  using noShape = await h.compile(lone, { backend });
  const cases: [() => unknown, RegExp][] = [
    [() => compiled.run({}), /Input "image" is undefined/],
    [
      () => compiled.run({ image, imgae: image }),
      /has "imgae", but .* only "image"/,
    ],
    [
      () => compiled.run({ image: noise("u8", [2, 2]) }),
      /has type u8, expected f32/,
    ],
    [() => compiled.run({ image: noise("f32", [4]) }), /expected 2 axes/],
    [
      () => compiled.run({ image: { ...image, shape: [9, 9] } }),
      /has 4 values/,
    ],
    [
      () => compiled.run({ image }, { into: { blurY: image } }),
      /shares memory/,
    ],
    [
      () => compiled.run({ image }, { shapes: { blurY: [1e6, 1e6] } }),
      /most elements/,
    ],
    [
      () => compiled.run({ image }, { shapes: { blurY: [-1, 2] } }),
      /shape\[0\] is -1/,
    ],
    [() => noShape.run({ gain: 1 }), /shape of output "f" is not known/],
    [
      () => noShape.run({}, { shapes: { f: [1] } }),
      /Parameter "gain" is undefined/,
    ],
    [() => h.compile(blur(), { schedule: "fast" as never }), /expected "auto"/],
    [() => h.compile(blur(), { thread: 2 } as never), /no option "thread"/],
    [() => h.compile(blur(), { threads: 0 }), /threads is 0/],
    [() => h.compile(h.define`f(x) = x` as never), /result of pipeline\(\)/],
    [() => h.autoSchedule(blur()), /shape of input "image" is not known/],
  ];
  for (const [job, pattern] of cases) await refuses(job, pattern);
});

Deno.test("compiling can be cancelled", async () => {
  const signal = AbortSignal.abort();
  await rejects(h.compile(blur([9, 9]), { backend, signal }), {
    name: "AbortError",
  });
  await rejects(h.autoSchedule(blur([9, 9]), { backend, signal }), {
    name: "AbortError",
  });
});

Deno.test("a notebook shows images and graphs", async () => {
  const show = (value: object) =>
    Reflect.get(value, Symbol.for("Jupyter.display"))();
  const pipeline = blur([900, 900]);
  using compiled = await h.compile(blur(), { backend });
  const result = await compiled.run({ image: noise("f32", [4, 4]) });
  match((await show(result))["text/html"], /<img alt="blurY"/);
  match((await show(pipeline))["image/svg+xml"], /blurX/);
  const plan = await h.autoSchedule(pipeline, { backend });
  ok((await show(plan))["text/html"].includes("<table"));
  match(await plan.toSvg(), /tiles of \d+×\d+/);
});
