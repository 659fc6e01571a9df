import { deepStrictEqual, ok } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import { tensor } from "../../lib/core/tensor.ts";
import {
  compileGraph,
  GraphBuilder,
  parseGraph,
  runGraph,
  stringifyGraph,
  type TaskGraph,
  type Value,
} from "../../lib/taskir/mod.ts";
import { testNeeding } from "../support/needs.ts";
import {
  close,
  computed,
  counting,
  range,
  refuses,
  stream,
  valuesOf,
  wholeNumbers,
} from "./support.ts";

/** What `build` makes of [[1, 2, 3], [4, 5, 6]]. */
function check(
  build: (g: GraphBuilder, x: Value) => Value,
  shape: number[],
  values: number[],
) {
  deepStrictEqual(computed((g) => build(g, g.constant(counting([2, 3], 1)))), {
    shape,
    values,
  });
}

Deno.test("rearrangements move elements as NumPy does", () => {
  check((g, x) => g.reshape(x, [3, -1]), [3, 2], [1, 2, 3, 4, 5, 6]);
  check((g, x) => g.permute(g.reshape(x, [1, 2, 3]), [2, 0, 1]), [3, 1, 2], [
    1,
    4,
    2,
    5,
    3,
    6,
  ]);
  check((g, x) => g.shift(x, [0, 1], { fill: 9 }), [2, 3], [9, 1, 2, 9, 4, 5]);
  check((g, x) => g.shift(x, [-1, -4], { fill: "wrap" }), [2, 3], [
    5,
    6,
    4,
    2,
    3,
    1,
  ]);
  check((g, x) => g.slice(x, { start: [1, 2], size: [1, 2], step: [1, -2] }), [
    1,
    2,
  ], [6, 4]);
  check(
    (g, x) =>
      g.concatenate([x, g.slice(x, { start: [0, 0], size: [2, 1] })], 1),
    [2, 4],
    [1, 2, 3, 1, 4, 5, 6, 4],
  );
  const rows = {
    edge: [1, 1, 1, 1, 2, 3, 3],
    reflect: [2, 3, 2, 1, 2, 3, 2],
    wrap: [1, 2, 3, 1, 2, 3, 1],
  };
  for (const fill of ["edge", "reflect", "wrap"] as const) {
    check((g, x) => g.pad(x, { before: [0, 3], after: [0, 1], fill }), [2, 7], [
      ...rows[fill],
      ...rows[fill].map((x) => x + 3),
    ]);
  }
  check((g, x) => g.pad(x, { before: [1, 0], after: [0, 1] }), [3, 4], [
    0,
    0,
    0,
    0,
    1,
    2,
    3,
    0,
    4,
    5,
    6,
    0,
  ]);
});

Deno.test("loop nodes reduce, start from initial values, scatter and read their variables", () => {
  check((g, x) => g.reduce("product", x, { axes: [-1] }), [2], [6, 120]);
  check((g, x) => g.reduce("mean", x, { axes: [0], keepAxes: true }), [1, 3], [
    2.5,
    3.5,
    4.5,
  ]);
  check((g, x) => g.reduce("min", g.map("x > 1", { x }), { axes: [1] }), [2], [
    0,
    1,
  ]);
  const loops = { i: 2, j: 3 };
  check(
    (g, x) =>
      g.loop({
        loops,
        inputs: { x },
        op: "x[i, j]",
        reduce: { op: "max", loops: ["i"] },
        initial: 5,
      }),
    [3],
    [5, 5, 6],
  );
  check(
    (g, x) =>
      g.loop({
        loops,
        inputs: { x },
        op: "x[i, j]",
        output: ["i + j"],
        reduce: { op: "sum", loops: ["i"] },
      }),
    [4],
    [1, 6, 8, 6],
  );
  check((g) => g.loop({ loops, op: "10 * i + j", output: ["2 - j", "i"] }), [
    3,
    2,
  ], [2, 12, 1, 11, 0, 10]);
  check(
    (g, x) =>
      g.matmul(x, g.permute(x, [1, 0]), {
        bias: g.constant(tensor([-40, 1])),
        neuron: { type: "MP", activation: "step" },
      }),
    [2, 2],
    [0, 1, 0, 1],
  );
  check((g, x) => g.matmul(g.reshape(x, [2, 1, 3]), g.reshape(x, [2, 3, 1])), [
    2,
    1,
    1,
  ], [14, 77]);
});

