import {
  deepStrictEqual,
  doesNotMatch,
  match,
  ok,
  strictEqual,
} from "node:assert";
import { reservoirNetwork } from "../../mod.ts";
import { runCli, scratch, spawnCli } from "../support/cli.ts";
import { dataPath, testNeeding } from "../support/needs.ts";
import { pairsOf } from "./support.ts";

const EXAMPLE = "pre,post\na,a\nb,b\nc,c\nd,d\na,c\nc,a\nb,d\nd,b\n";

async function json(...args: string[]) {
  const { code, stdout, stderr } = await runCli([
    "partition",
    ...args,
    "--json",
  ]);
  strictEqual(code, 0, stderr);
  return JSON.parse(stdout);
}

Deno.test("partition prints the fields that scripts rely on", async () => {
  await using folder = await scratch();
  const result = await json(
    await folder.write("net.csv", EXAMPLE),
    "--capacity",
    "2",
  );
  const {
    neurons,
    synapses,
    internalSynapses,
    quality,
    upperBound,
    status,
    clusters,
  } = result;
  deepStrictEqual([
    neurons,
    synapses,
    internalSynapses,
    quality,
    upperBound,
    status,
  ], [4, 8, 8, 0.5, 0.5, "optimal"]);
  deepStrictEqual(clusters, [["a", "c"], ["b", "d"]]);
  ok(result.seconds > 0);
});

Deno.test("what --out writes can be scored and started from", async () => {
  await using folder = await scratch();
  const file = await folder.write("net.csv", EXAMPLE);
  const rates = await folder.write(
    "rates.csv",
    "neuron,rate\nd,1\nc,10\nb,100\na,1000\n",
  );
  const { code, stdout } = await runCli([
    "partition",
    file,
    "--capacity=2",
    "--pin=a=1",
    "--keep-together=a,b",
    "--rates",
    rates,
    "--mesh=2x1",
    "--out",
    folder.file("out"),
  ]);
  strictEqual(code, 0);
  match(
    stdout,
    /Q = 0.25: 4 synapses inside \(50.0%\), 4 cut, 1111 packets[^]*2 × 1 mesh/,
  );
  strictEqual(
    await Deno.readTextFile(folder.file("out/partition.part")),
    "1\n1\n0\n0\n",
  );
  deepStrictEqual(
    [...Deno.readDirSync(folder.file("out"))].map(({ name }) => name).sort(),
    [
      "chip.svg",
      "matrix.svg",
      "partition.csv",
      "partition.json",
      "partition.part",
      "search.svg",
    ],
  );
  strictEqual(
    (await json(file, "--score", folder.file("out/partition.csv"))).quality,
    0.25,
  );
  const best = await folder.write("best.part", "0\n1\n0\n1\n");
  strictEqual(
    (await json(file, "--capacity=2", "--time-limit=0", "--warm-start", best))
      .quality,
    0.5,
  );
  await json(file, "--capacity=2", "--write-lp", folder.file("net.lp"));
  match(await Deno.readTextFile(folder.file("net.lp")), /Maximize/);
});

Deno.test("bad input exits 2 with the cause and the place", async () => {
  await using folder = await scratch();
  const file = await folder.write("net.csv", EXAMPLE);
  const header = "%%MatrixMarket matrix coordinate pattern general\n";
  const cases: [string[], RegExp][] = [
    [[file], /No limit was given.*--capacity N/],
    [
      [file, "--capacity=1", "--clusters=3"],
      /4 neurons do not fit in 3 clusters/,
    ],
    [[file, "--capacity=two"], /--capacity is "two"/],
    [[file, "--chip=gpu"], /--chip is "gpu", expected one of truenorth/],
    [
      [file, "--capacity=2", "--pin=a"],
      /--pin is "a", expected NEURON=CLUSTER/,
    ],
    [[file, "--score", file, "--exact"], /--score runs no search.*--exact/],
    [
      [file, "--capacity=2", "--out", `${file}/out`],
      /Cannot write .*net.csv\/out/,
    ],
    [
      [await folder.write("torn.csv", `${EXAMPLE}a\nb,c\n`), "--capacity=2"],
      /torn.csv, line 10/,
    ],
    [
      [await folder.write("far.mtx", `${header}2 2 1\n1 3\n`), "--capacity=2"],
      /far.mtx, line 3.*3/,
    ],
    [[
      await folder.write("huge.mtx", `${header}99000000 99000000 1\n1 1\n`),
      "--capacity=2",
    ], /huge.mtx.*the most is/],
  ];
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await runCli(["partition", ...args]);
    deepStrictEqual([code, stdout], [2, ""], stderr);
    match(stderr, message);
    doesNotMatch(stderr, /\n\s+at /);
  }
});

Deno.test("Ctrl-C prints the best partition so far", async () => {
  await using folder = await scratch();
  const pairs = pairsOf(reservoirNetwork({ neurons: 3000, fanOut: 20 }));
  const file = await folder.write("net.csv", `pre,post\n${pairs.join("\n")}\n`);
  const child = spawnCli([
    "partition",
    file,
    "--capacity=64",
    "--effort=best",
    "--threads=1",
    "--json",
  ]);
  const stdout = new Response(child.stdout).json();
  let interrupted = false;
  for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
    if (interrupted || !text.includes("lowest cut")) continue;
    child.kill("SIGINT");
    interrupted = true;
  }
  strictEqual((await child.status).code, 0);
  const { stoppedBy, clusters, internalShare } = await stdout;
  strictEqual(stoppedBy, "signal");
  strictEqual(clusters.flat().length, 3000);
  ok(
    clusters.every((names: string[]) => names.length <= 64) &&
      internalShare > 0.25,
  );
});

testNeeding(
  ["data"],
  "published files and NIR graphs are partitioned as they are",
  async () => {
    const files = [
      ["networks/as-published/herm_full_edgelist.csv", 448, 6625],
      ["networks/as-published/male_chem_adj.csv", 575, 5306],
      ["nir/cnn_sinabs.nir", 8970, undefined],
    ] as const;
    for (const [file, neurons, synapses] of files) {
      const result = await json(
        dataPath(file),
        "--capacity=256",
        "--effort=fast",
      );
      ok(
        new Set(result.clusters.flat()).size === result.neurons &&
          result.neurons >= neurons,
      );
      if (synapses) {
        deepStrictEqual([result.neurons, result.synapses], [
          neurons,
          synapses,
        ]);
      }
    }
  },
);

Deno.test("--exact says so when a network is too large to prove", async () => {
  await using folder = await scratch();
  const pairs = Array.from(
    { length: 600 },
    (_, i) => [1, 7, 31].map((step) => `${i},${(i + step) % 600}\n`).join(""),
  );
  const file = await folder.write("ring.csv", pairs.join(""));
  const flags = ["--capacity", "50", "--exact", "--effort", "fast", "--json"];
  const { stdout, stderr } = await runCli(["partition", file, ...flags]);
  strictEqual(JSON.parse(stdout).status, "feasible");
  match(stderr, /No proof: the network is past/);
});
