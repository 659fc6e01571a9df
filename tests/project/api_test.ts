import { deepStrictEqual } from "node:assert";
import { listApi, SNAPSHOT } from "../../tools/api.ts";

Deno.test("the public API equals its snapshot (deno task api)", async () => {
  const stored = new Set(
    (await Deno.readTextFile(SNAPSHOT)).trim().split("\n"),
  );
  const current = new Set(await listApi());
  deepStrictEqual({
    removedOrChanged: [...stored.difference(current)],
    added: [...current.difference(stored)],
  }, { removedOrChanged: [], added: [] });
});
