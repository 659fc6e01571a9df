import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { isInputError } from "../../lib/core/errors.ts";
import type { Random } from "../../lib/core/random.ts";
import {
  foldConstants,
  fuseLoops,
  fuseNodes,
  GraphBuilder,
  parseGraph,
  removeDeadNodes,
  reorderLoops,
  runGraph,
  splitOverCores,
  stringifyGraph,
  type TaskGraph,
} from "../../lib/taskir/mod.ts";
import { randomGraph } from "./random_graph.ts";
import { counting, range, refuses, sameOutputs, stream } from "./support.ts";

const GRAPHS = Number(Deno.env.get("NEUROLOOM_TASKIR_GRAPHS") ?? 25);

const loopNodes = (graph: TaskGraph) =>
  graph.nodes.filter((node) => node.kind === "loop");
const shuffled = (random: Random, names: readonly { name: string }[]) =>
  random.shuffle(names.map(({ name }) => name));

const PASSES: Record<string, (graph: TaskGraph, random: Random) => TaskGraph> =
  {
    foldConstants,
    removeDeadNodes,
    fuseNodes,
    reorderLoops: (graph) => reorderLoops(graph),
    "reorderLoops at random": (graph, random) =>
      loopNodes(graph).reduce(
        (g, { name, loops }) =>
          reorderLoops(g, { node: name, loops: shuffled(random, loops) }),
        graph,
      ),
    fuseLoops: (graph, random) =>
      loopNodes(graph).filter(({ loops }) => loops.length > 1).reduce(
        (g, { name, loops }) =>
          fuseLoops(g, {
            node: name,
            loops: shuffled(random, loops).slice(0, 2),
          }),
        graph,
      ),
    splitOverCores: (graph, random) =>
      splitOverCores(graph, { cores: 2 + random.below(2) }),
    "splitOverCores on any loop": (graph, random) =>
      loopNodes(graph).reduce((g, { name, loops }) => {
        const [loop] = shuffled(
          random,
          loops.filter(({ unsplittable }) => !unsplittable),
        );
        return loop ? splitOverCores(g, { node: name, loop, cores: 3 }) : g;
      }, graph),
    JSON: (graph) => parseGraph(stringifyGraph(graph)),
  };

for (const [name, pass] of Object.entries(PASSES)) {
  Deno.test(`${name} keeps what random graphs compute`, async () => {
    let changed = 0;
    for (const seed of range(GRAPHS)) {
      const { graph, inputs, random } = randomGraph(seed);
      const before = stringifyGraph(graph);
      const after = pass(graph, random);
      strictEqual(
        stringifyGraph(graph),
        before,
        `seed ${seed}: the input changed`,
      );
      if (stringifyGraph(after) !== before) changed++;
      sameOutputs(
        await runGraph(after, inputs),
        await runGraph(graph, inputs),
        `seed ${seed}`,
      );
    }
    ok(
      name === "JSON" ? changed === 0 : changed > GRAPHS / 3,
      `${changed} graphs changed`,
    );
  });
}

Deno.test("passes compose in any order", async () => {
  for (const seed of range(GRAPHS, 1000)) {
    const { graph, inputs, random } = randomGraph(seed, { steps: 3 });
    let after = graph;
    const names = random.shuffle(Object.keys(PASSES)).slice(0, 4);
    for (const name of names) {
      try {
        after = PASSES[name](after, random);
      } catch (error) {
        if (!isInputError(error) || !/Cannot split/.test(error.message)) {
          throw new Error(`seed ${seed}: ${names}`, { cause: error });
        }
      }
    }
    sameOutputs(
      await runGraph(after, inputs),
      await runGraph(graph, inputs),
      `seed ${seed}: ${names}`,
    );
  }
});

Deno.test("folding computes constants and leaves nodes with state", async () => {
  const g = new GraphBuilder();
  const two = g.add(g.constant(1), g.constant(1));
  const spikes = g.map("two", { two }, {
    name: "lif",
    neuron: { type: "LIF", V_TH0: 3 },
  });
  g.output("y", g.add(g.input("x"), spikes, { name: "sum" }));
  const folded = foldConstants(g.build());
  deepStrictEqual(loopNodes(folded).map(({ name }) => name), ["lif", "sum"]);
  deepStrictEqual(stream(await runGraph(folded, { x: [0, 0, 0, 0] }), "y"), [
    0,
    1,
    0,
    1,
  ]);
});

