/**
 * Reads the formulas of loop nodes, such as `a[i, k] * b[k, j]`. A formula may
 * start with named values: `d = x[i] - m; d * d`.
 */
import { badSyntax, quote } from "../../core/errors.ts";
import * as ir from "../../ir/mod.ts";

/** The names that a formula may use. */
export interface FormulaScope {
  readonly loops: readonly { readonly name: string }[];
  readonly inputs: readonly {
    readonly name: string;
    readonly dtype: ir.ScalarType;
  }[];
}

/** A written number. It takes the type of the operand beside it. */
interface Literal {
  readonly kind: "literal";
  readonly value: number;
  readonly whole: boolean;
}

type Term = ir.Expr | Literal;

/** Infix operators: how tightly each binds, its operation, and whether it swaps. */
export const INFIX: ReadonlyMap<string, readonly [number, ir.BinaryOp, true?]> =
  new Map([
    ["||", [1, "or"]],
    ["&&", [2, "and"]],
    ["==", [3, "eq"]],
    ["!=", [3, "ne"]],
    ["<", [4, "lt"]],
    ["<=", [4, "le"]],
    [">", [4, "lt", true]],
    [">=", [4, "le", true]],
    ["+", [5, "add"]],
    ["-", [5, "sub"]],
    ["*", [6, "mul"]],
    ["/", [6, "div"]],
    ["%", [6, "mod"]],
  ]);

const UNARY = "abs sqrt floor ceil round trunc exp log sin cos tanh erf"
  .split(" ") as ir.UnaryOp[];
