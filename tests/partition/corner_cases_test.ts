/** What users of other partitioners ran into. */
import { deepStrictEqual, ok, rejects, strictEqual, throws } from "node:assert";
import {
  type Network,
  partition,
  type PartitionOptions,
  reservoirNetwork,
  scorePartition,
} from "../../mod.ts";
import { assertWithin, EXAMPLE, fromPairs, range, refusal } from "./support.ts";

const quick = (network: Network, options: PartitionOptions) =>
  partition(network, { effort: "fast", ...options });
const ring = (n: number) => fromPairs(n, range(n).map((v) => [v, (v + 1) % n]));

Deno.test("one cluster holds everything, and is optimal", async () => {
  for (
    const limit of [{ clusters: 1 }, { capacity: 50 }, { capacity: 2 ** 40 }]
  ) {
    const { clusters, cutSynapses, status } = await quick(ring(50), limit);
    deepStrictEqual([clusters.length, cutSynapses, status], [1, 0, "optimal"]);
  }
});

Deno.test("more clusters than neurons leaves none empty", async () => {
  strictEqual((await quick(EXAMPLE, { clusters: 100 })).clusters.length, 4);
  strictEqual(
    (await quick(EXAMPLE, { clusters: 2 ** 40, capacity: 2 })).clusters.length,
    2,
  );
});

Deno.test("an empty network has an empty partition", async () => {
  for (
    const limit of [{ capacity: 4 }, { clusters: 2 }, {
      capacity: 1,
      exact: true,
      bound: true,
    }]
  ) {
    const { clusters, quality, upperBound, gap, status } = await partition(
      fromPairs(0, []),
      limit,
    );
    deepStrictEqual([clusters, quality, upperBound, gap, status], [
      [],
      0,
      0,
      0,
      "optimal",
    ]);
  }
});

Deno.test("isolated neurons fill the room that is left", async () => {
  const none = await quick(fromPairs(1000, []), { capacity: 100 });
  deepStrictEqual([none.clusters.length, none.status], [10, "optimal"]);
  const chains = range(270).filter((v) => v % 90 < 89).map((
    v,
  ) => [3 * v, 3 * v + 3]);
  const some = await quick(fromPairs(1000, chains), {
    capacity: 100,
    clusters: 10,
  });
  assertWithin(some, 100, 10);
  strictEqual(some.cutSynapses, 0);
});

Deno.test("many components are kept whole and packed", async () => {
  const triangles = range(900).map((v) => [v, (v + 300) % 900]);
  const result = await quick(fromPairs(900, triangles), { capacity: 31 });
  deepStrictEqual([result.cutSynapses, result.clusters.length, result.status], [
    0,
    30,
    "optimal",
  ]);
});

Deno.test("a one-way synapse counts once and a reciprocal pair twice", async () => {
  const result = await quick(fromPairs(3, [[0, 1], [1, 2], [2, 1]]), {
    capacity: 2,
  });
  deepStrictEqual([[...result.clusterOf], result.cutSynapses], [[0, 1, 1], 1]);
  strictEqual((await partition(ring(60), { capacity: 20 })).cutSynapses, 3);
});

Deno.test("a star keeps as many leaves as fit with its hub", async () => {
  const star = fromPairs(5000, range(4999).map((leaf) => [0, leaf + 1]));
  const result = await quick(star, { capacity: 100 });
  assertWithin(result, 100);
  deepStrictEqual([result.internalSynapses, result.clusters.length], [99, 50]);
});

Deno.test("capacity 1 keeps only self-loops", async () => {
  const { internalSynapses, clusters, status } = await quick(EXAMPLE, {
    capacity: 1,
  });
  deepStrictEqual([internalSynapses, clusters.length, status], [
    4,
    4,
    "optimal",
  ]);
});

Deno.test("capacity × clusters may be exactly N, and not one less", async () => {
  const network = reservoirNetwork({ neurons: 1024, fanOut: 8 });
  for (const capacity of [2, 32, 512]) {
    const { clusters } = await quick(network, {
      capacity,
      clusters: 1024 / capacity,
    });
    ok(clusters.every(({ neurons }) => neurons.length === capacity));
  }
  await rejects(
    quick(network, { capacity: 33, clusters: 31 }),
    refusal(
      /1024 neurons do not fit in 31 clusters of capacity 33, which hold 1023; allow 32 clusters or a capacity of 34/,
    ),
  );
});

Deno.test("rates that sum past 2³¹ neither wrap nor mislead", async () => {
  const rates = range(40).map((v) => v % 10 === 3 ? 2 ** 30 : 2 ** 33);
  const result = await partition(ring(40), { capacity: 10, rates });
  strictEqual(result.packets, 4 * 2 ** 30);
});

Deno.test("the checker sees a limit broken by one neuron", () => {
  const labels = [0, 0, 0, 1];
  strictEqual(
    scorePartition(EXAMPLE, labels, {
      capacity: 3,
      clusters: 2,
      maxSynapses: 6,
      maxAxons: 4,
    }).cutSynapses,
    2,
  );
  const limits: [object, RegExp][] = [
    [{ capacity: 2 }, /3 neurons in cluster 0, the limit is 2/],
    [{ clusters: 1 }, /2 clusters, the limit is 1/],
    [{ maxSynapses: 5 }, /6 synapses in cluster 0, the limit is 5/],
    [{ maxAxons: 3 }, /4 axons in cluster 0, the limit is 3/],
  ];
  for (const [limit, message] of limits) {
    throws(() => scorePartition(EXAMPLE, labels, limit), refusal(message));
  }
});

Deno.test("a neuron that exceeds a limit alone is named", async () => {
  const funnel = {
    ...fromPairs(4, [[0, 3], [1, 3], [2, 3]]),
    names: ["a", "b", "c", "sink"],
  };
  await rejects(quick(funnel, { maxSynapses: 2 }), refusal(/"sink".*3.*2/));
});
