import { deepStrictEqual, match, ok, strictEqual, throws } from "node:assert";
import { SaxesParser } from "npm:saxes@6";
import { graphFigure } from "../../lib/charts/graph.ts";
import {
  barChart,
  heatMap,
  imageFigure,
  lineChart,
  scatterChart,
} from "../../lib/charts/mod.ts";
import { readImage } from "../../lib/core/image.ts";
import { tensor } from "../../lib/core/tensor.ts";
import { scratch } from "../support/cli.ts";

/** Parses strictly, so malformed SVG throws. */
function parse(svg: string) {
  const [tags, texts]: string[][] = [[], []];
  const parser = new SaxesParser();
  parser.on("opentag", ({ name }) => tags.push(name));
  parser.on("text", (text) => texts.push(text));
  parser.write(svg).close();
  return { tags, texts };
}

const AWKWARD = ["<script>", "__proto__", "=1+1", "constructor"];
const rows = AWKWARD.flatMap((name, i) =>
  [1, 10].map((x) => ({ "a.b": name, x, "y[0]": x + i }))
);

for (const plot of [lineChart, scatterChart, barChart, heatMap]) {
  Deno.test(`${plot.name}() draws awkward names and columns as text`, async () => {
    const options = { title: "<b>", x: "x", y: "y[0]", color: "a.b" };
    const { tags, texts } = parse(await plot(rows, options).toSvg());
    for (const text of [...AWKWARD, "<b>", "y[0]"]) {
      ok(texts.includes(text), text);
    }
    ok(!tags.includes("script"));
  });
}

Deno.test("a misspelt column is refused with the real ones", () => {
  throws(
    () => lineChart(rows, { title: "t", x: "x", y: "z" }),
    /y is "z", expected one of the columns a.b, x, y\[0\]/,
  );
});

Deno.test("a chart shows itself in a notebook as SVG", async () => {
  const line = lineChart(rows, { title: "t", x: "x", y: "y[0]" });
  const show = Reflect.get(line, Symbol.for("Jupyter.display"));
  match((await show())["image/svg+xml"], /^<svg/);
});

Deno.test("a graph draws every node, edge and group", async () => {
  const figure = graphFigure({
    title: "g",
    nodes: AWKWARD.map((id) => ({ id, group: "__proto__" })),
    edges: AWKWARD.map((from, i) => ({ from, to: AWKWARD[(i + 1) % 4] })),
    groups: [{ id: "__proto__", label: "all" }],
  });
  const { tags, texts } = parse(await figure.toSvg());
  for (const text of [...AWKWARD, "all"]) ok(texts.includes(text), text);
  strictEqual(tags.filter((tag) => tag === "polyline").length, 4);
});

Deno.test("a picture with channels first is scaled to bytes", async () => {
  await using folder = await scratch();
  const planes = tensor([1, 0, 0, 1, 0, 0], { shape: [3, 1, 2] });
  const svg = await imageFigure(planes).toSvg();
  const png = Uint8Array.fromBase64(/base64,([^"]+)/.exec(svg)![1]);
  const { data } = await readImage(await folder.write("a.png", png));
  deepStrictEqual([...data], [255, 0, 0, 0, 255, 0]);
});
