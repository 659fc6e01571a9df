/**
 * How many calls lowering has to expand, whatever the sizes. At a tiny estimate
 * they fold into a small expression, which they would not at the real size.
 */
import * as ir from "../../ir/mod.ts";
import { accessesOf, type Algorithm, funcExpressions } from "../algorithm.ts";
import { volumeOf } from "../bounds/program.ts";
import type { Node } from "./nodes.ts";

/** Gives the most calls in any function, if those that `isInlined` says are. */
export function expansionCounter(
  { funcs }: Algorithm,
  nodes: ReadonlyMap<string, Node>,
): (isInlined: (name: string) => boolean) => number {
  const graph = funcs.map((func) => {
    const node = nodes.get(func.name);
    const copies = node?.form === "unrolled"
      ? Math.max(1, ...node.func.updates.map(({ domain }) => volumeOf(domain)))
      : 1;
    const roots = funcExpressions(func).map(new ir.Interner().intern);
    const callees = accessesOf(...roots).map(({ name }) => name);
    return { name: func.name, copies, callees };
  });
  return (isInlined) => {
    const expanded = new Map<string, number>();
    let most = 0;
    for (const { name, copies, callees } of graph) {
      let count = 0;
      for (const callee of callees) {
        count += copies * (expanded.get(callee) ?? 0);
      }
      if (isInlined(name)) expanded.set(name, 1 + count);
      most = Math.max(most, count);
    }
    return most;
  };
}
