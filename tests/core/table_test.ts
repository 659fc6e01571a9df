import { deepStrictEqual, rejects, strictEqual } from "node:assert";
import fc from "npm:fast-check@4";
import { ByteStream } from "../../lib/core/byte_stream.ts";
import { scanLines } from "../../lib/core/delimited.ts";
import { parseNumber } from "../../lib/core/number_text.ts";
import { csvField, stripFormulaGuard } from "../../lib/core/rows.ts";
import { readTable } from "../../lib/core/table.ts";
import { scratch } from "../support/cli.ts";

async function numbers(text: string) {
  await using folder = await scratch();
  const { rows, number } = await readTable(await folder.write("t.csv", text));
  const values = rows.flatMap((row) => row.cells.map((_, c) => number(row, c)));
  return [[rows.length, rows[0].cells.length], values];
}

function inChunks(text: string, size: number) {
  const bytes = new TextEncoder().encode(text);
  const chunks = [];
  for (let i = 0; i < bytes.length; i += size) {
    chunks.push(bytes.slice(i, i + size));
  }
  return new ByteStream("t", chunks);
}

Deno.test("CSV that we write scans back, however it is chunked", async () => {
  const cell = fc.string({ unit: fc.constantFrom(...`a,;"'=\n é`) })
    .map((text) => text.trim());
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.array(cell, { minLength: 2, maxLength: 4 }), {
        maxLength: 5,
      }),
      fc.constantFrom("\n", "\r\n", "\r"),
      fc.integer({ min: 1, max: 20 }),
      async (rows, end, size) => {
        const text = rows.map((row) => row.map(csvField).join() + end).join("");
        const found: string[][] = [];
        await scanLines(inChunks(text, size), ",", (fields) => {
          found.push(fields.texts().map(stripFormulaGuard));
        });
        deepStrictEqual(found, rows.map((row) => [...row]));
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

Deno.test("numbers scanned from bytes equal Number()", async () => {
  const texts = fc.sample(
    fc.tuple(fc.double({ min: -1e9, max: 1e9, noNaN: true }), fc.nat(12)),
    { seed: 2, numRuns: 2000 },
  ).map(([value, digits]) => value.toFixed(digits));
  await scanLines(inChunks(texts.join(" "), 1e6), " ", (fields) => {
    deepStrictEqual(texts.map((_, i) => fields.number(i)), texts.map(Number));
  });
});

Deno.test("parseNumber() reads local spellings and nothing else", () => {
  for (const text of ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5"]) {
    strictEqual(parseNumber(text), 1234.5, text);
  }
  for (const text of ["", "0x10", "1,2,3", "Infinity", "1e", "12 3"]) {
    strictEqual(parseNumber(text), NaN, text);
  }
});

Deno.test("a table of numbers reads alike under titles and headers", async () => {
  for (
    const text of [
      "1,0.5\n0,2\n",
      "Run 3\n\na;b\n1;0,5\n\n0;2\n",
      ",0,1\n0,1,0.5\n1,0,2\n",
      "Session 4\na\tb\n1\t.5\n0\t2\n",
      "# t\n 1  .5\n 0  2",
      "True,0.5,\nFalse,2,\n",
    ]
  ) deepStrictEqual(await numbers(text), [[2, 2], [1, 0.5, 0, 2]], text);
});

Deno.test("a table of numbers refuses what it cannot be sure of", async () => {
  await rejects(numbers("1,x\n2,3\n"), /line 1, column 2: found "x"/);
  await rejects(numbers("1,2\n3\n4,5\n"), /line 2: found 1 cells, expected 2/);
  await rejects(numbers("#DIV/0!,1\n2,3\n"), /line 1, column 1/);
  await rejects(numbers("1;1,234\n"), /could be 1.234 or 1234/);
});
