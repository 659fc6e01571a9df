import { deepStrictEqual, ok } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import { type Tensor, tensor } from "../../lib/core/tensor.ts";
import {
  compileGraph,
  gradientGraph,
  GraphBuilder,
  runGraph,
  splitOverCores,
  type TaskGraph,
  unrollTime,
  type Value,
} from "../../lib/taskir/mod.ts";
import {
  trainLifNetwork,
  trainMlp,
} from "../../experiments/taskir/training.ts";
import { close, filled, range, refuses, stream, valuesOf } from "./support.ts";

type Inputs = Record<string, Tensor>;

async function finiteDifferences(
  graph: TaskGraph,
  inputs: Inputs,
  name: string,
) {
  const h = 1e-6;
  const values = valuesOf(inputs[name]);
  const nudged = values.flatMap((_, i) =>
    [h, -h].map((d) =>
      tensor(values.with(i, values[i] + d), {
        dtype: "f64",
        shape: inputs[name].shape,
      })
    )
  );
  const streams = Object.entries(inputs).map((
    [key, token],
  ) => [key, key === name ? nudged : nudged.map(() => token)]);
  const losses = stream(
    await runGraph(graph, Object.fromEntries(streams)),
    "loss",
  );
  return values.map((_, i) => (losses[2 * i] - losses[2 * i + 1]) / (2 * h));
}

type Build = (g: GraphBuilder, a: Value, b: Value) => Value;

const CASES: Record<string, [number[], number[], Build]> = {
  "maths functions": [
    [2, 3],
    [3],
    (g, a, b) =>
      g.map(
        "sin(a) * cos(b) + exp(a / (2 + abs(b))) - log(1 + a * a) + sqrt(2 + erf(b)) + pow(1 + a * a, b) + a % (3 + b) + floor(a)",
        { a, b },
      ),
  ],
  "choices": [
    [5],
    [5],
    (g, a, b) => g.map("a > 0 ? sqrt(a) * min(a, b) : max(-b, a)", { a, b }),
  ],
  "a dense layer with MP neurons": [
    [2, 3],
    [3, 3],
    (g, a, b) =>
      g.matmul(g.sigmoid(a), b, {
        bias: g.reduce("mean", a, { axes: [0] }),
        neuron: { type: "MP", activation: "tanh" },
      }),
  ],
  "a strided, grouped convolution": [
    [1, 2, 4, 4],
    [4, 1, 2, 3],
    (g, a, b) =>
      g.relu(g.conv(a, b, { stride: [2, 1], padding: 1, groups: 2 })),
  ],
  "a transposed convolution": [
    [1, 2, 3],
    [2, 2, 3],
    (g, a, b) => g.convTranspose(a, b, { stride: 2, padding: 1 }),
  ],
  "pooling": [
    [1, 1, 4, 4],
    [1, 1, 4, 4],
    (g, a, b) =>
      g.multiply(
        g.maxPool(a, 3, { stride: 2, padding: 1 }),
        g.averagePool(b, 2),
      ),
  ],
  "softmax and normalisation": [
    [2, 4],
    [2, 4],
    (g, a, b) => g.multiply(g.softmax(a), g.normalize(b)),
  ],
  "a product with a zero": [
    [2, 3],
    [],
    (g, a, b) =>
      g.reduce(
        "product",
        g.map("a * b", {
          a: g.pad(a, { before: [0, 1], after: [1, 0], fill: 1 }),
          b,
        }),
        { axes: [1] },
      ),
  ],
  "rearrangements": [[2, 3], [3, 2], (g, a, b) => {
    const joined = g.concatenate([
      a,
      g.permute(b, [1, 0]),
      g.shift(g.reshape(b, [2, 3]), [0, 1]),
    ], 0);
    return g.pad(
      g.slice(joined, { start: [5, 0], size: [3, 2], step: [-2, 2] }),
      { before: [2, 0], after: [0, 3], fill: "reflect" },
    );
  }],
  "sorting": [
    [2, 4],
    [2, 2],
    (g, a, b) => g.multiply(g.topK(a, 2).values, g.sort(b).values),
  ],
  "a maximum from initial values": [
    [3, 2],
    [3],
    (g, a, b) =>
      g.loop({
        loops: { i: 3, k: 2 },
        inputs: { a },
        op: "a[i, k] * a[2 - i, k]",
        reduce: { op: "max", loops: ["k"] },
        initial: b,
      }),
  ],
  "overwritten initial values": [
    [2],
    [5],
    (g, a, b) =>
      g.loop({
        loops: { i: 2 },
        inputs: { a },
        op: "a[i]",
        output: ["2 * i"],
        shape: [5],
        initial: b,
      }),
  ],
  "an unused input": [[2], [2], (g, a) => g.tanh(a)],
};