Deno.test("softmax survives large inputs, and normalisation gives unit variance", () => {
  close(
    computed((g) =>
      g.softmax(
        g.constant(tensor([1000, 1000 + Math.log(3)], { dtype: "f64" })),
      )
    ).values,
    [0.25, 0.75],
    1e-9,
  );
  close(
    computed((g) => g.normalize(g.constant(tensor([1, 5])), { epsilon: 0 }))
      .values,
    [-1, 1],
    1e-6,
  );
});

Deno.test("convolution, its transpose and pooling agree with plain loops", () => {
  for (const seed of range(20)) {
    const random = new Random(seed);
    const [stride, dilation, groups, taps] = range(4).map(() =>
      1 + random.below(2)
    );
    const [padding, side] = [random.below(2), 5];
    const x = wholeNumbers(random, [1, 2 * groups, side, side]);
    const w = wholeNumbers(random, [2 * groups, 2, taps, taps]);
    const out =
      Math.floor((side + 2 * padding - (taps - 1) * dilation - 1) / stride) + 1;
    const window = (channel: number, y: number, z: number, outside: number) =>
      range(taps).flatMap((ky) =>
        range(taps).map((kz) => {
          const [row, column] = [
            y * stride + ky * dilation - padding,
            z * stride + kz * dilation - padding,
          ];
          const inside = row >= 0 && row < side && column >= 0 && column < side;
          return inside
            ? valuesOf(x)[(channel * side + row) * side + column]
            : outside;
        })
      );
    const each = (f: (o: number, y: number, z: number) => number) =>
      range(2 * groups).flatMap((o) =>
        range(out).flatMap((y) => range(out).map((z) => f(o, y, z)))
      );
    const dot = (a: number[], b: number[]) =>
      a.reduce((sum, value, i) => sum + value * b[i], 0);
    const options = { stride, dilation, padding };
    const convolved = computed((g) =>
      g.conv(g.constant(x), g.constant(w), { ...options, groups })
    );
    deepStrictEqual(
      convolved.values,
      each((o, y, z) =>
        dot(
          range(2).flatMap((c) => window((o & ~1) + c, y, z, 0)),
          valuesOf(w).slice(o * 2 * taps * taps),
        )
      ),
    );
    deepStrictEqual(
      computed((g) => g.maxPool(g.constant(x), taps, options)).values,
      each((c, y, z) => Math.max(...window(c, y, z, -Infinity))),
    );
    close(
      computed((g) => g.averagePool(g.constant(x), taps, options)).values,
      each((c, y, z) => dot(window(c, y, z, 0), [1, 1, 1, 1]) / taps ** 2),
      0,
    );
    if (groups > 1) continue;
    // The transpose is defined by ⟨conv(x), y⟩ = ⟨x, convTranspose(y)⟩.
    const y = wholeNumbers(random, convolved.shape);
    const back = computed((g) =>
      g.convTranspose(g.constant(y), g.constant(w), options)
    );
    if (back.shape[2] === side) {
      deepStrictEqual(
        dot(back.values, valuesOf(x)),
        dot(convolved.values, valuesOf(y)),
      );
    }
  }
});

Deno.test("Sort and TopK break ties by index and put NaN last", () => {
  const x = tensor([2, NaN, 1, 2, 0, 0, -1, 5], { shape: [2, 4] });
  deepStrictEqual(computed((g) => g.sort(g.constant(x)).indices).values, [
    2,
    0,
    3,
    1,
    2,
    0,
    1,
    3,
  ]);
  deepStrictEqual(
    computed((g) => g.sort(g.constant(x), { descending: true }).indices).values,
    [1, 0, 3, 2, 3, 0, 1, 2],
  );
  deepStrictEqual(computed((g) => g.topK(g.constant(x), 2).values), {
    shape: [2, 2],
    values: [NaN, 2, 5, 0],
  });
  deepStrictEqual(
    computed((g) => g.topK(g.constant(x), 1, { smallest: true }).values).values,
    [1, -1],
  );
});

