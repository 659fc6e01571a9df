/** Trains a small MLP and a small LIF network on generated data with the gradient pass. */
import { Random } from "../../lib/core/random.ts";
import { elementCount, type Tensor, tensor } from "../../lib/core/tensor.ts";
import {
  gradientGraph,
  GraphBuilder,
  runGraph,
  type TaskGraph,
  unrollTime,
  type Value,
} from "../../lib/taskir/mod.ts";

/** The loss and accuracy on a batch that the network has not yet seen. */
export type TrainingStep = { step: number; loss: number; accuracy: number };

type Tensors = Record<string, Tensor<"f32">>;

const BATCH = 64;

function generate(
  shape: number[],
  value: (index: number) => number,
): Tensor<"f32"> {
  return tensor(
    Array.from({ length: elementCount(shape) }, (_, i) => value(i)),
    { shape },
  );
}

function oneHot(labels: readonly number[], classes: number): Tensor<"f32"> {
  return generate(
    [BATCH, classes],
    (i) => Number(labels[Math.floor(i / classes)] === i % classes),
  );
}

function inputsLike(g: GraphBuilder, tensors: Tensors): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(tensors).map((
      [name, { shape }],
    ) => [name, g.input(name, { shape })]),
  );
}

/** Ends a graph with the cross-entropy and the accuracy of `scores`. */
function classify(g: GraphBuilder, scores: Value): TaskGraph {
  const labels = g.input("labels", { shape: scores.shape });
  const p = g.softmax(scores);
  g.output(
    "loss",
    g.reduce("sum", g.map(`-labels * log(p + 1e-9) / ${BATCH}`, { labels, p })),
  );
  const best = g.topK(scores, 1).indices;
  g.output(
    "accuracy",
    g.loop({
      loops: { i: BATCH },
      inputs: { labels, best },
      op: `labels[i, clamp(best[i, 0], 0, ${scores.shape[1] - 1})] / ${BATCH}`,
      reduce: { op: "sum", loops: ["i"] },
    }),
  );
  return g.build();
}

/** Gradient descent with momentum, on a fresh batch at each step. */
async function descend(
  graph: TaskGraph,
  weights: Tensors,
  nextBatch: () => Tensors,
  { steps, rate }: { steps: number; rate: number },
): Promise<TrainingStep[]> {
  const names = Object.keys(weights);
  const training = gradientGraph(graph, { of: "loss", by: names });
  const velocities = names.map((name) =>
    new Float32Array(weights[name].data.length)
  );
  const history: TrainingStep[] = [];
  for (let step = 0; step < steps; step++) {
    const { outputs } = await runGraph(training, {
      ...weights,
      ...nextBatch(),
    });
    const result = (name: string): Float32Array =>
      outputs[name][0].data as Float32Array;
    history.push({
      step,
      loss: result("loss")[0],
      accuracy: result("accuracy")[0],
    });
    names.forEach((name, n) =>
      result(`${name}.grad`).forEach((slope, i) => {
        velocities[n][i] = 0.8 * velocities[n][i] - rate * slope;
        weights[name].data[i] += velocities[n][i];
      })
    );
  }
  return history;
}

/** A 2-16-2 network learns whether a point's coordinates have equal signs. */
export function trainMlp(seed: number): Promise<TrainingStep[]> {
  const random = new Random(seed);
  const weights = {
    w1: generate([2, 16], () => random.normal()),
    b1: generate([16], () => random.normal() / 2),
    w2: generate([16, 2], () => random.normal() / 10),
  };
  const g = new GraphBuilder();
  const { w1, b1, w2 } = inputsLike(g, weights);
  const hidden = g.matmul(g.input("x", { shape: [BATCH, 2] }), w1, {
    bias: b1,
    neuron: { type: "MP", activation: "tanh" },
  });
  const nextBatch = (): Tensors => {
    const x = generate([BATCH, 2], () => random.normal());
    const labels = Array.from(
      { length: BATCH },
      (_, i) => Number(x.data[2 * i] * x.data[2 * i + 1] > 0),
    );
    return { x, labels: oneHot(labels, 2) };
  };
  return descend(classify(g, g.matmul(hidden, w2)), weights, nextBatch, {
    steps: 60,
    rate: 0.3,
  });
}

/** Two layers of LIF neurons learn which third of 12 Poisson channels is the busiest. */
export function trainLifNetwork(seed: number): Promise<TrainingStep[]> {
  const [steps, channels, classes] = [6, 12, 3];
  const random = new Random(seed);
  const weights = {
    w1: generate([channels, 12], () => random.normal() / 4 + 0.1),
    w2: generate([12, classes], () => random.normal() / 4 + 0.1),
  };
  const neuron = { type: "LIF", V_TH0: 1, VLEAKY_ALPHA: 0.8 } as const;
  const net = new GraphBuilder();
  const { w1, w2 } = inputsLike(net, weights);
  const hidden = net.matmul(net.input("x", { shape: [BATCH, channels] }), w1, {
    neuron,
  });
  net.output("spikes", net.matmul(hidden, w2, { neuron }));

  const g = new GraphBuilder();
  const { spikes } = g.include(
    "net",
    unrollTime(net.build(), { steps, sequences: ["x"] }),
    {
      x: g.input("x", { shape: [steps, BATCH, channels] }),
      ...inputsLike(g, weights),
    },
  );
  const nextBatch = (): Tensors => {
    const labels = Array.from({ length: BATCH }, () => random.below(classes));
    const x = generate([steps, BATCH, channels], (i) => {
      const isBusy = i % classes === labels[Math.floor(i / channels) % BATCH];
      return Number(random.float() < (isBusy ? 0.6 : 0.15));
    });
    return { x, labels: oneHot(labels, classes) };
  };
  return descend(
    classify(g, g.reduce("sum", spikes, { axes: [0] })),
    weights,
    nextBatch,
    { steps: 25, rate: 0.03 },
  );
}
