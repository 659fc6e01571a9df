/** The verifier: names are in scope, and types and ranks agree. */
import { bug, quote } from "../core/errors.ts";
import { accepts } from "./build.ts";
import type { Expr } from "./expr.ts";
import { formatExpr } from "./print.ts";
import { isComparison } from "./semantics.ts";
import type { BufferParameter, Kernel, Stmt } from "./stmt.ts";
import { childrenOf, expressionsOf, nodesOf } from "./traverse.ts";
import { BYTES, type ScalarType, WRAP } from "./types.ts";

/** Whether the types of a node and its operands fit together. */
function isWellTyped(e: Expr): boolean {
  switch (e.kind) {
    case "const":
      return Object.is(WRAP[e.type](e.value), e.value);
    case "var":
    case "cast":
      return true;
    case "bitcast":
      return BYTES[e.type] === 4 && BYTES[e.a.type] === 4;
    case "unary":
      return e.type === e.a.type && accepts(e.op, e.type);
    case "binary":
      return e.a.type === e.b.type && accepts(e.op, e.a.type) &&
        e.type === (isComparison(e.op) ? "bool" : e.a.type);
    case "select":
      return e.condition.type === "bool" && e.a.type === e.type &&
        e.b.type === e.type;
    case "access":
      return e.indices.every((index) => index.type === "i32");
  }
}

/** Runs `body` with `name` bound, then restores what it hid. */
export function withBinding<K, V, T>(
  scope: Map<K, V>,
  name: K,
  value: V,
  body: () => T,
): T {
  const hidden = scope.get(name);
  scope.set(name, value);
  const result = body();
  if (hidden === undefined) scope.delete(name);
  else scope.set(name, hidden);
  return result;
}

/** Throws a bug report unless the kernel is well formed. */
export function verifyKernel(kernel: Kernel): void {
  const check = (holds: boolean, problem: () => string): void => {
    if (!holds) throw bug(`kernel ${quote(kernel.name)}: ${problem()}`);
  };
  const variables = new Map(kernel.scalars.map((s) => [s.name, s.type]));
  const buffers = new Map<string, BufferParameter>();

  const checkElement = (name: string, type: ScalarType, rank: number) => {
    const buffer = buffers.get(name);
    check(
      buffer?.type === type && buffer.shape.length === rank,
      () => `no ${type} buffer ${quote(name)} of rank ${rank} is in scope`,
    );
  };
  const checkExpressions = (roots: readonly Expr[]) => {
    for (const e of nodesOf(...roots)) {
      check(isWellTyped(e), () => `${formatExpr(e)} is ill-typed`);
      if (e.kind === "access") checkElement(e.name, e.type, e.indices.length);
      if (e.kind !== "var") continue;
      check(
        variables.get(e.name) === e.type,
        () => `no ${e.type} variable ${quote(e.name)} is in scope`,
      );
    }
  };
  const visit = (s: Stmt): void => {
    checkExpressions(expressionsOf(s));
    const descend = () => childrenOf(s).forEach(visit);
    if (s.kind === "for") return withBinding(variables, s.name, "i32", descend);
    if (s.kind === "let") {
      return withBinding(variables, s.name, s.value.type, descend);
    }
    if (s.kind === "allocate") {
      return withBinding(buffers, s.name, { ...s, role: "inout" }, descend);
    }
    if (s.kind === "store") {
      checkElement(s.name, s.value.type, s.indices.length);
      check(
        buffers.get(s.name)!.role !== "in",
        () => `the input ${quote(s.name)} is written`,
      );
    }
    if (s.kind === "if") {
      check(s.condition.type === "bool", () => "a condition is not bool");
    }
    descend();
  };

  checkExpressions(kernel.buffers.flatMap((buffer) => buffer.shape));
  for (const buffer of kernel.buffers) buffers.set(buffer.name, buffer);
  check(
    buffers.size === kernel.buffers.length &&
      variables.size === kernel.scalars.length,
    () => "two parameters share a name",
  );
  visit(kernel.body);
}