for (const [name, [shapeA, shapeB, build]] of Object.entries(CASES)) {
  Deno.test(`the gradient of ${name} agrees with finite differences`, async () => {
    const random = new Random(3);
    const normal = (shape: readonly number[]) =>
      filled(shape, "f64", () => random.normal());
    const g = new GraphBuilder();
    const y = build(
      g,
      g.input("a", { shape: shapeA, dtype: "f64" }),
      g.input("b", { shape: shapeB, dtype: "f64" }),
    );
    g.output(
      "loss",
      g.reduce("sum", g.multiply(y, g.constant(normal(y.shape)))),
    );
    const graph = g.build();
    const inputs = { a: normal(shapeA), b: normal(shapeB) };
    if (name.includes("zero")) inputs.a.data[1] = 0;
    const options = { of: "loss", by: ["a", "b"] };
    const run = await runGraph(gradientGraph(graph, options), inputs);
    close(
      stream(run, "loss"),
      stream(await runGraph(graph, inputs), "loss"),
      1e-12,
    );
    const split = await runGraph(
      gradientGraph(splitOverCores(graph, { cores: 2 }), options),
      inputs,
    );
    using compiled = await compileGraph(gradientGraph(graph, options), {
      backend: "interpreter",
      threads: 1,
    });
    for (const input of options.by) {
      const gradient = stream(run, `${input}.grad`);
      close(
        gradient,
        await finiteDifferences(graph, inputs, input),
        1e-6,
        input,
      );
      close(stream(split, `${input}.grad`), gradient, 1e-10, `split ${input}`);
      close(
        stream(await compiled.run(inputs), `${input}.grad`),
        gradient,
        1e-10,
        `compiled ${input}`,
      );
    }
  });
}

Deno.test("a saturated sigmoid has gradient 0, equal maxima share, and constants have gradients", async () => {
  const g = new GraphBuilder();
  const x = g.constant(tensor([-200, 200, 200]), { name: "x" });
  g.output("loss", g.add(g.reduce("sum", g.sigmoid(x)), g.reduce("max", x)));
  deepStrictEqual(
    stream(
      await runGraph(gradientGraph(g.build(), { of: "loss", by: ["x"] })),
      "x.grad",
    ),
    [0, 0.5, 0.5],
  );
});

const LIF = {
  V_TH0: 0.6,
  V_RESET: -0.1,
  V_REST: 0.05,
  VLEAKY_ALPHA: 0.8,
  VLEAKY_BETA: 0.01,
  VTH_ALPHA: 0.9,
  VTH_BETA: 0.01,
  VTH_INCRE: 0.2,
  TW: 5,
};
const STEPS = 8;

function lifLayer(surrogateWidth?: number) {
  const g = new GraphBuilder();
  const [x, w] = [
    g.input("x", { shape: [3], dtype: "f64" }),
    g.input("w", { shape: [3, 1], dtype: "f64" }),
  ];
  g.output(
    "s",
    g.matmul(x, w, { neuron: { type: "LIF", ...LIF, surrogateWidth } }),
  );
  return g.build();
}

