import { deepStrictEqual, doesNotMatch, match, ok, throws } from "node:assert";
import {
  capacityChart,
  matrixChart,
  partition,
  plantedNetwork,
  scorePartition,
  searchChart,
} from "../../mod.ts";
import { EXAMPLE, fromPairs, refusal } from "./support.ts";

type Cells = { layer: { data: { values: Record<string, number>[] } }[] }[];

Deno.test("the matrix chart moves the example's synapses onto the diagonal", () => {
  const [before, after] =
    (matrixChart(scorePartition(EXAMPLE, [0, 1, 0, 1])).spec.hconcat as Cells)
      .map(({ layer }) =>
        layer[0].data.values.map(({ y, x, x2 }) => `${y}:${x}-${x2}`).join(" ")
      );
  deepStrictEqual(before, "0:0-1 0:2-3 1:1-2 1:3-4 2:0-1 2:2-3 3:1-2 3:3-4");
  deepStrictEqual(after, "0:0-2 1:0-2 2:2-4 3:2-4");
});

Deno.test("a million synapses draw as a small picture, and so do none", async () => {
  const network = plantedNetwork({
    neurons: 20_000,
    clusterSize: 1000,
    inside: 0.04,
    outside: 6e-4,
  });
  ok(network.targets.length > 1e6);
  ok(
    (await matrixChart(scorePartition(network, network.planted)).toSvg())
      .length < 200_000,
  );
  for (const neurons of [0, 3]) {
    const empty = await partition(fromPairs(neurons, []), { capacity: 2 });
    doesNotMatch(
      await matrixChart(empty).toSvg() + await searchChart({ empty }).toSvg(),
      /NaN/,
    );
  }
});

Deno.test("a search chart calls its ceiling the optimum only once it is reached", async () => {
  const step = { seconds: 1, method: "ilp", upperBound: 0.5 };
  const open = { history: [{ ...step, quality: 0.4 }] };
  const svg = await searchChart({ "<b>open": open }).toSvg();
  match(svg, />upper bound</);
  match(svg, /&lt;b&gt;open/);
  match(
    await searchChart({
      open,
      closed: { history: [{ ...step, quality: 0.5 }] },
    }).toSvg(),
    />optimum</,
  );
});

Deno.test("the capacity chart has Q and its bound at each capacity", async () => {
  const results = await Promise.all(
    [1, 2].map((capacity) => partition(EXAMPLE, { capacity })),
  );
  const { values } = capacityChart(results).spec.data as { values: object[] };
  deepStrictEqual(values.map((point) => Object.values(point).join()), [
    "1,0.25,found",
    "1,0.25,upper bound",
    "2,0.5,found",
    "2,0.5,upper bound",
  ]);
  throws(
    () => capacityChart([EXAMPLE] as never),
    refusal(/draws what partition\(\) returns/),
  );
});

Deno.test("a result shows its figures and its matrix in a notebook", async () => {
  const result = await partition(EXAMPLE, { capacity: 2 });
  const bundle = await Reflect.get(result, Symbol.for("Jupyter.display"))();
  match(
    bundle["text/plain"],
    /Q = 0.5: 8 synapses inside \(100.0%\)[^]*optimal/,
  );
  match(bundle["text/html"], /image\/svg\+xml/);
});
