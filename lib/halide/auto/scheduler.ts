/**
 * The auto-scheduler of Mullapudi et al. (2016), in its four phases: measure
 * each function, inline, group and tile, then write the loops.
 */
import type { Algorithm } from "../algorithm.ts";
import type { Program } from "../bounds/program.ts";
import type { Machine } from "../machine.ts";
import type { Directive } from "../schedule/directives.ts";
import { isPlacement } from "../schedule/resolve.ts";
import type { Steps } from "../steps.ts";
import { defaultModel } from "./default_model.ts";
import { groupDirectives } from "./emit.ts";
import { groupFunctions } from "./grouping.ts";
import { inlineFunctions } from "./inlining.ts";
import { worldOf } from "./model.ts";
import { createNode, type Node } from "./nodes.ts";
import { paperModel } from "./paper_model.ts";
import { constraintsOf } from "./partial.ts";
import { createReport, type Report } from "./report.ts";

/** A cost model: ours, or that of the paper. */
export type ModelName = "default" | "paper";

export interface SchedulerOptions {
  readonly machine: Machine;
  readonly model?: ModelName;
  readonly partial?: readonly Directive[];
}

export function* scheduleProgram(
  algorithm: Algorithm,
  program: Program,
  { machine, model: modelName, partial = [] }: SchedulerOptions,
): Steps<{ directives: Directive[]; report: Report }> {
  const world = worldOf(program, machine);
  const model = (modelName === "paper" ? paperModel : defaultModel)(world);
  const constraints = constraintsOf(algorithm, partial);
  const search = { program, world, model, constraints };

  const nodes = new Map<string, Node>();
  for (const func of program.funcs) {
    const inRegisters = constraints.frozen.get(func.name)?.accumulates ??
      (model.registerBlocks ||
        constraints.placements.get(func.name)?.kind === "inline");
    nodes.set(func.name, createNode(program, func, inRegisters));
    yield { stage: "measuring", done: nodes.size, total: program.funcs.length };
  }
  const inlinings = yield* inlineFunctions(nodes, model, constraints);
  const { groups, verdicts } = yield* groupFunctions(search, nodes);

  const written = groups.toReversed().flatMap((g) =>
    groupDirectives(search, g)
  );
  const placed = new Set(partial.filter(isPlacement).map(({ func }) => func));
  const inlined = inlinings.filter(({ taken }) => taken).map((
    { producer },
  ): Directive => ({ func: producer, name: "computeInline", args: [] }));
  const directives = [...partial, ...written, ...inlined]
    .filter((d, i) =>
      i < partial.length || !isPlacement(d) || !placed.has(d.func)
    );
  return {
    directives: [...Map.groupBy(directives, ({ func }) => func).values()]
      .flat(),
    report: createReport(model, groups, [...inlinings, ...verdicts]),
  };
}
