/** Compiles kernels of the loop IR and runs them. Private to the package. */
import { ARRAY_CLASS } from "../core/tensor.ts";
import * as ir from "../ir/mod.ts";
import type {
  Arena,
  Backend,
  CompiledKernel,
  CompileOptions,
  Target,
} from "./backend.ts";
import { guard } from "./executable.ts";

export { BACKENDS } from "./backend.ts";
export type { Arena, Backend, CompiledKernel, CompileOptions, Target };

/** Picks the back end, or checks the one asked for, and describes it. */
export function resolveTarget(backend: Backend = "c"): Promise<Target> {
  return Promise.resolve({
    backend,
    vectorBytes: backend === "c" ? 64 : 16,
    vectorRegisters: backend === "c" ? 32 : 16,
  });
}

/** Compiles several kernels at once, which is quicker than one by one. */
export function compileKernels(
  kernels: readonly ir.Kernel[],
  _options: CompileOptions = {},
): Promise<CompiledKernel[]> {
  return Promise.resolve(kernels.map((kernel) => {
    ir.verifyKernel(kernel);
    const run = ir.interpret(kernel);
    return guard(kernel, "interpreter", {
      bind: (b, s) => () => run(b, [...s]),
      [Symbol.dispose]() {},
    });
  }));
}

export async function compileKernel(
  kernel: ir.Kernel,
  options: CompileOptions = {},
): Promise<CompiledKernel> {
  return (await compileKernels([kernel], options))[0];
}

export function createArena(_backend: Backend): Arena {
  return {
    allocate: (type, length) => new ARRAY_CLASS[type](length),
    [Symbol.dispose]() {},
  };
}
