import { deepStrictEqual, match, ok, rejects, strictEqual } from "node:assert";
import { tensor, zeros } from "../../lib/core/tensor.ts";
import {
  DeadlockError,
  firingChart,
  GraphBuilder,
  runGraph,
  type TaskGraph,
  type Value,
} from "../../lib/taskir/mod.ts";
import { randomGraph } from "./random_graph.ts";
import { counting, range, refuses, sameOutputs, stream } from "./support.ts";

const switchToken = (rows: number[][]) =>
  tensor(rows.flat(), { dtype: "bool", shape: [rows.length, rows[0].length] });
const inputsOf = (g: GraphBuilder, count: number) =>
  range(count).map((i) => g.input(`s${i}`));
const publish = (g: GraphBuilder, values: Value[]) =>
  values.forEach((value, i) => g.output(`o${i}`, value));

Deno.test("a compute block takes one token from each edge and sends one on each", async () => {
  const g = new GraphBuilder();
  const sum = g.add(g.input("a"), g.input("b"), { name: "sum" });
  publish(g, [sum, sum]);
  const run = await runGraph(g.build(), { a: [1, 2, 3], b: [10, 20] }, {
    allowLeftovers: true,
  });
  deepStrictEqual([stream(run, "o0"), stream(run, "o1")], [[11, 22], [11, 22]]);
  deepStrictEqual([run.firings.sum, run.leftovers], [2, 1]);
});

Deno.test("storage blocks split, copy and join by their boxes", async () => {
  const box = (position: number[], size: number[]) => ({ position, size });
  const graph: TaskGraph = {
    nodes: [{ kind: "data", name: "x", dtype: "f32", shape: [2, 3] }, {
      kind: "data",
      name: "y",
    }],
    edges: [
      {
        from: { node: "x", port: 0, box: box([0, 1], [2, 2]) },
        to: { node: "y", port: 0, box: box([0, 0], [2, 2]) },
      },
      {
        from: { node: "x", port: 0, box: box([0, 0], [2, 2]) },
        to: { node: "y", port: 0, box: box([0, 2], [2, 2]) },
      },
    ],
    inputs: ["x"],
    outputs: ["y"],
  };
  const run = await runGraph(graph, { x: counting([2, 3]) });
  deepStrictEqual([run.outputs.y[0].shape, stream(run, "y")], [[2, 4], [
    1,
    2,
    0,
    1,
    4,
    5,
    3,
    4,
  ]]);
});

Deno.test("the 4-3 switch of the specification, fed from stored switch tokens", async () => {
  const g = new GraphBuilder();
  publish(
    g,
    g.switch(
      inputsOf(g, 4),
      g.input("control", { shape: [4, 3], isSwitch: true }),
    ),
  );
  const control = [
    switchToken([[0, 0, 1], [1, 0, 0], [0, 1, 1], [0, 0, 1]]),
    switchToken([[0, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 0]]),
  ];
  const run = await runGraph(g.build(), {
    s0: 1,
    s1: [2, 5],
    s2: 3,
    s3: 4,
    control,
  });
  deepStrictEqual(range(3).map((i) => stream(run, `o${i}`)), [[2, 5], [3, 5], [
    1,
    3,
    4,
  ]]);
});

Deno.test("a static 1-2 switch copies, and a static 3-1 switch obeys its dependency", async () => {
  const merged = async (
    dependency: string | undefined,
    s0: number[],
    s1: number[],
    s2: number[],
  ) => {
    const g = new GraphBuilder();
    publish(
      g,
      g.switch(g.switch(inputsOf(g, 3), [[1], [1], [1]], { dependency }), [[
        1,
        1,
      ]]),
    );
    const run = await runGraph(g.build(), { s0, s1, s2 }, {
      allowLeftovers: true,
    });
    deepStrictEqual(stream(run, "o0"), stream(run, "o1"));
    return stream(run, "o0");
  };
  deepStrictEqual(await merged("0|1|2", [1, 2], [], [3]), [1, 3, 2]);
  deepStrictEqual(await merged(undefined, [1, 2], [], [3]), []);
  deepStrictEqual(await merged(undefined, [1, 2], [4], [3]), [1, 4, 3]);
  deepStrictEqual(await merged("0 & (1 | 2)", [1, 2], [], [3]), [1, 3]);
  deepStrictEqual(await merged("0&1|2", [1], [], [3]), [1, 3]);
  deepStrictEqual(await merged("0&1|2", [1], [], []), []);
});

