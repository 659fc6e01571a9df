/**
 * The workers that share the parallel loops of WebAssembly kernels. They are
 * not a `WorkerPool`: a loop starts in the middle of a synchronous call, so
 * they take jobs from shared memory, and they must not keep the process alive.
 */
import { bug } from "../../core/errors.ts";
import { heap } from "./heap.ts";

/** The words of the control block. */
const FIELDS = [
  "generation",
  "open",
  "inside",
  "next",
  "failed",
  "threads",
  "moduleId",
  "moduleAddress",
  "moduleLength",
  "task",
  "extent",
  "slots",
  "shared",
  "own",
  "bytesPerThread",
] as const;

type Layout = Readonly<Record<typeof FIELDS[number], number>>;

export type Exports = Record<string, (...parameters: number[]) => void>;

/** A call of a kernel. Workers compile the copy of its module in the heap. */
export type Call = Pick<
  Layout,
  | "threads"
  | "moduleId"
  | "moduleAddress"
  | "moduleLength"
  | "slots"
  | "shared"
  | "own"
  | "bytesPerThread"
>;

/*
 * `work` and `serve` reach the workers as source text, so they use nothing
 * else from this module.
 */

/** Shares shrink as the work runs out, so that threads end together. */
function work(
  words: Int32Array,
  at: Layout,
  exports: Exports,
  thread: number,
): void {
  const task = exports[words[at.task]];
  const extent = words[at.extent];
  const own = words[at.own] + thread * words[at.bytesPerThread];
  for (let from; (from = Atomics.load(words, at.next)) < extent;) {
    const to = from + Math.ceil((extent - from) / (4 * words[at.threads]));
    if (Atomics.compareExchange(words, at.next, from, to) !== from) continue;
    task(words[at.slots], words[at.shared], own, from, to);
  }
}

interface WorkerData {
  readonly words: Int32Array;
  readonly at: Layout;
  readonly memory: WebAssembly.Memory;
  readonly thread: number;
}

function serve(
  { words, at, memory, thread }: WorkerData,
  doWork: typeof work,
): void {
  const modules = new Map<number, Exports>();
  const instantiate = (): Exports => {
    const { buffer } = memory;
    const bytes = new Uint8Array(
      buffer,
      words[at.moduleAddress] >>> 0,
      words[at.moduleLength],
    );
    const module = new WebAssembly.Module(bytes.slice());
    const env = { memory, parallel() {} };
    return new WebAssembly.Instance(module, { env }).exports as Exports;
  };
  for (;;) {
    const seen = Atomics.load(words, at.generation);
    Atomics.add(words, at.inside, 1);
    try {
      if (Atomics.load(words, at.open) === 1 && thread < words[at.threads]) {
        const id = words[at.moduleId];
        if (modules.size > 1024) modules.clear();
        if (!modules.has(id)) modules.set(id, instantiate());
        doWork(words, at, modules.get(id)!, thread);
      }
    } catch {
      Atomics.store(words, at.failed, 1);
    }
    Atomics.sub(words, at.inside, 1);
    Atomics.notify(words, at.inside);
    for (
      let i = 0;
      i < 20_000 && Atomics.load(words, at.generation) === seen;
    ) i++;
    Atomics.wait(words, at.generation, seen);
  }
}

const at = Object.fromEntries(FIELDS.map((field, i) => [field, i])) as Layout;
const words = new Int32Array(new SharedArrayBuffer(4 * FIELDS.length));
let started = 1;

/** Starts workers until `threads` threads can work, the caller among them. */
export async function startTeam(threads: number): Promise<void> {
  if (started >= threads) return;
  const { Worker } = await import("node:worker_threads");
  const source =
    `(${serve})(require("node:worker_threads").workerData, ${work})`;
  for (; started < threads; started++) {
    const workerData: WorkerData = {
      words,
      at,
      memory: heap().memory,
      thread: started,
    };
    // A worker that cannot start only leaves more of the work to the others.
    new Worker(source, { eval: true, workerData }).on("error", () => {})
      .unref();
  }
}

/** Runs a task's iterations on the caller and on the workers that are ready. */
export function runParallel(
  exports: Exports,
  call: Call,
  task: number,
  extent: number,
): void {
  if (extent <= 0) return;
  if (extent === 1) {
    return exports[task](call.slots, call.shared, call.own, 0, extent);
  }
  for (const field in call) {
    words[at[field as keyof Call]] = call[field as keyof Call];
  }
  words[at.task] = task;
  words[at.extent] = extent;
  words[at.next] = 0;
  // One thread takes shares too: V8 swaps in optimised code between calls.
  if (call.threads === 1) return work(words, at, exports, 0);
  Atomics.store(words, at.open, 1);
  Atomics.add(words, at.generation, 1);
  Atomics.notify(words, at.generation);
  try {
    work(words, at, exports, 0);
  } finally {
    Atomics.store(words, at.open, 0);
    for (
      let i = 0, inside;
      (inside = Atomics.load(words, at.inside)) > 0;
      i++
    ) {
      if (i > 20_000) Atomics.wait(words, at.inside, inside);
    }
  }
  if (Atomics.exchange(words, at.failed, 0) === 1) {
    throw bug("a WebAssembly kernel failed on a worker");
  }
}
