import {
  deepStrictEqual,
  notDeepStrictEqual,
  ok,
  rejects,
  strictEqual,
} from "node:assert";
import { Random } from "../../lib/core/random.ts";
import {
  partition,
  type PartitionOptions,
  plantedNetwork,
  readNetwork,
  reservoirNetwork,
  scorePartition,
} from "../../mod.ts";
import { bruteForce, randomCase, randomNetwork } from "../proof/support.ts";
import { dataPath, testNeeding } from "../support/needs.ts";
import { assertWithin, EXAMPLE, fromPairs, range, refusal } from "./support.ts";

const reservoir = reservoirNetwork({ neurons: 400, fanOut: 10 });

Deno.test("the 4-neuron example has Q = 1/2, proved", async () => {
  const result = await partition(EXAMPLE, { capacity: 2 });
  deepStrictEqual([...result.clusterOf], [0, 1, 0, 1]);
  deepStrictEqual([...result.permutation], [0, 2, 1, 3]);
  deepStrictEqual(result.clusters.map(({ density }) => density), [1, 1]);
  const { quality, upperBound, gap, internalShare, status } = result;
  deepStrictEqual([quality, upperBound, gap, internalShare, status], [
    1 / 2,
    1 / 2,
    0,
    1,
    "optimal",
  ]);
  strictEqual(scorePartition(EXAMPLE, [0, 0, 1, 1]).quality, 4 / 16);
});

Deno.test("the heuristics alone reach the brute-force optimum of small networks", async () => {
  for (const seed of range(60)) {
    const { network, rules } = randomCase(seed, 8, 0);
    const result = await partition(network, { ...rules, exact: false, seed });
    assertWithin(result, rules.capacity, rules.clusters);
    strictEqual(
      result.cutSynapses,
      bruteForce(network, rules).least,
      `seed ${seed}`,
    );
  }
});

Deno.test("a weak search claims neither too low a bound nor a false optimum", async () => {
  let missed = 0;
  for (const seed of range(60)) {
    const { network, rules } = randomCase(seed, 8, 0);
    const result = await partition(network, {
      ...rules,
      effort: "fast",
      methods: [],
    });
    const { least } = bruteForce(network, rules);
    const optimum = (network.targets.length - least) /
      result.clusterOf.length ** 2;
    ok(result.upperBound >= optimum, `seed ${seed}`);
    if (result.cutSynapses === least) continue;
    missed++;
    strictEqual(result.status, "feasible", `seed ${seed}`);
  }
  ok(missed > 0, "the search was not weak enough to test anything");
});

Deno.test("no limit is broken, whatever the network, limits and methods", async () => {
  for (const seed of range(150)) {
    const random = new Random(seed);
    const n = 1 + random.below(120);
    const network = randomNetwork(n, 0.3 * random.float() ** 3, random);
    const capacity = 1 + random.below(random.below(2) ? n : 6);
    const clusters = [undefined, Math.ceil(n / capacity), n + 3][seed % 3];
    const methods = (["multilevel", "annealing", "recombination"] as const)
      .filter(() => random.below(4));
    const warmStart = seed % 5
      ? undefined
      : range(n).map(() => random.below(9));
    const options = { capacity, clusters, methods, warmStart, seed };
    assertWithin(
      await partition(network, { ...options, effort: "fast" }),
      capacity,
      clusters,
    );
  }
});

Deno.test("a number of clusters alone allows 3% imbalance", async () => {
  const result = await partition(reservoir, { clusters: 3, effort: "fast" });
  deepStrictEqual(result.limits, { capacity: 138, clusters: 3 });
  assertWithin(result, 138, 3);
});

Deno.test("planted clusters are found at any capacity that holds them", async () => {
  const network = plantedNetwork({
    neurons: 480,
    clusterSize: 60,
    outside: 0.02,
  });
  const { cutSynapses } = scorePartition(network, network.planted);
  for (const capacity of [60, 64, 80, 96, 110, 128]) {
    const result = await partition(network, { capacity, effort: "fast" });
    ok(
      result.cutSynapses <= cutSynapses,
      `capacity ${capacity}: ${result.cutSynapses}`,
    );
  }
});

Deno.test("a large network numbered at random gives up its planted clusters", async () => {
  const network = plantedNetwork({
    neurons: 70_000,
    clusterSize: 100,
    inside: 0.12,
    outside: 1e-5,
  });
  const { cutSynapses } = scorePartition(network, network.planted);
  const options = { capacity: 100, effort: "fast" } as const;
  ok((await partition(network, options)).cutSynapses <= 1.05 * cutSynapses);
  // The warm start has to survive the renumbering.
  const warm = await partition(network, {
    ...options,
    warmStart: network.planted,
    timeLimitMs: 0,
  });
  strictEqual(warm.cutSynapses, cutSynapses);
});

Deno.test("a square grid is cut into its four quarters", async () => {
  const pairs = range(576).flatMap((
    v,
  ) => [[v, v + 24], ...v % 24 < 23 ? [[v, v + 1]] : []]);
  const grid = fromPairs(576, pairs.filter(([, target]) => target < 576));
  strictEqual(
    (await partition(grid, { capacity: 144, clusters: 4 })).cutSynapses,
    48,
  );
});

Deno.test("a seed gives one result on any number of threads, and another seed another", async () => {
  const run = async (threads: number, seed: number) =>
    (await partition(reservoir, { capacity: 12, threads, seed })).clusterOf;
  const alone = await run(1, 7);
  deepStrictEqual(await run(3, 7), alone);
  notDeepStrictEqual(await run(2, 8), alone);
});