Deno.test("a switch that takes any input depends on the firing order", async () => {
  const g = new GraphBuilder();
  publish(
    g,
    g.switch(inputsOf(g, 2).map((x) => g.relu(x)), [[1], [1]], {
      dependency: "0|1",
    }),
  );
  const orders = new Set<string>();
  for (const orderSeed of range(20)) {
    const values = stream(
      await runGraph(g.build(), { s0: [1, 2], s1: [3, 4] }, { orderSeed }),
      "o0",
    );
    deepStrictEqual(
      [values.filter((x) => x < 3), values.filter((x) => x > 2)],
      [[1, 2], [3, 4]],
    );
    orders.add(String(values));
  }
  ok(orders.size > 1);
});

Deno.test("without one, results never depend on the firing order", async () => {
  for (const seed of range(20, 300)) {
    const { graph, inputs } = randomGraph(seed);
    const expected = await runGraph(graph, inputs, { trace: true });
    for (const orderSeed of range(3)) {
      const run = await runGraph(graph, inputs, { orderSeed, trace: true });
      sameOutputs(run, expected, `seed ${seed}, order ${orderSeed}`);
      deepStrictEqual(run.firings, expected.firings);
      ok(run.trace!.some(({ node }, i) => node !== expected.trace![i].node));
    }
  }
});

Deno.test("every predicate", async () => {
  const g = new GraphBuilder();
  const [a, b] = inputsOf(g, 2);
  for (const test of ["positive", "negative", "not", "if"] as const) {
    g.output(test, g.predicate(test, [a]));
  }
  for (const test of ["equal", "notEqual", "and", "or"] as const) {
    g.output(test, g.predicate(test, [a, b]));
  }
  g.output("counter", g.predicate({ test: "counter", count: 2 }, [a]));
  const run = await runGraph(g.build(), {
    s0: [-1, 0, 0, 2, 2],
    s1: [0, 0, 3, 2, 1],
  });
  deepStrictEqual(
    Object.keys(run.outputs).map((name) =>
      `${name} ${stream(run, name).join("")}`
    ),
    [
      "positive 00011",
      "negative 10000",
      "not 01100",
      "if 10011",
      "equal 01010",
      "notEqual 10101",
      "and 00011",
      "or 10111",
      "counter 11011",
    ],
  );
});

Deno.test("a random predicate follows its probability and its seed", async () => {
  const tosses = async (seed: number) => {
    const g = new GraphBuilder();
    publish(g, [
      g.predicate({ test: "random", probability: 0.25, seed }, inputsOf(g, 1)),
    ]);
    return stream(await runGraph(g.build(), { s0: range(2000) }), "o0");
  };
  const heads = await tosses(1);
  ok(Math.abs(heads.filter(Boolean).length - 500) < 70);
  deepStrictEqual(await tosses(1), heads);
  ok(String(await tosses(2)) !== String(heads));
});

Deno.test("if/else fires only the branch that is taken", async () => {
  const g = new GraphBuilder();
  const x = g.input("x");
  publish(
    g,
    g.ifElse(
      g.predicate("negative", [x]),
      [x],
      (x) => [g.map("-x", { x }, { name: "flip" })],
      (x) => [g.map("10 * x", { x }, { name: "scale" })],
    ),
  );
  const run = await runGraph(g.build(), { x: [1, -2, 3] });
  deepStrictEqual([stream(run, "o0"), run.firings.flip, run.firings.scale], [
    [10, 2, 30],
    1,
    2,
  ]);
});

