/** The traversal helpers of the loop IR. Each visits a shared node once. */
import { binary, bitcast, cast, select, unary } from "./build.ts";
import type { Expr } from "./expr.ts";
import { block, type Stmt } from "./stmt.ts";

export function operandsOf(e: Expr): readonly Expr[] {
  switch (e.kind) {
    case "const":
    case "var":
      return [];
    case "cast":
    case "bitcast":
    case "unary":
      return [e.a];
    case "binary":
      return [e.a, e.b];
    case "select":
      return [e.condition, e.a, e.b];
    case "access":
      return e.indices;
  }
}

/** `list` with `f` applied to each item; `list` itself if nothing changed. */
function mapList<T>(list: readonly T[], f: (item: T) => T): readonly T[] {
  const mapped = list.map((item) => f(item));
  return mapped.every((item, i) => item === list[i]) ? list : mapped;
}

/** `e` with `f` applied to each operand; `e` itself if nothing changed. */
export function mapOperands(e: Expr, f: (operand: Expr) => Expr): Expr {
  const before = operandsOf(e);
  const after = mapList(before, f);
  if (after === before) return e;
  switch (e.kind) {
    case "const":
    case "var":
      return e;
    case "cast":
      return cast(e.type, after[0]);
    case "bitcast":
      return bitcast(e.type, after[0]);
    case "unary":
      return unary(e.op, after[0]);
    case "binary":
      return binary(e.op, after[0], after[1]);
    case "select":
      return select(after[0], after[1], after[2]);
    case "access":
      return { ...e, indices: after };
  }
}

/** Caches a function of expressions, which recurses through `self`. */
export function memoize<T>(
  compute: (e: Expr, self: (e: Expr) => T) => T,
): (e: Expr) => T {
  const cache = new Map<Expr, T>();
  return function self(e: Expr): T {
    const known = cache.get(e);
    if (known !== undefined || cache.has(e)) return known as T;
    const result = compute(e, self);
    cache.set(e, result);
    return result;
  };
}

/** A bottom-up rewrite: `rule` sees each node after its operands changed. */
export function rewriter(rule: (e: Expr) => Expr): (e: Expr) => Expr {
  return memoize((e, self) => rule(mapOperands(e, self)));
}

/** Replaces variables by expressions, all at once. */
export function substitute(e: Expr, values: ReadonlyMap<string, Expr>): Expr {
  return substituter(values)(e);
}

/** {@link substitute} for several expressions that share nodes. */
export function substituter(
  values: ReadonlyMap<string, Expr>,
): (e: Expr) => Expr {
  return memoize((e, self) =>
    e.kind === "var" ? values.get(e.name) ?? e : mapOperands(e, self)
  );
}

/** Every distinct node under `roots`, operands before their users. */
export function nodesOf(...roots: readonly Expr[]): Expr[] {
  const seen = new Set<Expr>();
  const visit = (e: Expr): void => {
    if (seen.has(e)) return;
    for (const operand of operandsOf(e)) visit(operand);
    seen.add(e);
  };
  for (const root of roots) visit(root);
  return [...seen];
}

/** The names of the variables in `e`. */
export function variablesOf(e: Expr): Set<string> {
  return new Set(nodesOf(e).flatMap((n) => n.kind === "var" ? [n.name] : []));
}

/** The statements directly inside `s`. */
export function childrenOf(s: Stmt): readonly Stmt[] {
  switch (s.kind) {
    case "for":
    case "let":
    case "allocate":
      return [s.body];
    case "store":
      return [];
    case "if":
      return [s.then, s.otherwise];
    case "block":
      return s.stmts;
  }
}

/** The expressions that `s` itself evaluates, without its children's. */
export function expressionsOf(s: Stmt): readonly Expr[] {
  switch (s.kind) {
    case "for":
      return [s.min, s.extent];
    case "let":
      return [s.value];
    case "allocate":
      return s.shape;
    case "store":
      return [...s.indices, s.value];
    case "if":
      return [s.condition];
    case "block":
      return [];
  }
}

/** `s` with its own expressions and its children mapped; `s` if unchanged. */
export function mapStmt(
  s: Stmt,
  onChild: (child: Stmt) => Stmt,
  onExpr: (e: Expr) => Expr = (e) => e,
): Stmt {
  const oldExprs = expressionsOf(s);
  const oldChildren = childrenOf(s);
  const exprs = mapList(oldExprs, onExpr);
  const children = mapList(oldChildren, onChild);
  if (exprs === oldExprs && children === oldChildren) return s;
  const [first, second] = children;
  switch (s.kind) {
    case "for":
      return { ...s, min: exprs[0], extent: exprs[1], body: first };
    case "let":
      return { ...s, value: exprs[0], body: first };
    case "allocate":
      return { ...s, shape: exprs, body: first };
    case "store":
      return { ...s, indices: exprs.slice(0, -1), value: exprs.at(-1)! };
    case "if":
      return { ...s, condition: exprs[0], then: first, otherwise: second };
    case "block":
      return block(children);
  }
}

/** `s` with `f` applied to every expression in it, at any depth. */
export function mapExpressions(s: Stmt, f: (e: Expr) => Expr): Stmt {
  return mapStmt(s, (child) => mapExpressions(child, f), f);
}

/** `s` and every statement inside it, outer ones first. */
export function statementsOf(s: Stmt): Stmt[] {
  const all: Stmt[] = [];
  const visit = (stmt: Stmt): void => {
    all.push(stmt);
    for (const child of childrenOf(stmt)) visit(child);
  };
  visit(s);
  return all;
}

/** Every distinct expression node anywhere in `s`. */
export function nodesIn(s: Stmt): Expr[] {
  return nodesOf(...new Set(statementsOf(s).flatMap(expressionsOf)));
}
