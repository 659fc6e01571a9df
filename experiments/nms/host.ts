/** Host NMS against torchvision and ONNX Runtime. */
import { join } from "node:path";
import { cpuUsage } from "node:process";
import { type Chart, lineChart } from "../../lib/charts/mod.ts";
import { writeFile } from "../../lib/core/files.ts";
import type { Row } from "../../lib/core/rows.ts";
import { bestTimeMs } from "../../lib/core/statistics.ts";
import { defineExperiment } from "../../lib/experiment/experiment.ts";
import {
  batchedNms,
  type Detections,
  nms,
  randomDetections,
  readDetections,
} from "../../lib/nms/mod.ts";
import { runPeer, runPython, temporaryFolder } from "../peers/process.ts";

const SIZES = [100, 1000, 10_000, 100_000, 1_000_000];
const PEERS = ["torchvision", "onnxruntime"] as const;
const PEER_LIMIT_SECONDS = 60;
const SLOW_MS = 150;
/** Below this, an input's memory is lost in the noise of the process's. */
const MEMORY_FROM = 100_000;

const MADE = [
  { scene: "10 objects", iouThreshold: 0.45, options: { objects: 10 } },
  { scene: "objects", iouThreshold: 0.5, options: {} },
  { scene: "proposals", iouThreshold: 0.7, options: { kind: "proposals" } },
  { scene: "tiles", iouThreshold: 0.5, options: { kind: "tiles" } },
] as const;

const REAL = [
  { scene: "mmcv_batched", iouThreshold: 0.7 },
  { scene: "ultraface_rfb_320.astronaut.prenms", iouThreshold: 0.3 },
  { scene: "yunet_n_320.astronaut.prenms", iouThreshold: 0.3 },
];

interface Case extends Detections {
  readonly scene: string;
  readonly iouThreshold: number;
}

/** By operator and peer; null where the peer was stopped. */
type PeerReply = Record<
  string,
  Record<string, { ms: number; keep: number[] } | null>
>;

function madeCases(count: number, seed: number): Case[] {
  return MADE.map(({ options, ...rest }) => ({
    ...rest,
    ...randomDetections(count, { ...options, classes: 80, seed }),
  }));
}

function realCases(dataDir: string): Promise<Case[]> {
  return Promise.all(REAL.map(async ({ scene, iouThreshold }) => ({
    scene: scene.split("_")[0],
    iouThreshold,
    ...await readDetections(join(dataDir, "nms", `${scene}.json`)),
  })));
}

/** Writes a case as raw arrays for other processes, and lists its calls. */
async function prepare(one: Case, folder: string) {
  const { boxes, scores, iouThreshold } = one;
  const classes = Int32Array.from(one.classes ?? [], Number);
  for (const [name, data] of Object.entries({ boxes, scores, classes })) {
    await writeFile(join(folder, name), new Uint8Array(data.buffer));
  }
  const jobs = new Map([["nms", () => nms(boxes, scores, iouThreshold)]]);
  if (one.classes) {
    jobs.set(
      "batchedNms",
      () => batchedNms(boxes, scores, classes, iouThreshold),
    );
  }
  return {
    jobs,
    request: { folder, iouThreshold, operators: [...jobs.keys()] },
  };
}

async function memoryBytes(
  { folder, iouThreshold }: { folder: string; iouThreshold: number },
  signal: AbortSignal,
): Promise<number> {
  const program = import.meta.resolve("./memory.ts");
  const args = ["run", "--allow-read", program, folder, `${iouThreshold}`];
  return Number(await runPeer(Deno.execPath(), args, { signal }));
}

/** As for the peers, a slow call goes by the CPU clock, which others disturb less. */
async function timeMs(job: () => unknown): Promise<number> {
  const cpuMs = (): number => {
    const before = cpuUsage();
    job();
    const { user, system } = cpuUsage(before);
    return (user + system) / 1000;
  };
  const first = cpuMs();
  return first > SLOW_MS ? Math.min(first, cpuMs()) : await bestTimeMs(job);
}

