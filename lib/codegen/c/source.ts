/** Kernels as one self-contained C file, for GCC or Clang. */
import type * as ir from "../../ir/mod.ts";
import { lower } from "../lower/mod.ts";
import type { ScratchSize } from "../lower/program.ts";
import { emitProgram } from "./emit.ts";
import { VECTOR_PREAMBLE, Vectors } from "./vectors.ts";

/** How kernels, their tasks and the thread pool call one another. */
export const CALLING_CONVENTION = `#include <stddef.h>
#include <stdint.h>

#define NL_TASK(name) void name(void *const *buffers, const double *scalars, \\
  char *shared, char *own, int32_t from, int32_t to)
typedef NL_TASK(nl_task);

typedef struct {
  nl_task *task;
  void *const *buffers;
  const double *scalars;
  char *shared, *own;
  size_t bytes_per_thread;
  int32_t extent;
} nl_job;

/* The scratch memory is aligned to 64 bytes and serves one call at a time.
   With no parallel function, everything runs on the calling thread. */
typedef struct {
  char *scratch;
  void (*parallel)(const nl_job *job, int threads);
  size_t threads;
} nl_context;
`;

const RUN_TASK = `
static __attribute__((noinline, unused)) void nl_run(
  nl_task *task, void *const *buffers, const double *scalars,
  const nl_context *context, size_t shared_bytes, size_t bytes_per_thread,
  int32_t extent
) {
  char *shared = context->scratch, *own = shared + shared_bytes;
  nl_job job = {task, buffers, scalars, shared, own, bytes_per_thread, extent};
  if (context->parallel && extent > 1) context->parallel(&job, context->threads);
  else if (extent > 0) task(buffers, scalars, shared, own, 0, extent);
}
`;

export interface SourceOptions {
  /** 16, 32 or 64. The file compiles anywhere, but is fast where they fit. */
  readonly vectorBytes: number;
  /** Whether the kernels are visible outside the file. Default: no. */
  readonly exported?: boolean;
}

export interface CSource {
  readonly source: string;
  /**
   * One function for each kernel. None keeps any state:
   * `void f(void *const *buffers, const double *scalars, const nl_context *)`.
   */
  readonly symbols: readonly string[];
  readonly scratch: readonly ScratchSize[];
  /** What the file must be compiled with, besides a choice of processor. */
  readonly flags: readonly string[];
}

/** If one kernel may fuse multiplications and additions, all in the file may. */
export function cSource(
  kernels: readonly ir.Kernel[],
  { vectorBytes, exported = false }: SourceOptions,
): CSource {
  const vectors = new Vectors();
  const programs = kernels.map((kernel) => lower(kernel, { vectorBytes }));
  const symbols = kernels.map((_, i) => `nl_kernel${i}`);
  const functions = programs.map((p, i) => emitProgram(p, symbols[i], vectors));
  const fuses = kernels.some((kernel) => kernel.fuseMultiplyAdd);
  const linkage = exported ? "" : "static __attribute__((noinline)) ";
  return {
    source: [
      CALLING_CONVENTION,
      `#define NL_KERNEL(name) ${linkage}void name(void *const *buffers, \\`,
      "  const double *scalars, const nl_context *context)",
      RUN_TASK,
      VECTOR_PREAMBLE,
      vectors.definitions,
      "",
      ...functions,
    ].join("\n"),
    symbols,
    scratch: programs.map(({ sharedBytes, bytesPerThread }) => ({
      sharedBytes,
      bytesPerThread,
    })),
    flags: [
      "-O2",
      "-fwrapv",
      "-fno-strict-aliasing",
      // Without this, GCC 12 can mistake an address that it computed itself for
      // a null pointer, and drop the call of a function as having no effect.
      "-fno-delete-null-pointer-checks",
      "-fno-math-errno",
      "-fno-tree-vectorize",
      `-ffp-contract=${fuses ? "fast" : "off"}`,
    ],
  };
}