/** Forward-mode differentiation of the LIF equations by one weight. */
function lifByHand(x: number[][], w: number[], by: number, width: number) {
  let [v, dv, theta, dTheta, gradient] = [LIF.V_REST, 0, 0, 0, 0];
  const spikes = x.map((row, t) => {
    v += row.reduce((sum, value, i) => sum + value * w[i], 0);
    dv += row[by];
    const margin = v - LIF.V_TH0 - theta;
    const s = margin > 0 ? 1 : 0;
    const ds = Math.abs(margin) < width / 2 ? (dv - dTheta) / width : 0;
    dv = LIF.VLEAKY_ALPHA * (dv * (1 - s) + (LIF.V_RESET - v) * ds);
    v = LIF.VLEAKY_ALPHA * (s ? LIF.V_RESET : v) + LIF.VLEAKY_BETA;
    theta = LIF.VTH_ALPHA * theta + LIF.VTH_BETA + s * LIF.VTH_INCRE;
    dTheta = LIF.VTH_ALPHA * dTheta + ds * LIF.VTH_INCRE;
    if ((t + 1) % LIF.TW === 0) [v, dv] = [LIF.V_REST, 0];
    gradient += ds;
    return s;
  });
  return { spikes, gradient };
}

Deno.test("unrolled LIF neurons spike as stepped ones, with the box surrogate as gradient", async () => {
  for (const seed of range(6)) {
    const random = new Random(seed);
    const width = seed % 2 ? 0.7 : undefined;
    const x = range(STEPS).map(() => range(3).map(() => random.float()));
    const w = filled([3, 1], "f64", () => random.float() / 2);
    const g = new GraphBuilder();
    const { s } = g.include(
      "net",
      unrollTime(lifLayer(width), { steps: STEPS, sequences: ["x"] }),
      {
        x: g.input("x", { shape: [STEPS, 3], dtype: "f64" }),
        w: g.input("w", { shape: [3, 1], dtype: "f64" }),
      },
    );
    g.output("s", s);
    g.output("loss", g.reduce("sum", s));
    const run = await runGraph(
      gradientGraph(g.build(), { of: "loss", by: ["w"] }),
      { x: tensor(x.flat(), { dtype: "f64", shape: [STEPS, 3] }), w },
    );
    const stepped = await runGraph(lifLayer(width), {
      x: x.map((row) => tensor(row, { dtype: "f64" })),
      w: x.map(() => w),
    });
    const expected = range(3).map((by) =>
      lifByHand(x, valuesOf(w), by, width ?? 1)
    );
    deepStrictEqual(stream(stepped, "s"), expected[0].spikes);
    deepStrictEqual(stream(run, "s"), expected[0].spikes);
    close(
      stream(run, "w.grad"),
      expected.map(({ gradient }) => gradient),
      1e-12,
      `seed ${seed}`,
    );
    ok(expected[0].gradient !== 0);
  }
});

Deno.test("an MLP and a LIF network learn generated data", async () => {
  for (const train of [trainMlp, trainLifNetwork]) {
    const history = await train(1);
    const [first, last] = [history[0], history.at(-1)!];
    ok(
      first.accuracy < 0.75 && last.accuracy > 0.9 &&
        last.loss < first.loss / 2,
      JSON.stringify([first, last]),
    );
  }
});

Deno.test("what cannot be differentiated is refused", async () => {
  const g = new GraphBuilder();
  const x = g.input("x", { shape: [2] });
  g.input("n", { dtype: "i32" });
  g.output("y", x);
  g.output(
    "loss",
    g.reduce(
      "sum",
      g.map("x", { x }, { name: "cell", neuron: { type: "LIF" } }),
    ),
  );
  await refuses(
    () => gradientGraph(g.build(), { of: "y", by: ["x"] }),
    /"y" is f32\[2\], expected a single float/,
  );
  await refuses(
    () => gradientGraph(g.build(), { of: "loss", by: ["n"] }),
    /"n": it is not a float input or constant/,
  );
  await refuses(
    () => gradientGraph(g.build(), { of: "loss", by: ["x"] }),
    /"cell" has LIF neurons; call unrollTime/,
  );
  g.switch([x], [[1]], { name: "gate" });
  await refuses(
    () => gradientGraph(g.build(), { of: "loss", by: ["x"] }),
    /switch node "gate" cannot be differentiated/,
  );
});
