import { match, ok } from "node:assert";
import { basename } from "node:path";
import { testNeeding } from "../support/needs.ts";
import { deno, filesIn, textOf } from "./support.ts";

for (const path of filesIn("notebooks", ".ipynb")) {
  Deno.test(`${path} is stored with its charts`, () => {
    ok(textOf(path).includes("image/svg+xml"));
  });

  testNeeding(
    ["python:nbclient"],
    `${path} runs twice in the Deno kernel without leaking workers`,
    async () => {
      const args = ["run", "-A", "tools/jupyter.ts", "execute", "--check"];
      match((await deno([...args, basename(path)])).stdout, /: ok/);
    },
  );
}
