import { deepStrictEqual, ok } from "node:assert";
import { clusteredTraffic } from "../../experiments/taskir/clusters.ts";
import {
  compareWithHalide,
  scalarRate,
} from "../../experiments/taskir/measure.ts";

Deno.test("the benchmark's task graph and its Halide twin compute the same", async () => {
  const layers = [{ outputs: 3, window: 3, pool: true }, {
    outputs: 2,
    window: 1,
  }];
  const row = await compareWithHalide({ channels: 2, side: 8, layers }, 1, {});
  ok(Number(row.maxError) < 1e-5 && row.regions === 1);
});

Deno.test("the executor's benchmark counts no more firings than tokens", async () => {
  const row = await scalarRate("while loop", {});
  ok(Number(row.millionFiringsPerSecond) <= Number(row.measured));
});

Deno.test("the traffic experiment counts the packets that were predicted", async () => {
  const row = await clusteredTraffic(
    64,
    false,
    1,
    new AbortController().signal,
  );
  deepStrictEqual([row.sameSpikes, row.countedPackets], [
    true,
    row.predictedPackets,
  ]);
  ok(Number(row.countedPackets) > 0);
});