const BINARY = "min max pow xor shl shr".split(" ") as ir.BinaryOp[];
const NAMED_NUMBERS = new Map([["inf", Infinity], ["nan", NaN]]);
const TOKEN =
  /\s*((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|[a-z_]\w*|[<>=!]=|&&|\|\||\S|$)/iy;

/** Passes recurse over expressions, so their depth is limited. */
const MAX_DEPTH = 400;

/** Whether `name` can name a loop or an operand. */
export function isIdentifier(name: unknown): name is string {
  return typeof name === "string" && /^[a-z_]\w*$/i.test(name) &&
    !NAMED_NUMBERS.has(name);
}

class Parser {
  #token = "";
  #end = 0;
  #nesting = 0;
  readonly #named = new Map<string, Term>();
  readonly #depths = new Map<Term, number>();

  constructor(
    private readonly text: string,
    private readonly scope: FormulaScope,
  ) {
    this.#next();
  }

  formula(): ir.Expr {
    const definition = /\s*=(?!=)/y;
    for (;;) {
      definition.lastIndex = this.#end;
      if (!isIdentifier(this.#token) || !definition.test(this.text)) break;
      const name = this.#next();
      this.#next();
      this.#named.set(name, this.#conditional());
      this.#expect(";");
    }
    const result = this.#typed(this.#conditional());
    this.#expect("");
    return result;
  }

  #fail(cause: string): never {
    const column = this.#end - this.#token.length + 1;
    throw badSyntax(`${quote(this.text)}, column ${column}: ${cause}`);
  }

  #next(): string {
    const taken = this.#token;
    TOKEN.lastIndex = this.#end;
    this.#token = TOKEN.exec(this.text)![1];
    this.#end = TOKEN.lastIndex;
    return taken;
  }

  #accept(token: string): boolean {
    if (this.#token !== token) return false;
    this.#next();
    return true;
  }

  #expect(token: string): void {
    const show = (text: string): string => text ? quote(text) : "the end";
    if (this.#accept(token)) return;
    this.#fail(`found ${show(this.#token)}, expected ${show(token)}`);
  }

  #checkDepth(depth: number): void {
    if (depth > MAX_DEPTH) this.#fail(`nested deeper than ${MAX_DEPTH}`);
  }

  #built(e: ir.Expr): ir.Expr {
    const below = ir.operandsOf(e).map((part) => this.#depths.get(part) ?? 0);
    const depth = 1 + Math.max(0, ...below);
    this.#checkDepth(depth);
    this.#depths.set(e, depth);
    return e;
  }

  #typed(term: Term, type?: ir.ScalarType): ir.Expr {
    if (term.kind !== "literal") return term;
    type ??= term.whole ? "i32" : "f32";
    if (!ir.isFloat(type) && ir.WRAP[type](term.value) !== term.value) {
      this.#fail(`${type} cannot hold ${term.value}; cast with f32(…)`);
    }
    return ir.constant(type, term.value);
  }

  #pair(left: Term, right: Term): [ir.Expr, ir.Expr] {
    const type = left.kind !== "literal"
      ? left.type
      : right.kind !== "literal"
      ? right.type
      : left.whole && right.whole
      ? "i32"
      : "f32";
    const [a, b] = [this.#typed(left, type), this.#typed(right, type)];
    if (a.type !== b.type) {
      this.#fail(`${a.type} meets ${b.type}; cast one, as in ${a.type}(…)`);
    }
    return [a, b];
  }

  #binary(op: ir.BinaryOp, left: Term, right: Term): ir.Expr {
    const [a, b] = this.#pair(left, right);
    if (!ir.accepts(op, a.type)) this.#fail(`${op} does not take ${a.type}`);
    return this.#built(ir.binary(op, a, b));
  }

  #unary(op: ir.UnaryOp, term: Term): ir.Expr {
    const a = this.#typed(term, op === "not" ? "bool" : "f32");
    if (!ir.accepts(op, a.type)) this.#fail(`${op} does not take ${a.type}`);
    return this.#built(ir.unary(op, a));
  }

  #conditional(): Term {
    this.#checkDepth(++this.#nesting);
    let result = this.#infix(1);
    if (this.#accept("?")) {
      const condition = this.#typed(result);
      if (condition.type !== "bool") {
        this.#fail(`the condition is ${condition.type}, expected bool`);
      }
      const then = this.#conditional();
      this.#expect(":");
      const [a, b] = this.#pair(then, this.#conditional());
      result = this.#built(ir.select(condition, a, b));
    }
    this.#nesting--;
    return result;
  }

  #infix(leastLevel: number): Term {
    let left = this.#prefix();
    for (;;) {
      const [level, op, swap] = INFIX.get(this.#token) ?? [0, "add"];
      if (level < leastLevel) return left;
      this.#next();
      const right = this.#infix(level + 1);
      left = swap
        ? this.#binary(op, right, left)
        : this.#binary(op, left, right);
    }
  }

  #prefix(): Term {
    const signs: string[] = [];
    while (this.#token === "-" || this.#token === "!") signs.push(this.#next());
    return signs.reduceRight((term: Term, sign): Term => {
      if (sign === "!") return this.#unary("not", term);
      if (term.kind === "literal") return { ...term, value: -term.value };
      return this.#unary("neg", term);
    }, this.#primary());
  }

  #list(close: string): Term[] {
    const terms: Term[] = [];
    if (this.#accept(close)) return terms;
    do terms.push(this.#conditional()); while (this.#accept(","));
    this.#expect(close);
    return terms;
  }

  #primary(): Term {
    const token = this.#token;
    if (this.#accept("(")) {
      const inner = this.#conditional();
      this.#expect(")");
      return inner;
    }
    if (/^\.?\d/.test(token) || NAMED_NUMBERS.has(token)) {
      this.#next();
      const value = NAMED_NUMBERS.get(token) ?? Number(token);
      return { kind: "literal", value, whole: /^\d+$/.test(token) };
    }
    if (!isIdentifier(token)) this.#fail("expected a number or a name");
    this.#next();
    if (this.#accept("(")) return this.#call(token, this.#list(")"));
    const named = this.#named.get(token);
    if (named) return named;
    const { loops, inputs } = this.scope;
    if (loops.some(({ name }) => name === token)) return ir.variable(token);
    const operand = inputs.find(({ name }) => name === token);
    if (!operand) this.#fail(`${quote(token)} is neither a loop nor an input`);
    const indices = (this.#accept("[") ? this.#list("]") : [])
      .map((index) => this.#typed(index));
    if (indices.some(({ type }) => type !== "i32")) {
      this.#fail(`the indices of ${token} must be i32; cast with i32(…)`);
    }
    return this.#built(ir.access(token, operand.dtype, indices));
  }

  #call(name: string, terms: Term[]): Term {
    const [a, b, c] = terms;
    const unary = UNARY.find((op) => op === name);
    const binary = BINARY.find((op) => op === name);
    const type = ir.SCALAR_TYPES.find((t) => t === name);
    const bits = (["f32", "i32", "u32"] as const)
      .find((t) => name === `${t}_bits`);
    const arity = binary ? 2 : name === "clamp" ? 3 : 1;
    if (arity === 1 && !unary && !type && !bits) {
      this.#fail(`there is no function ${quote(name)}`);
    }
    if (terms.length !== arity) {
      this.#fail(`${name} takes ${arity} arguments, got ${terms.length}`);
    }
    if (unary) return this.#unary(unary, a);
    if (binary) return this.#binary(binary, a, b);
    if (type) {
      return this.#built(ir.cast(type, a.kind === "literal" ? a.value : a));
    }
    if (!bits) return this.#binary("min", this.#binary("max", a, b), c);
    const value = this.#typed(a);
    if (ir.BYTES[value.type] !== 4) this.#fail(`${name} takes 32 bits`);
    return this.#built(ir.bitcast(bits, value));
  }
}

/** Parses a formula. Errors quote it and give the column. */
export function parseFormula(text: string, scope: FormulaScope): ir.Expr {
  return new Parser(text, scope).formula();
}
