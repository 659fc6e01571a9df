/** Structural identity of expressions. */
import type { Expr } from "./expr.ts";
import { mapOperands, operandsOf } from "./traverse.ts";

/** Keeps one node for each distinct expression, so that `===` compares them. */
export class Interner {
  readonly #byKey = new Map<string, Expr>();
  readonly #canonical = new Map<Expr, Expr>();
  readonly #ids = new Map<Expr, number>();

  readonly intern = (e: Expr): Expr => {
    const known = this.#canonical.get(e);
    if (known !== undefined) return known;
    const node = mapOperands(e, this.intern);
    const key = this.#key(node);
    const result = this.#byKey.get(key) ?? node;
    if (!this.#ids.has(result)) {
      this.#byKey.set(key, result);
      this.#ids.set(result, this.#ids.size);
      this.#canonical.set(result, result);
    }
    this.#canonical.set(e, result);
    return result;
  };

  /** Counts up in the order in which expressions were first seen. */
  idOf(e: Expr): number {
    return this.#ids.get(this.intern(e))!;
  }

  #key(e: Expr): string {
    let key = `${"op" in e ? e.op : e.kind} ${e.type}`;
    for (const operand of operandsOf(e)) key += ` ${this.#ids.get(operand)}`;
    if (e.kind !== "const") return "name" in e ? `${key}:${e.name}` : key;
    return `${key}:${Object.is(e.value, -0) ? "-0" : e.value}`;
  }
}

/** Whether two expressions are the same, node for node. */
export function equal(a: Expr, b: Expr): boolean {
  if (a === b) return true;
  const { intern } = new Interner();
  return intern(a) === intern(b);
}
