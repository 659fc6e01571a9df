/** Times one model here and in a peer, on the same input. */
import { join } from "node:path";
import { encodeNpy } from "../../lib/core/npy.ts";
import type { Row } from "../../lib/core/rows.ts";
import type { Tensor } from "../../lib/core/tensor.ts";
import { diff1, diff2 } from "../../lib/mlu/accuracy.ts";
import { type PeerOptions, runPeer, runPython } from "../peers/process.ts";

interface Timing {
  readonly ms: number;
  readonly outputs: readonly number[][];
}

interface OwnTiming extends Timing {
  readonly loadSeconds: number;
}

interface PeerTiming extends Timing {
  readonly peer: string;
}

/** How long each side is timed for; the best run counts. */
const SECONDS = 0.5;

/** V8 is slow to optimise a module as large as the peer's; this does it at once. */
const STEADY_STATE = "--v8-flags=--no-liftoff";

async function runScript<Reply>(
  script: string,
  flags: readonly string[],
  request: unknown,
  options: PeerOptions,
): Promise<Reply> {
  const args = [
    "run",
    "-A",
    ...flags,
    import.meta.resolve(script),
    JSON.stringify(request),
  ];
  return JSON.parse(await runPeer(Deno.execPath(), args, options));
}

/** What to compare. Files are written in `folder`. */
export interface Comparison {
  readonly model: string;
  readonly x: Tensor;
  readonly backend: string;
  readonly folder: string;
  readonly peers: boolean;
  readonly signal: AbortSignal;
}

export async function compare(
  { model, x, backend, folder, peers, signal }: Comparison,
): Promise<Row> {
  const input = join(folder, "input.npy");
  await Deno.writeFile(input, encodeNpy(x));
  const request = { model, input, backend, seconds: SECONDS };
  const env = { NEUROLOOM_CACHE: join(folder, "cache") };
  const trial = (seconds: number): Promise<OwnTiming> =>
    runScript("./trial.ts", [], { ...request, seconds }, { env, signal });
  const first = await trial(0);
  const { loadSeconds, ms, outputs } = await trial(SECONDS);
  const own = {
    firstSeconds: first.loadSeconds,
    cachedSeconds: loadSeconds,
    ms,
  };
  if (!peers) return own;
  const peer: PeerTiming = backend === "wasm" && model.endsWith(".onnx")
    ? await runScript(
      "../peers/onnxruntime_web.ts",
      ["--no-lock", STEADY_STATE],
      request,
      { signal },
    )
    : await runPython(
      new URL("../peers/inference.py", import.meta.url),
      request,
      { signal },
    );
  const worst = (metric: typeof diff1): number =>
    Math.max(...outputs.map((values, i) => metric(values, peer.outputs[i])));
  return {
    ...own,
    peer: peer.peer,
    peerMs: peer.ms,
    ratio: ms / peer.ms,
    diff1: worst(diff1),
    diff2: worst(diff2),
  };
}