function collatz(g: GraphBuilder, start: Value) {
  return g.whileLoop(
    [start, g.map("start * 0", { start })],
    (n) => g.map("n != 1", { n }),
    (n, steps) => [
      ...g.ifElse(
        g.map("n % 2", { n }),
        [n],
        (n) => [g.map("3 * n + 1", { n })],
        (n) => [g.map("n / 2", { n })],
      ),
      g.map("steps + 1", { steps }),
    ],
  )[1];
}

Deno.test("a while loop runs as long as its data say, for each token in turn", async () => {
  const g = new GraphBuilder();
  publish(g, [collatz(g, g.input("n", { dtype: "i32" }))]);
  for (const orderSeed of [undefined, 1, 2]) {
    deepStrictEqual(
      stream(await runGraph(g.build(), { n: [27, 1, 6] }, { orderSeed }), "o0"),
      [111, 0, 8],
    );
  }
});

Deno.test("loops nest, and may start from a constant or run on a counter", async () => {
  const g = new GraphBuilder();
  const zero = g.constant(tensor([0], { dtype: "i32", shape: [] }));
  const [, total] = g.whileLoop(
    [g.input("n", { dtype: "i32" }), zero],
    (n) => g.predicate("positive", [n]),
    (n, total) => [g.map("n - 1", { n }), g.add(total, collatz(g, n))],
  );
  const thrice = (x: Value, body: (x: Value) => Value) =>
    g.whileLoop(
      [x],
      (x) => g.predicate({ test: "counter", count: 3 }, [x]),
      (x) => [body(x)],
    )[0];
  publish(g, [
    total,
    thrice(total, (x) => thrice(x, (x) => g.map("x + 1", { x }))),
  ]);
  for (const orderSeed of [undefined, 1, 2]) {
    const run = await runGraph(g.build(), { n: [6, 0, 3] }, { orderSeed });
    deepStrictEqual([stream(run, "o0"), stream(run, "o1")], [[23, 0, 8], [
      32,
      9,
      17,
    ]]);
  }
});

Deno.test("initial tokens delay a stream, and are no leftovers wherever they rest", async () => {
  const g = new GraphBuilder();
  const x = g.input("x");
  const before = g.feedback({ initial: [tensor([7], { shape: [] })] });
  g.close(before, x);
  publish(g, [g.subtract(x, g.relu(before))]);
  deepStrictEqual(
    stream(await runGraph(g.build(), { x: [10, 20, 40] }), "o0"),
    [3, 10, 20],
  );
});

Deno.test("a deadlock reports who waits for what", async () => {
  const g = new GraphBuilder();
  const x = g.input("x");
  const total = g.feedback({ name: "total", like: x });
  g.close(total, g.add(x, total, { name: "sum" }));
  publish(g, [total]);
  await rejects(runGraph(g.build(), { x: 1 }), (error) => {
    ok(error instanceof DeadlockError);
    deepStrictEqual(error.waits, [
      { node: "sum", port: 1, waitsFor: "total" },
      { node: "total", port: 0, waitsFor: "sum:0" },
      { node: "sum:0", port: 0, waitsFor: "sum" },
    ]);
    match(
      error.message,
      /loop node "sum" cannot take 1 token at input 0[^]*initial token/,
    );
    return true;
  });

  const uneven = new GraphBuilder();
  publish(uneven, [
    uneven.add(uneven.input("a"), uneven.input("b"), { name: "sum" }),
  ]);
  await refuses(
    () => runGraph(uneven.build(), { a: [1, 2], b: [1] }),
    /"sum" waits at input 1 for "b"\s+"b" has no more tokens/,
  );
});

function counter(initial: number[]) {
  const g = new GraphBuilder();
  const n = g.feedback({
    like: { dtype: "f32", shape: [] },
    initial: initial.map((x) => tensor([x], { shape: [] })),
  });
  g.close(n, g.map("n + 1", { n }, { name: "next" }));
  publish(g, [n]);
  return g.build();
}

Deno.test("a cycle that never starts is a deadlock too", () =>
  refuses(() => runGraph(counter([])), /the output "o0" got no token/));

