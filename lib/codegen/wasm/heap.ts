/** The one shared memory that every WebAssembly kernel and worker uses. */
import { badType, badValue } from "../../core/errors.ts";
import { ARRAY_CLASS } from "../../core/tensor.ts";
import * as ir from "../../ir/mod.ts";
import type { Arena } from "../backend.ts";
import { AddressSpace, type Block } from "../address_space.ts";
import { MOST_PAGES, PAGE_BYTES } from "./binary.ts";
import { POINTER_BIAS } from "./emit.ts";

const START = 2 * POINTER_BIAS;
const space = new AddressSpace(START);

interface Heap {
  readonly memory: WebAssembly.Memory;
  readonly bytes: Uint8Array;
}

/**
 * The memory has its final size from the start: V8 then checks accesses against
 * a bound that it need not reload. Pages take no RAM until they are touched.
 */
function createHeap(pages: number): Heap {
  try {
    const memory = new WebAssembly.Memory({
      initial: pages,
      maximum: pages,
      shared: true,
    });
    return { memory, bytes: new Uint8Array(memory.buffer) };
  } catch (error) {
    if (pages * PAGE_BYTES < 4 * START) throw error;
    return createHeap(pages >> 1);
  }
}

let created: Heap | undefined;

export function heap(): Heap {
  return created ??= createHeap(MOST_PAGES);
}

/** Memory that is aligned to 64 bytes and not cleared. */
export function allocate(bytes: number): Block<number> {
  const size = Math.max(Math.ceil(bytes / 64), 1) * 64;
  const block = space.reserve(size);
  const { length } = heap().bytes;
  if (block.address + size <= length) return block;
  block[Symbol.dispose]();
  const [wanted, total] = [bytes, length].map((n) => Math.ceil(n / 2 ** 20));
  throw badValue(
    `${wanted} MiB more do not fit in WebAssembly's ${total} MiB of memory; ` +
      "dispose what is no longer needed, or use the C back end",
  );
}

export function heapArena(): Arena {
  let blocks: Block<number>[] | undefined = [];
  return {
    allocate(type, length) {
      if (blocks === undefined) throw badType("The arena was disposed");
      const bytes = length * ir.BYTES[type];
      const block = allocate(bytes);
      blocks.push(block);
      heap().bytes.fill(0, block.address, block.address + bytes);
      return new ARRAY_CLASS[type](heap().bytes.buffer, block.address, length);
    },
    [Symbol.dispose]() {
      for (const block of blocks ?? []) block[Symbol.dispose]();
      blocks = undefined;
    },
  };
}