Deno.test("dead nodes go, cycles among them too, and inputs stay", () => {
  const g = new GraphBuilder();
  const [x, unused] = [g.input("x"), g.input("unused")];
  const before = g.feedback({ like: unused });
  g.close(before, g.add(before, unused));
  g.output("y", x);
  deepStrictEqual(removeDeadNodes(g.build()).nodes.map(({ name }) => name), [
    "x",
    "unused",
    "y",
  ]);
});

function product(unsplittable: string[] = []) {
  const g = new GraphBuilder();
  const inputs = {
    a: g.input("a", { shape: [20, 30] }),
    b: g.input("b", { shape: [30, 40] }),
  };
  const reduce = { op: "sum", loops: ["k"] } as const;
  g.output(
    "c",
    g.loop({
      name: "mm",
      loops: { i: 20, j: 40, k: 30 },
      inputs,
      op: "a[i, k] * b[k, j]",
      reduce,
      unsplittable,
    }),
  );
  return g.build();
}

Deno.test("reordering a matrix product gives the i, k, j order", () => {
  deepStrictEqual(
    loopNodes(reorderLoops(product()))[0].loops.map(({ name }) => name),
    ["i", "k", "j"],
  );
});

Deno.test("fusion merges a chain, but not into a node that rereads elements", () => {
  const g = new GraphBuilder();
  const x = g.relu(g.tanh(g.permute(g.input("x", { shape: [4, 4] }), [1, 0])), {
    name: "relu",
  });
  g.output("y", g.matmul(x, g.constant(counting([4, 4])), { name: "mm" }));
  const work = fuseNodes(g.build()).nodes.filter(({ kind }) => kind !== "data");
  deepStrictEqual(work.map(({ name }) => name), ["relu", "mm"]);
});

Deno.test("each core gets only the box that it reads", () => {
  const { nodes, edges } = splitOverCores(product(), {
    cores: 4,
    node: "mm",
    loop: "j",
  });
  deepStrictEqual(nodes.flatMap(({ core }) => core ?? []), [0, 1, 2, 3]);
  deepStrictEqual(
    edges.filter(({ from }) => from.node === "b").map(({ from }) => from.box),
    [0, 10, 20, 30].map((column) => ({
      position: [0, column],
      size: [30, 10],
    })),
  );
});

Deno.test("an unsplittable loop is never split", async () => {
  const counts = (graph: TaskGraph) =>
    loopNodes(graph)[0].loops.map(({ count }) => count);
  deepStrictEqual(counts(splitOverCores(product(), { cores: 2 })), [
    20,
    20,
    30,
  ]);
  deepStrictEqual(counts(splitOverCores(product(["j"]), { cores: 2 })), [
    10,
    40,
    30,
  ]);
  deepStrictEqual(counts(splitOverCores(product(["i", "j"]), { cores: 2 })), [
    20,
    40,
    15,
  ]);
  const whole = product(["i", "j", "k"]);
  strictEqual(splitOverCores(whole, { cores: 2 }), whole);
  await refuses(
    () => splitOverCores(whole, { cores: 2, node: "mm", loop: "k" }),
    /loop k of "mm": it is unsplittable/,
  );
  const fused = fuseLoops(product(["j"]), { node: "mm", loops: ["i", "j"] });
  await refuses(
    () => splitOverCores(fused, { cores: 2, node: "mm", loop: "i_j" }),
    /unsplittable/,
  );
});

Deno.test("passes refuse unknown nodes and loops", async () => {
  await refuses(
    () => reorderLoops(product(), { node: "mm", loops: ["i", "j"] }),
    /expected 3 different/,
  );
  await refuses(
    () => fuseLoops(product(), { node: "mm", loops: ["i", "z"] }),
    /"z", expected one of i, j, k/,
  );
  await refuses(
    () => fuseLoops(product(), { node: "a", loops: ["i", "j"] }),
    /data node "a" has no loops/,
  );
  await refuses(() => splitOverCores(product(), { cores: 0 }), /cores is 0/);
});
