/** Compiles plans' kernels and gives them memory. */
import {
  type CompiledKernel,
  compileKernels,
  createArena,
} from "../../codegen/mod.ts";
import { badValue } from "../../core/errors.ts";
import type { JobOptions } from "../../core/progress.ts";
import { ARRAY_CLASS, elementCount } from "../../core/tensor.ts";
import { atNode, type Emit } from "../kinds/contract.ts";
import { kindOf } from "../kinds/mod.ts";
import type { Token } from "../tokens.ts";
import type { Plan, Slot, Step } from "./plan.ts";

/** A plan that is ready to run, with memory of its own. */
export interface LoadedPlan extends Disposable {
  readonly plan: Plan;
  /** Views of the plan's memory: write into them, and never use them after disposal. */
  readonly inputs: ReadonlyMap<string, Token>;
  /** Views too. The next run overwrites them. */
  readonly outputs: ReadonlyMap<string, Token>;
  /** Runs every step. With `stepMs`, adds each step's time to its entry. */
  run(stepMs?: Float64Array): void;
  /** Frees the arena until it is next needed. Views taken so far are void. */
  shrink(): void;
}

function bindStep(
  step: Step,
  kernels: readonly CompiledKernel[],
  view: (slot: Slot) => Token,
): () => void {
  const inputs = step.inputs.map(view);
  const outputs = step.outputs.map(view);
  if (step.kind === "region") {
    return kernels[step.kernel].bind(
      [...inputs, ...outputs].map(({ data }) => data),
    );
  }
  const { node } = step;
  const fire = kindOf(node).start!(node, { inputs, outputs, incoming: [] });
  const store: Emit = (port, token) => outputs[port].data.set(token.data);
  return () => {
    try {
      fire(inputs, store);
    } catch (error) {
      throw atNode(node, error);
    }
  };
}

/** The arena of a plan, and its steps bound to it. */
interface Workspace extends Disposable, Pick<LoadedPlan, "inputs" | "outputs"> {
  readonly calls: readonly (() => void)[];
}

function viewOf(
  block: Uint8Array,
  { dtype, shape, offset }: Omit<Slot, "block">,
): Token {
  const data = new ARRAY_CLASS[dtype](
    block.buffer,
    block.byteOffset + offset,
    elementCount(shape),
  );
  return { dtype, shape, data };
}

function openWorkspace(
  plan: Plan,
  kernels: readonly CompiledKernel[],
  weights: Uint8Array,
): Workspace {
  using stack = new DisposableStack();
  const memory = stack.use(createArena(plan.target.backend));
  const blocks = { arena: memory.allocate("u8", plan.arenaBytes), weights };
  const view = (slot: Slot): Token => viewOf(blocks[slot.block], slot);
  const views = (slots: ReadonlyMap<string, Slot>): Map<string, Token> =>
    new Map([...slots].map(([name, slot]) => [name, view(slot)]));
  const calls = plan.steps.map((step) => bindStep(step, kernels, view));
  const resources = stack.move();
  return {
    inputs: views(plan.inputs),
    outputs: views(plan.outputs),
    calls,
    [Symbol.dispose]: () => resources.dispose(),
  };
}

/** Takes over `kernels`, the compiled `plan.kernels`. */
function instantiate(
  plan: Plan,
  kernels: readonly CompiledKernel[],
): LoadedPlan {
  using stack = new DisposableStack();
  for (const kernel of kernels) stack.use(kernel);
  const weights = stack.use(createArena(plan.target.backend)).allocate(
    "u8",
    plan.weightBytes,
  );
  for (const { offset, tensor } of plan.weights) {
    viewOf(weights, { ...tensor, offset }).data.set(tensor.data);
  }
  let workspace: Workspace | undefined = openWorkspace(plan, kernels, weights);
  const shrink = (): void => {
    workspace?.[Symbol.dispose]();
    workspace = undefined;
  };
  stack.defer(shrink);
  const resources = stack.move();
  const open = (): Workspace => {
    if (resources.disposed) {
      throw badValue("The compiled graph has been disposed");
    }
    return workspace ??= openWorkspace(plan, kernels, weights);
  };
  return {
    plan,
    get inputs() {
      return open().inputs;
    },
    get outputs() {
      return open().outputs;
    },
    run(stepMs) {
      const { calls } = open();
      for (let i = 0; i < calls.length; i++) {
        const start = stepMs ? performance.now() : 0;
        calls[i]();
        if (stepMs) stepMs[i] += performance.now() - start;
      }
    },
    shrink,
    [Symbol.dispose]: () => resources.dispose(),
  };
}

/** Loads plans made for one target, with one run of the compiler for all. */
export async function loadPlans(
  plans: readonly Plan[],
  { signal, onProgress }: JobOptions = {},
): Promise<LoadedPlan[]> {
  if (plans.length === 0) return [];
  const [{ target: { backend }, threads }] = plans;
  const kernels = plans.flatMap((plan) => plan.kernels);
  const compiled = kernels.length === 0
    ? []
    : await compileKernels(kernels, { backend, threads, signal, onProgress });
  const loaded: LoadedPlan[] = [];
  try {
    for (const plan of plans) {
      loaded.push(instantiate(plan, compiled.splice(0, plan.kernels.length)));
    }
  } catch (error) {
    for (const resource of [...loaded, ...compiled]) resource[Symbol.dispose]();
    throw error;
  }
  return loaded;
}

export async function loadPlan(
  plan: Plan,
  options: JobOptions = {},
): Promise<LoadedPlan> {
  return (await loadPlans([plan], options))[0];
}
