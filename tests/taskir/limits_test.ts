import { deepStrictEqual, match, rejects, strictEqual } from "node:assert";
import { tensor } from "../../lib/core/tensor.ts";
import {
  foldConstants,
  GraphBuilder,
  parseGraph,
  runGraph,
  stringifyGraph,
} from "../../lib/taskir/mod.ts";
import { runCli, scratch } from "../support/cli.ts";
import { everyKind } from "./every_kind.ts";
import { range, refuses, stream } from "./support.ts";

Deno.test("a run can be cancelled within a long firing, also one of constants", async () => {
  for (const isConstant of [false, true]) {
    const g = new GraphBuilder();
    const x = g.input("x");
    g.output(
      "y",
      g.loop({
        loops: { i: 4, j: 2 ** 30 },
        inputs: { a: isConstant ? g.constant(1) : x },
        op: "a + f32(j)",
        reduce: { op: "sum", loops: ["i", "j"] },
      }),
    );
    const controller = new AbortController();
    await rejects(
      runGraph(g.build(), { x: 1 }, {
        signal: controller.signal,
        onProgress: () => controller.abort(),
      }),
      { name: "AbortError" },
    );
  }
});

Deno.test("a long firing visits each point once", async () => {
  const [rows, columns] = [3, 300_001];
  const g = new GraphBuilder();
  const sums = (a: ReturnType<typeof g.input>) =>
    g.loop({
      loops: { i: rows, j: columns, k: 2 },
      inputs: { a },
      op: "a * f64(i + 1) * f64(j + k)",
      reduce: { op: "sum", loops: ["j", "k"] },
    });
  g.output("fed", sums(g.input("x", { dtype: "f64" })));
  g.output("fixed", sums(g.constant(tensor([1], { dtype: "f64", shape: [] }))));
  const expected = range(rows, 1).map((i) => i * columns ** 2);
  for (const graph of [g.build(), foldConstants(g.build())]) {
    const run = await runGraph(graph, { x: [1, 2] });
    deepStrictEqual(stream(run, "fixed"), expected);
    deepStrictEqual(stream(run, "fed"), [
      ...expected,
      ...expected.map((sum) => 2 * sum),
    ]);
  }
});

function ramp(length: number) {
  const g = new GraphBuilder();
  g.output("y", g.loop({ name: "ramp", loops: { i: length }, op: "i" }));
  return g.build();
}

Deno.test("a token past 2 GiB is refused before it is made", () =>
  refuses(
    () => runGraph(ramp(2 ** 30)),
    /"ramp": output 0 is i32\[1073741824\]/,
  ));

Deno.test("run refuses to list outputs that JSON cannot hold", async () => {
  await using folder = await scratch();
  const path = await folder.write("g.json", stringifyGraph(ramp(20_000_001)));
  const { code, stderr } = await runCli(["run", path, "--json"]);
  strictEqual(code, 2);
  match(stderr, /hold 20000001 numbers/);
});

function decoder() {
  const g = new GraphBuilder();
  g.output(
    "y",
    g.toValues(g.input("s"), { name: "d", code: "count", steps: 3 }),
  );
  return g.build();
}

Deno.test("spikes left in an unfinished window are reported", async () => {
  const s = [1, 0, 1, 1, 1];
  await refuses(
    () => runGraph(decoder(), { s }),
    /"d" has only 2 of the tokens/,
  );
  const run = await runGraph(decoder(), { s }, { allowLeftovers: true });
  deepStrictEqual([stream(run, "y"), run.leftovers], [[2], 2]);
});

Deno.test("a decoder counts several spikes in one step", async () => {
  deepStrictEqual(stream(await runGraph(decoder(), { s: [3, 0, 1] }), "y"), [
    4,
  ]);
});

Deno.test("a stored field of the wrong kind is refused, not taken as true or as a weight", async () => {
  const text = stringifyGraph(everyKind({ code: false }));
  const cases: [RegExp, string, RegExp][] = [
    [/"spiking":true/, '"spiking":"no"', /spiking is "no"/],
    [/"refractorySteps":0/, '"refractorySteps":0.5', /refractorySteps is 0.5/],
    [/"weight":\[0.25/, '"weight":["nan"', /weight\[0\] is NaN/],
    [/"family":"max"/, '"family":{}', /family is \{\}/],
  ];
  for (const [sound, damaged, pattern] of cases) {
    await refuses(() => parseGraph(text.replace(sound, damaged)), pattern);
  }
});