Deno.test("best beats a greedy search, and ends with ILP neighbourhoods", async () => {
  const network = reservoirNetwork({ neurons: 64, fanOut: 8 });
  const greedy = await partition(network, {
    capacity: 6,
    effort: "fast",
    methods: [],
  });
  const best = await partition(network, { capacity: 6, effort: "best" });
  ok(best.cutSynapses < greedy.cutSynapses);
  const last = best.history.at(-1)!;
  deepStrictEqual([last.method, last.quality, last.upperBound], [
    "ilp",
    best.quality,
    best.upperBound,
  ]);
  ok(
    best.history.slice(1).every(({ quality, seconds }, i) =>
      quality >= best.history[i].quality && seconds >= best.history[i].seconds
    ),
  );
});

Deno.test("a warm start is never lost, never changed, and repaired if too large", async () => {
  const good = await partition(reservoir, { capacity: 25, effort: "fast" });
  const before = good.clusterOf.slice();
  const weak = { effort: "fast", methods: [], warmStart: good } as const;
  const cold = await partition(reservoir, {
    ...weak,
    capacity: 25,
    warmStart: undefined,
  });
  ok(cold.cutSynapses > good.cutSynapses);
  ok(
    (await partition(reservoir, { ...weak, capacity: 25 })).cutSynapses <=
      good.cutSynapses,
  );
  assertWithin(
    await partition(reservoir, { ...weak, capacity: 20, clusters: 20 }),
    20,
    20,
  );
  assertWithin(
    await partition(reservoir, { ...weak, capacity: 80, clusters: 5 }),
    80,
    5,
  );
  deepStrictEqual(good.clusterOf, before);
});

Deno.test("an abort returns the best partition so far", async () => {
  const controller = new AbortController();
  let reported = Infinity;
  let cycles = 0;
  const result = await partition(reservoir, {
    capacity: 16,
    effort: "best",
    signal: controller.signal,
    onProgress({ done, detail = "" }) {
      if (controller.signal.aborted) return;
      cycles = done;
      reported = Number(/lowest cut (\d+)/.exec(detail)?.[1] ?? Infinity);
      if (done >= 2) controller.abort();
    },
  });
  deepStrictEqual([result.stoppedBy, result.status, cycles], [
    "signal",
    "feasible",
    2,
  ]);
  ok(result.cutSynapses <= reported && reported < Infinity);
  assertWithin(result, 16);
});

Deno.test("a stop at any moment still gives a partition within the limits", async () => {
  const network = reservoirNetwork({ neurons: 8000, fanOut: 10 });
  const limits = { capacity: 80, clusters: 100, effort: "best" } as const;
  for (const timeLimitMs of [0, 30, 120, 300]) {
    const result = await partition(network, { ...limits, timeLimitMs });
    strictEqual(result.stoppedBy, "timeLimit");
    assertWithin(result, 80, 100);
  }
  const result = await partition(network, {
    ...limits,
    signal: AbortSignal.abort(),
  });
  strictEqual(result.stoppedBy, "signal");
  assertWithin(result, 80, 100);
});

Deno.test("bad options are refused by name", async () => {
  const cases: [object, RegExp][] = [
    [{}, /No limit was given.*always has the highest Q/],
    [{ capacty: 2 }, /no option "capacty"/],
    [{ capacity: 0 }, /capacity is 0/],
    [{ capacity: "2" }, /capacity is "2"/],
    [{ clusters: 1.5 }, /clusters is 1.5/],
    [{ capacity: 2, effort: "max" }, /effort is "max".*fast, default, best/],
    [{ capacity: 2, methods: ["tabu"] }, /methods\[0\] is "tabu"/],
    [{ capacity: 2, methods: "ilp" }, /methods is "ilp", expected an array/],
    [{ capacity: 2, threads: 0 }, /threads is 0/],
    [{ capacity: 2, timeLimitMs: NaN }, /timeLimitMs is NaN/],
    [{ capacity: 2, exact: "yes" }, /exact is "yes"/],
    [{ capacity: 2, warmStart: [0, 1] }, /warmStart has 2 entries.*4 neurons/],
    [{ capacity: 2, warmStart: [0, 1, -1, 0] }, /warmStart\[2\] is -1/],
    [{ capacity: 2, rates: [1, 1, 1, -1] }, /rates\[3\] is -1/],
    [{ capacity: 2, pinned: [["AVAL", 0]] }, /pinned\[0\] names "AVAL"/],
    [{ capacity: 2, pinned: [[0, 0], ["0", 1]] }, /pinned to clusters 0 and 1/],
    [{ clusters: 2, pinned: [[0, 2]] }, /pinned neuron "0" is 2/],
    [{ capacity: 2, keepTogether: [[0, 4]] }, /keepTogether\[0\] is 4/],
  ];
  for (const [options, message] of cases) {
    await rejects(
      partition(EXAMPLE, options as PartitionOptions),
      refusal(message),
    );
  }
  const broken = { offsets: Uint32Array.of(0, 1), targets: Uint32Array.of(5) };
  await rejects(
    partition(broken, { capacity: 1 }),
    refusal(/Neuron 0 has target 5/),
  );
});

testNeeding(
  ["data"],
  "the default effort cuts a connectome less than any KaHIP preset",
  async () => {
    const network = await readNetwork(
      dataPath("networks/as-published/herm_full_edgelist.csv"),
    );
    const result = await partition(network, { clusters: 16 });
    assertWithin(result, 28, 16);
    ok(result.cutSynapses < 0.98 * 3628, `cut ${result.cutSynapses}`);
  },
);
