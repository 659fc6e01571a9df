/** Memory for native kernels: ordinary typed arrays, placed with care. */
import { ARRAY_CLASS } from "../../core/tensor.ts";
import * as ir from "../../ir/mod.ts";
import type { Arena } from "../backend.ts";
import { Scratch } from "../scratch.ts";

const HUGE_PAGE = 2 ** 21;
const MADV_HUGEPAGE = 14;

/** Large images otherwise spend much of their time on address translation. */
function adviseHugePages(bytes: Uint8Array): void {
  if (Deno.build.os !== "linux") return;
  try {
    const libc = Deno.dlopen("libc.so.6", {
      madvise: { parameters: ["buffer", "usize", "i32"], result: "i32" },
    });
    libc.symbols.madvise(
      bytes as Uint8Array<ArrayBuffer>,
      BigInt(bytes.length),
      MADV_HUGEPAGE,
    );
    libc.close();
  } catch {
    // Another C library: small pages will do.
  }
}

export function addressOf(array: ir.ElementArray): bigint {
  return Deno.UnsafePointer.value(
    Deno.UnsafePointer.of(array as Uint8Array<ArrayBuffer>),
  );
}

function alignedBytes(length: number): Uint8Array {
  const alignment = length < HUGE_PAGE ? 64 : 4096;
  const all = new Uint8Array(new ArrayBuffer(length + alignment));
  const skipped = Number(-addressOf(all) & BigInt(alignment - 1));
  const bytes = all.subarray(skipped, skipped + length);
  if (length >= HUGE_PAGE) adviseHugePages(bytes);
  return bytes;
}

export const scratch = new Scratch((length) => {
  const bytes = alignedBytes(length + 1);
  // The block holds `bytes`, which keeps them from the garbage collector.
  return { address: addressOf(bytes), bytes, [Symbol.dispose]() {} };
});

export function nativeArena(): Arena {
  return {
    allocate(type, length) {
      const { buffer, byteOffset } = alignedBytes(length * ir.BYTES[type]);
      return new ARRAY_CLASS[type](buffer, byteOffset, length);
    },
    [Symbol.dispose]() {},
  };
}