Deno.test("the NMS node pads its rows, in both conventions, compiled or not", async () => {
  const g = new GraphBuilder();
  const boxes = g.constant(
    tensor([0, 0, 10, 10, 0, 1, 10, 11, 20, 20, 30, 30], { shape: [1, 3, 4] }),
  );
  const scores = g.relu(g.input("scores", { shape: [1, 2, 3] }));
  const onnx = g.nms(boxes, scores, {
    scoreThreshold: 0.3,
    maxOutputBoxesPerClass: 2,
  });
  g.output("onnx", onnx.selected);
  g.output("counts", onnx.counts);
  g.output(
    "paddle",
    g.nms(boxes, scores, {
      convention: "paddle",
      scoreThreshold: 0.3,
      keepTopK: 2,
    }).selected,
  );
  const inputs = {
    scores: tensor([0.8, 0.9, 0.4, 0.7, 0.6, 0.1], { shape: [1, 2, 3] }),
  };
  using compiled = await compileGraph(g.build(), {
    backend: "wasm",
    threads: 1,
  });
  for (
    const run of [await runGraph(g.build(), inputs), await compiled.run(inputs)]
  ) {
    deepStrictEqual(stream(run, "onnx"), [
      0,
      0,
      1,
      0,
      0,
      2,
      0,
      1,
      0,
      -1,
      -1,
      -1,
    ]);
    deepStrictEqual([stream(run, "counts"), stream(run, "paddle")], [[3], [
      0,
      1,
      0,
      -1,
      -1,
      -1,
    ]]);
  }
});

Deno.test("transcoding turns values into spikes and back", async () => {
  const through = async (
    code: "rate" | "poisson" | "first-spike",
    steps: number,
  ) => {
    const g = new GraphBuilder();
    const spikes = g.toSpikes(g.input("x", { shape: [5] }), { code, steps });
    g.output("spikes", spikes);
    g.output(
      "y",
      g.toValues(spikes, {
        code: code === "first-spike" ? code : "count",
        steps,
      }),
    );
    const run = await runGraph(g.build(), { x: tensor([-1, 0.2, 0.7, 1, 3]) });
    return {
      y: stream(run, "y"),
      train: run.outputs.spikes.map(({ data }) => data[1]).join(""),
    };
  };
  deepStrictEqual(await through("rate", 10), {
    y: [0, 2, 7, 10, 10],
    train: "0000100001",
  });
  deepStrictEqual(await through("first-spike", 10), {
    y: [0, 0.2, 0.7, 1, 1].map(Math.fround),
    train: "0000000010",
  });
  close((await through("poisson", 4000)).y.map((count) => count / 4000), [
    0,
    0.2,
    0.7,
    1,
    1,
  ], 0.02);
});

Deno.test("an ANN and an SNN run in one graph, each at its own pace", async () => {
  const g = new GraphBuilder();
  const features = g.network(
    "ann",
    () =>
      g.matmul(
        g.input("x", { shape: [2] }),
        g.constant(tensor([1, -1, 1, 1], { shape: [2, 2] })),
        { name: "dense", neuron: { type: "MP", activation: "relu" } },
      ),
  );
  const spikes = g.network(
    "snn",
    () =>
      g.matmul(
        g.toSpikes(features, { code: "rate", steps: 8 }),
        g.constant(tensor([1, 0, 0, 2], { shape: [2, 2] })),
        { name: "lif", neuron: { type: "LIF", V_TH0: 1.5, TW: 8 } },
      ),
  );
  g.output("counts", g.toValues(spikes, { code: "count", steps: 8 }));
  const inputs = { x: [tensor([0.25, 0.75]), tensor([0.5, 0])] };
  const run = await runGraph(g.build(), inputs);
  // Features (1, 0.5) and (0.5, 0); the first neuron needs two spikes to fire.
  deepStrictEqual([stream(run, "counts"), run.firings.dense, run.firings.lif], [
    [4, 4, 2, 0],
    2,
    16,
  ]);
  using compiled = await compileGraph(g.build(), {
    backend: "wasm",
    threads: 1,
  });
  deepStrictEqual(stream(await compiled.run(inputs), "counts"), [4, 4, 2, 0]);
  deepStrictEqual(compiled.profile().map(({ calls }) => calls).sort(), [16, 2]);
});