Deno.test("a runaway graph stops at its limit, or when it is cancelled", async () => {
  await refuses(
    () => runGraph(counter([0]), {}, { maxFirings: 1000 }),
    /limit of 1000 firings.*"next" 250 times/,
  );
  const controller = new AbortController();
  await rejects(
    runGraph(counter([0]), {}, {
      maxFirings: Infinity,
      signal: controller.signal,
      onProgress: () => controller.abort(),
    }),
    { name: "AbortError" },
  );
});

Deno.test("a runaway graph of large tokens stops before memory does", async () => {
  const g = new GraphBuilder();
  const x = g.feedback({ initial: [zeros("f32", [1 << 20])] });
  g.close(x, x);
  publish(g, [x]);
  await refuses(
    () => runGraph(g.build()),
    /"o0" piled up more than 512 tokens/,
  );
});

Deno.test("a trace lists firings with what they sent, and draws", async () => {
  const g = new GraphBuilder();
  const x = g.input("x");
  const tokens = { whenTrue: [[1, 0]], whenFalse: [[0, 1]] };
  publish(
    g,
    g.switch([x], g.predicate("positive", [x], { name: "p", tokens }), {
      name: "s",
    }),
  );
  const run = await runGraph(g.build(), { x: -0.1 }, { trace: true });
  deepStrictEqual(run.trace!.filter(({ kind }) => kind !== "data"), [
    { node: "p", kind: "predicate", sent: [{ port: 0, preview: "01" }] },
    { node: "s", kind: "switch", sent: [{ port: 1, preview: "-0.1" }] },
  ]);
  match(await firingChart(run).toSvg(), /Order of firing/);
});

Deno.test("wrong inputs are refused by name", async () => {
  const g = new GraphBuilder();
  publish(
    g,
    g.switch(
      [g.input("x", { shape: [2] })],
      g.input("c", { shape: [1, 2], isSwitch: true }),
    ),
  );
  const [graph, x, c] = [g.build(), counting([2]), switchToken([[1, 0]])];
  await refuses(() => runGraph(graph, { x }), /input "c" is missing/);
  await refuses(
    () => runGraph(graph, { x, c, z: 1 }),
    /no input "z"; it has "x", "c"/,
  );
  await refuses(
    () => runGraph(graph, { x: [x, counting([3])], c }),
    /"x", token 1, is f32\[3\], expected f32\[2\]/,
  );
  await refuses(
    () => runGraph(graph, { x, c: switchToken([[1], [0]]) }),
    /"c" is bool\[2, 1\], expected a 1×2 switch token/,
  );
  await refuses(
    () => runGraph(graph, { x, c: { ...c, data: Uint8Array.of(2, 0) } }),
    /other than 0 and 1/,
  );
  await refuses(
    () => runGraph(graph, { x, c }, { maxFiring: 1 } as object),
    /no option "maxFiring"/,
  );
});

Deno.test("results are copies", async () => {
  const g = new GraphBuilder();
  const x = counting([2]);
  publish(g, [g.input("x", { shape: [2] })]);
  (await runGraph(g.build(), { x })).outputs.o0[0].data[0] = 9;
  strictEqual(x.data[0], 0);
});

Deno.test("control flow on constants ends", async () => {
  const g = new GraphBuilder();
  const ten = g.constant(10);
  const [picked] = g.ifElse(
    ten,
    [ten],
    (x) => [g.map("x + 1", { x })],
    (x) => [x],
  );
  const countDown = (start: Value) =>
    g.whileLoop(
      [start],
      (n) => g.map("n > 3", { n }),
      (n) => [g.map("n - 1", { n })],
    );
  await refuses(() => countDown(ten), /constants never run out/);
  publish(g, [
    g.add(picked, g.input("x")),
    ...countDown(g.feedback({ initial: [tensor([10], { shape: [] })] })),
  ]);
  const run = await runGraph(g.build(), { x: [0, 100] });
  deepStrictEqual([stream(run, "o0"), stream(run, "o1")], [[11, 111], [3]]);
});
