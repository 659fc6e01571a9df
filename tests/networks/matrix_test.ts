import { deepStrictEqual, strictEqual } from "node:assert";
import { pairs, read, refused } from "./support.ts";

const LABELLED = ",a,b,c\na,0,1.5,0\nb,,0,2\nc,-1,0,\n";

Deno.test("labelled matrices are read as people save them", async () => {
  for (
    const text of [
      LABELLED,
      `neuron${LABELLED}`,
      `pre \\ post${LABELLED}`,
      `Chemical synapses,,,\n,,,\n${LABELLED}`,
      LABELLED.replaceAll(",", ";").replace("1.5", "1,5"),
      LABELLED.replace(/^(?=.)/gm, ","),
      LABELLED.replaceAll("\n", ",\n"),
      ",c,a,b\nb,1,,\na,,,1\nc,,1,\n",
      "a b c\na 0 1 0\nb 0 0 1\nc 1 0 0\n",
    ]
  ) strictEqual(pairs(await read(text)), "a>b b>c c>a", text);
});

Deno.test("a header alone can name a square matrix", async () => {
  const text = "a,b,c,d\n0,1,0,0\n0,0,1,0\n1,0,0,0\n0,0,0,0\n";
  strictEqual(pairs(await read(text)), "a>b b>c c>a");
});

Deno.test("rows and columns may name different neurons", async () => {
  const network = await read(",b,c,lone\na,1,,\nb,,1,\n");
  deepStrictEqual(network.names, ["b", "c", "lone", "a"]);
  strictEqual(pairs(network), "a>b b>c");
});

Deno.test("bare matrices are told from edge lists", async () => {
  const bare = "0 1 0 0\n0 0 1 0\n0 0 0 0\n0 0 0 1\n";
  const floats = bare.replace(/\d/g, "$&.000000000000000000e+00");
  const blanks = bare.replaceAll(" ", ",").replaceAll("0", "");
  for (const text of [bare, floats, blanks, `0 1 2 3\n${bare}`]) {
    strictEqual(pairs(await read(text)), "0>1 1>2 3>3", text);
  }
  strictEqual(pairs(await read("0 1 5\n1 2 5\n2 0 5\n")), "0>1 1>2 2>0");
  const either = "0 1 1\n0 0 1\n1 0 0\n";
  await refused(read(either), /could be an edge list or a matrix.*--format/);
  strictEqual(pairs(await read(either, { format: "edges" })), "0>0 0>1");
  strictEqual(
    pairs(await read(either, { format: "matrix" })),
    "0>1 0>2 1>2 2>0",
  );
});

Deno.test("a matrix can be transposed and thresholded", async () => {
  const options = { rowsAreSources: false, minWeight: 1.5 };
  strictEqual(pairs(await read(LABELLED, options)), "b>a c>b");
});

Deno.test("malformed matrices are refused with the place", async () => {
  const cases: [string, RegExp][] = [
    [LABELLED.replace("1.5", "x"), /line 2, column 3: found "x"/],
    [LABELLED.replace("b,,0,2", "b,0"), /line 3: found 1 value, expected 3/],
    [`${LABELLED}a,0,0,0\n`, /line 5: "a" already names line 2/],
    [LABELLED.replace(",c", ",a"), /line 1: column 4 .* repeats the name "a"/],
    [`${LABELLED}Total,1,1,1\n`, /line 5: row "Total" seems to hold totals/],
    [LABELLED.replace(",a", ",A"), /line 2: .* differ only in letter case/],
    ["0 1 0 0 1\n".repeat(4), /4 rows and 5 columns.*must be square/],
    [",0,1\n0,5,6\n1,6,7\n2,7,5\n", /could be an edge list or a matrix/],
  ];
  for (const [text, message] of cases) await refused(read(text), message);
});

const market = (kind: string, body: string, options = {}) =>
  read(`%%MatrixMarket matrix ${kind}\n% a comment\n${body}`, options, "m.txt");

Deno.test("Matrix Market is read in each storage and symmetry", async () => {
  const cases = [
    ["coordinate real general", "3 3 3\n1 2 .5\n3 1 -2\n2 2 0\n", "1>2 3>1"],
    ["coordinate pattern symmetric", "3 3 2\n2 1\n3 3\n", "1>2 2>1 3>3"],
    ["coordinate complex general", "2 2 2\n1 2 0 1\n2 1 0 0\n", "1>2"],
    ["array integer general", "2 2\n0\n1\n0\n1\n", "2>1 2>2"],
    ["array real symmetric", "3 3\n0\n0\n1\n1\n0\n0\n", "1>3 2>2 3>1"],
    ["array real skew-symmetric", "3 3\n0\n0\n4\n", "2>3 3>2"],
  ];
  for (const [kind, body, expected] of cases) {
    strictEqual(pairs(await market(kind, body)), expected, kind);
  }
});

Deno.test("malformed Matrix Market is refused with the place", async () => {
  const cases: [string, RegExp][] = [
    ["3 3 1\n4 1\n", /line 4: index 4 is out of range.*from 1 to 3/],
    ["3 3 1\n0 1\n", /line 4: index 0 is out of range/],
    ["3 3 2\n1 1\n", /cut short: it declares 2 entries and has 1/],
    ["3 3 1\n1 1\n2 2\n", /line 5: more entries than the 1 declared/],
    ["3 4 0\n", /line 3: the matrix is 3×4/],
    ["9000000000 9000000000 1\n", /9000000000 neurons, the most is/],
    ["9 9 9000000000\n", /9000000000 synapses, the most is/],
  ];
  for (const [body, message] of cases) {
    await refused(market("coordinate pattern general", body), message);
  }
  await refused(market("vector real", ""), /line 1: .*expected a banner/);
});

const metis = (text: string, options = {}) => read(text, options, "g.graph");

Deno.test("METIS graphs keep isolated vertices and read weights", async () => {
  const plain = await metis("% c\n4 1\n3\n\n1\n");
  deepStrictEqual([plain.names?.length, pairs(plain)], [4, "1>3 3>1"]);
  const weighted = "3 2 011 2\n7 7 2 5\n7 7 1 5 3 1\n7 7 2 1\n";
  strictEqual(pairs(await metis(weighted)), "1>2 2>1 2>3 3>2");
  strictEqual(pairs(await metis(weighted, { minWeight: 2 })), "1>2 2>1");
});

Deno.test("malformed METIS graphs are refused with the place", async () => {
  const cases: [string, RegExp][] = [
    ["2 1\n3\n1\n", /line 2: index 3 is out of range/],
    ["2 1\n2\nx\n", /line 3: found "x"/],
    ["3 2\n2\n", /cut short/],
    ["2 2\n2\n1\n", /line 1: 2 edges are declared/],
    ["2 1\n2\n1\n1\n", /line 4: more lines than the 2 vertices/],
    ["3 1\n2\n3\n\n", /lists every edge from both ends/],
    ["99999999999 1\n", /99999999999 neurons, the most is/],
  ];
  for (const [text, message] of cases) await refused(metis(text), message);
});