function compare(
  ms: number,
  keep: Uint32Array,
  replies: PeerReply[string],
): Row {
  const kept = new Set(keep);
  return Object.fromEntries(
    Object.entries(replies).flatMap(([peer, reply]) => [
      [`${peer}Ms`, reply?.ms ?? `over ${PEER_LIMIT_SECONDS} s`],
      // For a peer that was stopped, this is a lower bound.
      [`${peer}Speedup`, (reply?.ms ?? 1000 * PEER_LIMIT_SECONDS) / ms],
      [
        `${peer}Agrees`,
        reply && kept.size === reply.keep.length &&
        reply.keep.every((box) => kept.has(box)),
      ],
    ]),
  );
}

function timeChart(rows: readonly Row[], operator: string): Chart {
  const times = rows.filter((row) => row.operator === operator).flatMap((row) =>
    [["Neuroloom", row.ms], ...PEERS.map((peer) => [peer, row[`${peer}Ms`]])]
      .filter(([, ms]) => typeof ms === "number")
      .map(([tool, ms]) => ({ scene: row.scene, boxes: row.boxes, tool, ms }))
  );
  return lineChart(times, {
    title: `Time of ${operator}`,
    subtitle: `Measured on one thread; peers stop at ${PEER_LIMIT_SECONDS} s`,
    x: { field: "boxes", log: true, format: "~s" },
    y: { field: "ms", title: "time (ms)", log: true },
    color: "tool",
    facet: "scene",
  });
}

export default defineExperiment<{ size: number | "real" }>({
  name: "nms",
  description: "Time and memory of nms and batchedNms on the host, from 100 " +
    "to a million boxes. With --peers, torchvision and ONNX Runtime get the " +
    "same boxes; a speedup is the peer's measured time over ours.",
  timed: true,
  grid: ({ dataDir }) => ({ size: dataDir ? ["real", ...SIZES] : SIZES }),

  async run({ size }, { seed, peers, dataDir, signal, onProgress }) {
    const cases = size === "real"
      ? await realCases(dataDir!)
      : madeCases(size, seed);
    await using folder = await temporaryFolder();
    const prepared = await Promise.all(
      cases.map((one, i) => prepare(one, join(folder.path, `${i}`))),
    );
    // A machine's speed drifts, so each side is timed in two spells.
    const firstSpell = new Map<unknown, number>();
    for (const job of prepared.flatMap(({ jobs }) => [...jobs.values()])) {
      signal.throwIfAborted();
      firstSpell.set(job, await timeMs(job));
    }
    if (peers) onProgress({ stage: "timing the peers", done: 0 });
    const replies = !peers ? [] : await runPython<PeerReply[]>(
      new URL("../peers/nms.py", import.meta.url),
      {
        cases: prepared.map(({ request }) => request),
        limitSeconds: PEER_LIMIT_SECONDS,
        slowMs: SLOW_MS,
      },
      { signal },
    );

    const rows: Row[] = [];
    for (const [i, { jobs, request }] of prepared.entries()) {
      const { scene, scores: { length: boxes } } = cases[i];
      onProgress({ stage: "timing", done: i, total: cases.length });
      for (const [operator, job] of jobs) {
        signal.throwIfAborted();
        const ms = Math.min(firstSpell.get(job)!, await timeMs(job));
        const { keep } = job();
        const weighed = operator === "nms" && boxes >= MEMORY_FROM;
        rows.push({
          scene,
          boxes,
          operator,
          kept: keep.length,
          ms,
          ...compare(ms, keep, replies[i]?.[operator] ?? {}),
          bytesPerBox: weighed
            ? await memoryBytes(request, signal) / boxes
            : null,
        });
      }
    }
    return rows;
  },

  summary: (rows) => rows.map(({ size: _size, seed: _seed, ...row }) => row),

  charts(rows) {
    const made = rows.filter((row) => row.size !== "real");
    const operators = made.length > 0 ? ["nms", "batchedNms"] : [];
    return operators.map((operator) => timeChart(made, operator));
  },
});
