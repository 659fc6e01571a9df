/** The WebAssembly back end. It needs no permission and no compiler. */
import { checkpoints } from "../../core/progress.ts";
import type * as ir from "../../ir/mod.ts";
import type { Executable, LoadOptions } from "../executable.ts";
import { hasLoop } from "../lower/effects.ts";
import { lower } from "../lower/mod.ts";
import { scratchBytes, type ScratchSize } from "../lower/program.ts";
import type { Block } from "../address_space.ts";
import { Scratch } from "../scratch.ts";
import { storedTranslation } from "../store.ts";
import { emitModule, SLOT_BYTES } from "./emit.ts";
import { allocate, heap } from "./heap.ts";
import { type Call, type Exports, runParallel, startTeam } from "./team.ts";

const scratch = new Scratch(allocate);
let modules = 0;

function isInHeap(array: ir.ElementArray): boolean {
  return array.buffer === heap().bytes.buffer;
}

function viewBytes(
  { buffer, byteOffset, byteLength }: ir.ElementArray,
): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/** Runs `body` with copies of the arrays that lie outside the heap. */
function withCopies(
  kernel: ir.Kernel,
  arrays: readonly ir.ElementArray[],
  body: (addresses: readonly number[]) => void,
): void {
  const copies = new Map<number, Block<number>>();
  try {
    body(arrays.map((array, i) => {
      if (isInHeap(array)) return array.byteOffset;
      const copy = allocate(array.byteLength);
      copies.set(i, copy);
      heap().bytes.set(viewBytes(array), copy.address);
      return copy.address;
    }));
    for (const [i, { address }] of copies) {
      if (kernel.buffers[i].role === "in") continue;
      const end = address + arrays[i].byteLength;
      viewBytes(arrays[i]).set(heap().bytes.subarray(address, end));
    }
  } finally {
    for (const copy of copies.values()) copy[Symbol.dispose]();
  }
}

/** A kernel's module, in a form that can be stored. */
interface Translation extends ScratchSize {
  readonly base64: string;
  readonly isParallel: boolean;
}

async function translate(
  kernels: readonly ir.Kernel[],
  signal?: AbortSignal,
): Promise<Translation[]> {
  const checkpoint = checkpoints({ signal });
  const translations: Translation[] = [];
  for (const kernel of kernels) {
    await checkpoint({ stage: "compiling", done: translations.length });
    const program = lower(kernel, { vectorBytes: 16, callsOften: true });
    translations.push({
      base64: emitModule(program, heap().bytes.length).toBase64(),
      isParallel: hasLoop(kernel.body, "parallel"),
      sharedBytes: program.sharedBytes,
      bytesPerThread: program.bytesPerThread,
    });
  }
  return translations;
}

async function load(
  kernel: ir.Kernel,
  program: Translation,
  threads: number,
): Promise<Executable> {
  const bytes = Uint8Array.fromBase64(program.base64);
  const parallel = (task: number, extent: number): void =>
    runParallel(exports, call, task, extent);
  const imports = { env: { memory: heap().memory, parallel } };
  const { instance } = await WebAssembly.instantiate(bytes, imports);
  const exports = instance.exports as Exports;
  if (program.isParallel) await startTeam(threads);

  const slotBytes = SLOT_BYTES *
    Math.max(kernel.buffers.length, kernel.scalars.length);
  const block = allocate(slotBytes + bytes.length);
  const slots = new DataView(heap().bytes.buffer, block.address, slotBytes);
  heap().bytes.set(bytes, block.address + slotBytes);
  const call = {
    threads,
    moduleId: modules++,
    moduleAddress: block.address + slotBytes,
    moduleLength: bytes.length,
    slots: block.address,
    shared: 0,
    own: 0,
    bytesPerThread: program.bytesPerThread,
  } satisfies Call;
  const needed = scratchBytes(program, threads);
  const { main } = exports;
  scratch.addUser();

  return {
    bind(arrays, scalars) {
      const run = (addresses: readonly number[]): void => {
        for (let i = 0; i < addresses.length; i++) {
          slots.setUint32(i * SLOT_BYTES, addresses[i], true);
        }
        for (let i = 0; i < scalars.length; i++) {
          slots.setFloat64(i * SLOT_BYTES + 8, scalars[i], true);
        }
        if (needed > 0) {
          call.shared = scratch.reserve(needed, kernel.name);
          call.own = call.shared + program.sharedBytes;
        }
        main(call.slots, call.shared, 0, 0, 0);
      };
      if (!arrays.every(isInHeap)) return () => withCopies(kernel, arrays, run);
      const addresses = arrays.map((array) => array.byteOffset);
      return () => run(addresses);
    },
    [Symbol.dispose]() {
      block[Symbol.dispose]();
      scratch.removeUser();
    },
  };
}

export async function loadWasm(
  kernels: readonly ir.Kernel[],
  { threads, signal }: LoadOptions,
): Promise<Executable[]> {
  const target = `wasm ${heap().bytes.length}`;
  const programs = await storedTranslation(
    kernels,
    target,
    () => translate(kernels, signal),
  );
  const executables: Executable[] = [];
  try {
    for (const [i, kernel] of kernels.entries()) {
      executables.push(await load(kernel, programs[i], threads));
    }
  } catch (error) {
    for (const executable of executables) executable[Symbol.dispose]();
    throw error;
  }
  return executables;
}
