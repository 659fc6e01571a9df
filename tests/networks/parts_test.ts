import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import { readNetwork } from "../../lib/snn/formats/read.ts";
import { scratch } from "../support/cli.ts";
import { refused } from "./support.ts";

/** About 26 MB, enough for three parts; `note` is a long ignored column. */
function rows(note: string) {
  const random = new Random(4);
  const name = (row: number) => {
    const id = random.below(20 + row / 100);
    return id % 3 ? `${id}` : `n${id}`;
  };
  const lines = Array.from(
    { length: 120_000 },
    (_, row) => `${name(row)},${name(row)},${row % 7},${note}\n`,
  );
  return `pre,post,weight,note\n${lines.join("")}`;
}

async function inPartsAndWhole(path: string) {
  const totals: (number | undefined)[] = [];
  const parts = await readNetwork(path, {
    threads: 3,
    onProgress: ({ total }) => totals.push(total),
  });
  deepStrictEqual(parts, await readNetwork(path, { threads: 1 }));
  return totals;
}

Deno.test("a large list reads the same in parts as whole", async () => {
  await using folder = await scratch();
  const text = rows("x".repeat(205));
  const totals = await inPartsAndWhole(await folder.write("a.csv", text));
  ok(totals.at(-1)! < totals[0]! / 2, "this thread read only its part");
  const broken = await folder.write("b.csv", `${text}lonely\n`);
  await refused(readNetwork(broken, { threads: 3 }), /line 120002: found 1/);
});

Deno.test("a cut through a quoted line break is undone", async () => {
  await using folder = await scratch();
  const text = rows(`"${"x".repeat(196)}\na,b,1,c"`);
  const totals = await inPartsAndWhole(await folder.write("a.csv", text));
  strictEqual(totals.at(-1), totals[0]);
});
