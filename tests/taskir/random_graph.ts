/** Random graphs on small whole numbers, so that every order of summation agrees. */
import { Random } from "../../lib/core/random.ts";
import { elementCount, tensor } from "../../lib/core/tensor.ts";
import { GraphBuilder, type Value } from "../../lib/taskir/mod.ts";
import { range, wholeNumbers } from "./support.ts";

export function randomGraph(seed: number, { control = true, steps = 7 } = {}) {
  const random = new Random(seed);
  const pick = <T>(items: readonly T[]) => items[random.below(items.length)];
  const between = (low: number, high: number) =>
    low + random.below(high - low + 1);
  const g = new GraphBuilder();
  const constant = (shape: readonly number[]) =>
    g.constant(wholeNumbers(random, shape));
  const tame = (x: Value) => g.map("clamp(x, -9, 9)", { x });
  const matrix = (x: Value) => g.reshape(x, [x.shape[0] ?? 1, -1]);
  const image = (x: Value) =>
    g.reshape(x, [
      1,
      ...x.shape.length > 2
        ? [x.shape[0], x.shape[1], -1]
        : [1, ...matrix(x).shape],
    ]);
  const lif = {
    type: "LIF",
    V_TH0: 2,
    VLEAKY_ALPHA: 0.5,
    VTH_INCRE: 1,
    TW: 2,
  } as const;
  const neuron = () =>
    pick([
      undefined,
      { type: "MP", activation: "relu" } as const,
      control ? lif : undefined,
    ]);

  const keepingShape: ((x: Value) => Value)[] = [
    (x) => g.relu(x),
    (x) =>
      tame(
        g.map("x * c - d", {
          x,
          c: constant(x.shape.slice(1)),
          d: g.relu(constant([])),
        }),
      ),
    (x) => g.map("f32(i32(x) % 3) + (x > 0 ? 1 : abs(x))", { x }),
    (x) =>
      g.shift(x, x.shape.map(() => between(-2, 2)), {
        fill: pick([1, "wrap"] as const),
      }),
    (x) => g.subtract(x, g.reduce("max", x, { keepAxes: true })),
  ];
  const reshaping: ((x: Value) => Value)[] = [
    (x) => g.permute(x, random.shuffle([...x.shape.keys()])),
    (x) => g.reshape(x, random.shuffle([...x.shape, 1]).slice(0, 9)),
    (x) => {
      const margin = () =>
        x.shape.map(() => random.below(4) ? 0 : between(1, 3));
      return g.pad(x, {
        before: margin(),
        after: margin(),
        fill: pick([2, "edge", "reflect", "wrap"] as const),
      });
    },
    (x) => {
      const size = x.shape.map((n) => between(1, n));
      return g.slice(x, {
        start: x.shape.map((n) => n - 1),
        size,
        step: size.map(() => -1),
      });
    },
    (x) =>
      x.shape.length
        ? g.concatenate([x, g.relu(x), x], random.below(x.shape.length))
        : x,
    (x) =>
      tame(
        g.reduce(pick(["sum", "max", "min"] as const), x, {
          axes: [...x.shape.keys()].filter(() => !random.below(3)),
        }),
      ),
    (x) => {
      const a = matrix(x);
      const n = between(1, 5);
      return tame(
        g.matmul(a, constant([a.shape[1], n]), {
          bias: constant([n]),
          neuron: neuron(),
        }),
      );
    },
    (x) => {
      const a = image(x);
      const n = between(1, 3);
      const options = {
        padding: 1,
        stride: between(1, 2),
        bias: constant([n]),
        neuron: neuron(),
      };
      return tame(g.conv(a, constant([n, a.shape[1], 3, 2]), options));
    },
    (x) => g.maxPool(image(x), 2, { padding: 1 }),
    (x) => g.topK(matrix(x), 1).values,
    (x) => {
      const a = matrix(x);
      const [i, j] = a.shape;
      return g.loop({
        loops: { i, j },
        inputs: { a, order: g.sort(a).indices },
        op: `a[i, clamp(order[i, j], 0, ${j - 1})] + f32(j)`,
        unsplittable: ["j"],
      });
    },
    (x) => {
      const a = g.reshape(x, [-1]);
      return tame(g.loop({
        loops: { i: a.shape[0] },
        inputs: { a },
        op: "a[i]",
        output: ["i32(a[i]) % 4"],
        reduce: { op: "sum", loops: ["i"] },
        initial: constant([4]),
      }));
    },
    (x) => {
      const a = g.reshape(x, [-1]);
      return g.loop({
        loops: { i: a.shape[0] },
        inputs: { a },
        op: "a[i]",
        output: ["2 * i + 1"],
      });
    },
  ];
  const same = (x: Value) => pick(keepingShape)(x);
  const controlling: ((x: Value) => Value)[] = [
    (x) =>
      g.ifElse(
        g.predicate("positive", [g.reduce("sum", x)]),
        [x],
        (a) => [same(same(a))],
        (a) => [same(a)],
      )[0],
    (x) => {
      const count = g.map("i32(top) % 4", { top: g.reduce("max", x) });
      return g.whileLoop(
        [x, count],
        (_, n) => n,
        (a, n) => [tame(same(a)), g.map("n - 1", { n })],
      )[0];
    },
    (x) => {
      const before = g.feedback({ initial: [wholeNumbers(random, x.shape)] });
      const sum = tame(g.add(x, same(before)));
      g.close(before, sum);
      return sum;
    },
    (x) => {
      const coin = g.predicate({ test: "random", probability: 0.5, seed }, [x]);
      return g.ifElse(coin, [x], (a) => [a], (a) => [same(a)])[0];
    },
  ];

  const shape = range(between(1, 3)).map(() => between(1, 5));
  const pool = [g.input("x", { shape }), g.input("y", { shape })];
  pool.push(g.add(pool[0], pool[1]));
  for (let step = 0; step < steps; step++) {
    const small = pool.filter((x) =>
      elementCount(x.shape) <= 200 && x.shape.length < 6
    );
    const x = random.below(3) ? small.at(-1)! : pick(small);
    const twin = pool.find((other) =>
      other !== x && `${other.shape}` === `${x.shape}`
    );
    if (twin && !random.below(5)) pool.push(tame(g.multiply(x, twin)));
    else {pool.push(
        pick(
          pick([
            keepingShape,
            reshaping,
            reshaping,
            control ? controlling : reshaping,
          ]),
        )(x),
      );}
  }
  g.output("last", pool.at(-1)!);
  g.output("some", pick(pool));
  const tokens = () => range(3).map(() => wholeNumbers(random, shape));
  g.output("fixed", g.relu(g.constant(tensor([-1, 2]))));
  return { graph: g.build(), inputs: { x: tokens(), y: tokens() }, random };
}