Deno.test("TAU_M and V_EXT give the leak, and must agree with it", async () => {
  const spikes = async (neuron: object) => {
    const g = new GraphBuilder();
    g.output(
      "s",
      g.map("x", { x: g.input("x") }, {
        name: "cell",
        neuron: { type: "LIF", V_TH0: 1.7, ...neuron },
      }),
    );
    return stream(await runGraph(g.build(), { x: Array(7).fill(0) }), "s").join(
      "",
    );
  };
  // Without input v runs 0, 1, 1.5, 1.75 and is reset.
  deepStrictEqual(await spikes({ TAU_M: 2, V_EXT: 2 }), "0001001");
  deepStrictEqual(
    await spikes({ VLEAKY_ALPHA: 0.5, VLEAKY_BETA: 1 }),
    "0001001",
  );
  await refuses(
    () => spikes({ TAU_M: 2, VLEAKY_ALPHA: 0.9 }),
    /"cell".*VLEAKY_ALPHA/,
  );
  await refuses(() => spikes({ V_TH: 1 }), /no option "V_TH"/);
});

function withCode(source: string, name = "c") {
  const g = new GraphBuilder();
  const x = g.input("x", { shape: [3] });
  const outputs = [{ dtype: "f32", shape: [3] }, {
    dtype: "i32",
    shape: [],
  }] as const;
  const [y, calls] = g.code([x], { name, source, entry: "f", outputs });
  g.output("y", g.add(y, x));
  g.output("calls", calls);
  return g.build();
}

const ROOTS = `#include <math.h>
void f(float *x, float *y, int32_t *calls) {
  static int count;
  for (int i = 0; i < 3; i++) { y[i] = sqrtf(x[i]); x[i] = -1; }
  *calls = ++count;
}`;
const SQUARES = { x: [tensor([1, 4, 9]), tensor([0, 16, 25])] };

testNeeding(
  ["cc"],
  "a code node fires like a compute block, and cannot spoil shared tokens",
  async () => {
    const graph = withCode(ROOTS, "*/ \n#error");
    const run = await runGraph(graph, SQUARES);
    deepStrictEqual([stream(run, "y"), stream(run, "calls")], [[
      2,
      6,
      12,
      0,
      20,
      30,
    ], [1, 2]]);
    using compiled = await compileGraph(graph, { backend: "wasm", threads: 1 });
    deepStrictEqual(stream(await compiled.run(SQUARES), "y"), stream(run, "y"));
  },
);

testNeeding(
  ["cc"],
  "C from elsewhere runs only when it is allowed",
  async () => {
    const own = withCode(ROOTS);
    const loaded = parseGraph(stringifyGraph(own));
    const g = new GraphBuilder();
    g.include("inner", loaded, { x: g.input("x", { shape: [3] }) });
    const edited: TaskGraph = {
      ...own,
      nodes: own.nodes.map((node) =>
        node.kind === "code" ? { ...node, source: `${ROOTS} ` } : node
      ),
    };
    for (const graph of [loaded, structuredClone(own), g.build(), edited]) {
      await refuses(
        () => runGraph(graph, SQUARES),
        /code node ".*c" holds C.*allowCode/,
      );
      await refuses(() => compileGraph(graph), /allowCode/);
    }
    ok(
      stream(await runGraph(loaded, SQUARES, { allowCode: true }), "y")
        .includes(30),
    );
  },
);

testNeeding(
  ["cc"],
  "C that does not compile or fit its ports is refused with the node",
  async () => {
    const fails = (source: string, cause: string) =>
      refuses(
        () => runGraph(withCode(source), SQUARES),
        RegExp(`code node "c": its C does not compile[^]*${cause}`),
      );
    await fails(
      "\nvoid f(float *x, float *y, int *n) { y[0] = nope; }",
      "source:2:.*nope",
    );
    await fails("void g(void) {}", "implicit");
    await fails("void f(double *x, float *y, int *n) {}", "incompatible");
    await fails(
      "void h(void); void f(float *x, float *y, int *n) { h(); }",
      "undefined",
    );
  },
);
