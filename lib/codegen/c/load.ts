/** The C back end: compiles kernels and calls them through Deno's FFI. */
import { bug } from "../../core/errors.ts";
import type * as ir from "../../ir/mod.ts";
import type { Target } from "../backend.ts";
import type { Executable, LoadOptions } from "../executable.ts";
import { scratchBytes } from "../lower/program.ts";
import { storedTranslation } from "../store.ts";
import { CompileError, openLibrary, requireCompiler } from "./compiler.ts";
import { addressOf, scratch } from "./memory.ts";
import { cSource } from "./source.ts";
import { threadPoolAddress } from "./thread_pool.ts";

const KERNEL = {
  parameters: ["buffer", "buffer", "buffer"],
  result: "void",
} as const;

export async function nativeTarget(): Promise<Target> {
  const { macros } = await requireCompiler();
  const has = (macro: string) => macros.includes(`#define __${macro}__ `);
  const avx512 = ["AVX512BW", "AVX512DQ", "AVX512VL"].every(has);
  return {
    backend: "c",
    vectorBytes: avx512 ? 64 : has("AVX2") ? 32 : 16,
    vectorRegisters: avx512 || has("aarch64") ? 32 : 16,
  };
}

/** Builds one library, which stays open until all its kernels are disposed. */
async function loadLibrary(
  kernels: readonly ir.Kernel[],
  { threads, signal }: LoadOptions,
): Promise<Executable[]> {
  const { vectorBytes } = await nativeTarget();
  const code = await storedTranslation(
    kernels,
    `c ${vectorBytes}`,
    () => cSource(kernels, { vectorBytes, exported: true }),
  );
  const pool = threads > 1 ? await threadPoolAddress() : 0n;
  const library = await openLibrary(
    code.source,
    Object.fromEntries(code.symbols.map((symbol) => [symbol, KERNEL])),
    { flags: code.flags, signal },
  ).catch((error) => {
    if (!(error instanceof CompileError)) throw error;
    throw bug(`generated C does not compile: ${error.message}`);
  });
  let alive = kernels.length;
  return kernels.map(({ name }, i) => {
    const call = library.symbols[code.symbols[i]];
    const bytes = scratchBytes(code.scratch[i], threads);
    const context = new BigUint64Array(new ArrayBuffer(24));
    context.set([0n, pool, BigInt(threads)]);
    scratch.addUser();
    return {
      bind(buffers, scalars) {
        const pointers = new BigUint64Array(
          new ArrayBuffer(8 * buffers.length),
        );
        pointers.set(buffers.map(addressOf));
        return () => {
          if (bytes > 0) context[0] = scratch.reserve(bytes, name);
          call(pointers, scalars, context);
        };
      },
      [Symbol.dispose]() {
        scratch.removeUser();
        if (--alive === 0) library.close();
      },
    };
  });
}

/** Fusing is a flag of the compiler, so exact kernels get their own library. */
export async function loadNative(
  kernels: readonly ir.Kernel[],
  options: LoadOptions,
): Promise<Executable[]> {
  const groups = Map.groupBy(
    kernels.keys(),
    (i) => !kernels[i].fuseMultiplyAdd,
  );
  const executables: Executable[] = [];
  try {
    for (const members of groups.values()) {
      const loaded = await loadLibrary(members.map((i) => kernels[i]), options);
      members.forEach((member, i) => executables[member] = loaded[i]);
    }
  } catch (error) {
    executables.forEach((executable) => executable[Symbol.dispose]());
    throw error;
  }
  return executables;
}
