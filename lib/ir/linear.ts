/** i32 expressions as `constant + Σ coefficient × term`. */
import { add, constant, mul, sub } from "./build.ts";
import type { Expr } from "./expr.ts";
import { memoize } from "./traverse.ts";

/** A term is any node but a sum or a multiple. No coefficient is zero. */
export interface Linear {
  readonly constant: number;
  readonly terms: ReadonlyMap<Expr, number>;
}

/** A longer sum counts as one term, which keeps long sums from costing n². */
const MOST_TERMS = 32;

export const ZERO_LINEAR: Linear = { constant: 0, terms: new Map() };

/** `a + factor × b`, exactly. */
export function addScaled(a: Linear, b: Linear, factor: number): Linear {
  const terms = new Map(a.terms);
  for (const [term, coefficient] of b.terms) {
    const sum = (terms.get(term) ?? 0) + factor * coefficient;
    if (sum === 0) terms.delete(term);
    else terms.set(term, sum);
  }
  return { constant: a.constant + factor * b.constant, terms };
}

function decompose(e: Expr, of: (e: Expr) => Linear): Linear | undefined {
  if (e.kind === "const") return { ...ZERO_LINEAR, constant: e.value };
  if (e.kind === "unary" && e.op === "neg") {
    return addScaled(ZERO_LINEAR, of(e.a), -1);
  }
  if (e.kind !== "binary") return undefined;
  if (e.op === "add") return addScaled(of(e.a), of(e.b), 1);
  if (e.op === "sub") return addScaled(of(e.a), of(e.b), -1);
  if (e.op !== "mul") return undefined;
  const [a, b] = [of(e.a), of(e.b)];
  if (b.terms.size === 0) return addScaled(ZERO_LINEAR, a, b.constant);
  if (a.terms.size === 0) return addScaled(ZERO_LINEAR, b, a.constant);
  return undefined;
}

/** {@link linearOf} for many expressions that share nodes. */
export function linearizer(): (e: Expr) => Linear {
  const variables = new Map<string, Expr>();
  return memoize((e, self): Linear => {
    const form = decompose(e, self);
    const fits = form !== undefined && form.terms.size <= MOST_TERMS &&
      [form.constant, ...form.terms.values()].every((n) => n === (n | 0));
    if (fits) return form;
    if (e.kind === "var") {
      e = variables.get(e.name) ?? e;
      if (e.kind === "var") variables.set(e.name, e);
    }
    return { constant: 0, terms: new Map([[e, 1]]) };
  });
}

/** Variables are matched by name, other terms by identity: simplify first. */
export function linearOf(e: Expr): Linear {
  return linearizer()(e);
}

/** The expression of a form: its terms in order, then the constant. */
export function fromLinear(form: Linear): Expr {
  let sum: Expr | undefined;
  for (const [term, coefficient] of form.terms) {
    if (sum === undefined) sum = mul(term, coefficient);
    else if (coefficient > 0) sum = add(sum, mul(term, coefficient));
    else sum = sub(sum, mul(term, -coefficient));
  }
  if (sum === undefined) return constant("i32", form.constant);
  return form.constant < 0 ? sub(sum, -form.constant) : add(sum, form.constant);
}
