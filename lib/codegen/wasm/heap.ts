/** The one shared memory that every WebAssembly kernel and worker uses. */
import { badType, badValue } from "../../core/errors.ts";
import { ARRAY_CLASS } from "../../core/tensor.ts";
import * as ir from "../../ir/mod.ts";
import type { Arena } from "../backend.ts";
import { AddressSpace, type Block } from "../address_space.ts";
import { MOST_PAGES, PAGE_BYTES } from "./binary.ts";
import { POINTER_BIAS } from "./emit.ts";

const START = 2 * POINTER_BIAS;
const END = (MOST_PAGES - 1) * PAGE_BYTES;

/** Growing a shared memory leaves earlier views valid, in older buffers. */
const buffers = new WeakSet<ArrayBufferLike>();

const space = new AddressSpace(START);

let shared: WebAssembly.Memory | undefined;
let current: Uint8Array = new Uint8Array();

export function heapMemory(): WebAssembly.Memory {
  return shared ??= new WebAssembly.Memory({
    initial: START / PAGE_BYTES,
    maximum: MOST_PAGES,
    shared: true,
  });
}

/** Every byte that has been allocated so far. */
export function heapBytes(): Uint8Array {
  return current;
}

export function isInHeap(array: ir.ElementArray): boolean {
  return buffers.has(array.buffer);
}

/** Memory that is aligned to 64 bytes and not cleared. */
export function allocate(bytes: number): Block<number> {
  const size = Math.max(Math.ceil(bytes / 64), 1) * 64;
  using reserved = new DisposableStack();
  const { address } = reserved.use(space.reserve(size));
  if (address + size > END) {
    throw badValue(
      `${Math.ceil(bytes / 2 ** 20)} MiB more do not fit in WebAssembly's ` +
        "4 GiB of memory; dispose what is no longer needed, or use the C back end",
    );
  }
  if (address + size > current.length) {
    const memory = heapMemory();
    memory.grow(
      Math.ceil((address + size - memory.buffer.byteLength) / PAGE_BYTES),
    );
    current = new Uint8Array(memory.buffer);
    buffers.add(current.buffer);
  }
  return Object.assign(reserved.move(), { address });
}

export function heapArena(): Arena {
  let blocks: Block<number>[] | undefined = [];
  return {
    allocate(type, length) {
      if (blocks === undefined) throw badType("The arena was disposed");
      const bytes = length * ir.BYTES[type];
      const block = allocate(bytes);
      blocks.push(block);
      current.fill(0, block.address, block.address + bytes);
      return new ARRAY_CLASS[type](current.buffer, block.address, length);
    },
    [Symbol.dispose]() {
      for (const block of blocks ?? []) block[Symbol.dispose]();
      blocks = undefined;
    },
  };
}
