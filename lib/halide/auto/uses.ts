/**
 * Where the definitions use each stored function. A use that the expected sizes
 * fold away still counts, since the schedule must be legal at every size.
 */
import { accessesOf, type Algorithm, stageExpressions } from "../algorithm.ts";
import type { Node, Stage } from "./nodes.ts";

export interface Use {
  readonly func: string;
  /** Missing if the expected sizes need nothing of that stage. */
  readonly stage?: Stage;
}

export function usesOf(
  { funcs, outputs }: Algorithm,
  nodes: ReadonlyMap<string, Node>,
  inlined: ReadonlySet<string>,
): Map<string, Set<Use>> {
  const uses = new Map(funcs.map(({ name }) => [name, new Set<Use>()]));
  for (const definition of funcs.toReversed()) {
    const { name: func, updates } = definition;
    const node = nodes.get(func);
    const hasLoops = node !== undefined ||
      outputs.some(({ name }) => name === func) ||
      (updates.length > 0 && !inlined.has(func));
    stageExpressions(definition).forEach((roots, index) => {
      const stage = node?.stages.find(({ update = -1 }) =>
        node.form !== "staged" || update + 1 === index
      );
      const hosts = hasLoops ? [{ func, stage }] : [...uses.get(func)!];
      for (const { name } of accessesOf(...roots)) {
        if (name !== func) hosts.forEach((host) => uses.get(name)?.add(host));
      }
    });
  }
  return uses;
}
