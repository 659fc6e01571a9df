import { deepStrictEqual, ok, rejects, strictEqual, throws } from "node:assert";
import {
  compileKernel,
  compileKernels,
  createArena,
} from "../../lib/codegen/mod.ts";
import * as ir from "../../lib/ir/mod.ts";
import { testBackends } from "../support/backends.ts";
import { blockedProduct, isScaled, ramp, scaleRows, x, y } from "./kernels.ts";

const COMPILED = ["c", "wasm"] as const;

testBackends("threads keep their scratch memory apart", async (backend) => {
  const [height, width] = [200, 3001];
  using arena = createArena(backend);
  const [a, out] = [0, 1].map(() => arena.allocate("f32", height * width));
  a.set(ramp(a.length));
  for (const threads of [4, 1, 2]) {
    using kernel = await compileKernel(scaleRows(height, width), {
      backend,
      threads,
    });
    const run = kernel.bind([a, out]);
    // Workers join as they become ready, so later runs have more of them.
    for (let gain = 1; gain <= 4; gain++) {
      await new Promise((resolve) => setTimeout(resolve, 30));
      run([gain]);
      ok(isScaled(out, a, width, gain), `${threads} threads, run ${gain}`);
    }
  }
}, COMPILED);

testBackends(
  "a parallel loop sees the counters of loops around it",
  async (backend) => {
    const step = ir.variable("step");
    const next = ir.add(
      ir.mul(ir.access("out", "i32", [y]), 2),
      ir.add(step, y),
    );
    const body = ir.loop(
      "step",
      1,
      3,
      ir.loop("y", 0, 5, ir.store("out", [y], next), "parallel"),
    );
    const buffers = [ir.bufferParameter("out", "i32", [5], "inout")];
    using kernel = await compileKernel({
      name: "k",
      buffers,
      scalars: [],
      body,
    }, { backend, threads: 2 });
    const out = new Int32Array(5);
    kernel.run([out]);
    deepStrictEqual([...out], [11, 18, 25, 32, 39]);
  },
);

testBackends(
  "a vector loop can append to a list under a condition",
  async (backend) => {
    const count = ir.access("count", "i32", [0]);
    const append = ir.block([
      ir.store("list", [count], x),
      ir.store("count", [0], ir.add(count, 1)),
    ]);
    const isLarge = ir.lt(96, ir.access("a", "f32", [x]));
    const n = ir.variable("n");
    using kernel = await compileKernel({
      name: "find",
      buffers: [
        ir.bufferParameter("a", "f32", [n], "in"),
        ir.bufferParameter("list", "i32", [n], "inout"),
        ir.bufferParameter("count", "i32", [1], "inout"),
      ],
      scalars: [n],
      body: ir.loop("x", 0, n, ir.ifThen(isLarge, append), "vectorized"),
    }, { backend });
    const a = ramp(203).map((value) => value * 37 % 101);
    const [list, found] = [new Int32Array(203), new Int32Array(1)];
    kernel.run([a, list, found], [203]);
    deepStrictEqual(
      [...list.subarray(0, found[0])],
      [...a.keys()].filter((i) => a[i] > 96),
    );
    throws(
      () => kernel.run([a, list, found], [204]),
      /"a" has 203 elements, but its shape \[204\] needs 204/,
    );
  },
);

testBackends("a long blocked matrix product is right", async (backend) => {
  const [rows, columns, depth] = [64, 256, 200];
  const [a, b] = [rows, columns].map((n) =>
    ramp(n * depth).map((value) => value % 7)
  );
  const c = new Float32Array(rows * columns);
  using kernel = await compileKernel(blockedProduct(rows, columns, depth), {
    backend,
  });
  kernel.run([a, b, c]);
  const expected = c.map((_, at) => {
    let sum = 0;
    for (let k = 0; k < depth; k++) {
      sum += a[Math.floor(at / columns) * depth + k] *
        b[k * columns + at % columns];
    }
    return sum;
  });
  deepStrictEqual(c, expected);
}, COMPILED);

testBackends(
  "buffers too large for the caches are right at any alignment",
  async (backend) => {
    const [height, width] = [1600, 4004];
    using arena = createArena(backend);
    const a = ramp(height * width);
    using kernel = await compileKernel(scaleRows(height, width), {
      backend,
      threads: 2,
    });
    const out = arena.allocate("f32", a.length);
    kernel.run([a, out], [3]);
    ok(isScaled(out, a, width, 3));
  },
  ["c"],
);

testBackends("names are only ever text", async (backend) => {
  const names = ['*/ "\n#error', "__proto__", "${v0}`);"];
  using kernel = await compileKernel({
    ...scaleRows(2, 20, names),
    name: names[0],
  }, { backend });
  const [a, out] = [ramp(40), new Float32Array(40)];
  kernel.run([a, out], [2]);
  ok(isScaled(out, a, 20, 2));
});

testBackends(
  "arguments that could crash a kernel are refused",
  async (backend) => {
    const [kernel, other] = await compileKernels([
      scaleRows(2, 20),
      scaleRows(1, 1),
    ], { backend });
    const [a, out] = [ramp(40), new Float32Array(40)];
    throws(() => kernel.run([a], [1]), /takes 2 buffers, got 1/);
    throws(() => kernel.run([a, out]), /takes 1 scalars, got 0/);
    throws(
      () => kernel.run([a, new Int32Array(40)], [1]),
      /"out" is .*expected an array of f32/s,
    );
    throws(
      () => kernel.run([a, out.subarray(1)], [1]),
      /"out" has 39 elements/,
    );
    throws(() => kernel.run([a, a], [1]), /cannot share memory with "a"/);
    const bound = kernel.bind([a, out]);
    out.buffer.transfer();
    throws(() => bound([1]), /"out" was detached/);
    kernel[Symbol.dispose]();
    throws(() => bound([1]), /was disposed/);

    const one = new Float32Array(1);
    other.run([Float32Array.of(4), one], [2]);
    strictEqual(one[0], 8);
    other[Symbol.dispose]();
  },
);

testBackends("an aborted signal stops compilation", async (backend) => {
  const signal = AbortSignal.abort();
  await rejects(compileKernel(scaleRows(2, 2), { backend, signal }), {
    name: "AbortError",
  });
});

testBackends(
  "scratch memory past the limits is an error, not a crash",
  async (backend) => {
    const huge = (elements: number[]): ir.Kernel => ({
      name: "huge",
      buffers: [],
      scalars: [],
      body: ir.allocate(
        "big",
        "f64",
        elements,
        ir.loop("x", 0, 9, ir.store("big", [0, x], ir.constant("f64", 1))),
      ),
    });
    await rejects(
      compileKernel(huge([2 ** 16, 2 ** 16]), { backend }),
      /"big" needs a buffer of shape/,
    );
    using kernel = await compileKernel(huge([2 ** 15, 2 ** 15]), { backend });
    throws(() => kernel.run([]), /"huge" needs 8193 MiB/);
  },
  ["wasm"],
);

Deno.test("an arena's memory comes back cleared", () => {
  const first = createArena("wasm");
  const { byteOffset } = first.allocate("i32", 1000).fill(7);
  first[Symbol.dispose]();
  throws(() => first.allocate("u8", 1), /disposed/);
  using second = createArena("wasm");
  const again = second.allocate("i32", 1000);
  strictEqual(again.byteOffset, byteOffset);
  ok(again.every((value) => value === 0));
});
