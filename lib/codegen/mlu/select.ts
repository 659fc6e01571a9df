/** Chooses the vector primitives that compute each operation of the loop IR. */
import * as ir from "../../ir/mod.ts";
import type { Elementwise } from "../../mlu/arithmetic.ts";
import { bytesOf, type MluType } from "../../mlu/buffer.ts";
import { VECTOR_BYTES } from "../../mlu/cards.ts";
import {
  isSlice,
  type Operand,
  type Slice,
  type Step,
  type Value,
} from "./program.ts";
import { refusal, storageOf } from "./stencils.ts";

const DIRECT: Partial<Record<ir.UnaryOp | ir.BinaryOp, Elementwise>> = {
  add: "add",
  sub: "subtract",
  mul: "multiply",
  div: "divide",
  min: "minimum",
  max: "maximum",
  abs: "abs",
  sqrt: "sqrt",
  exp: "exp",
  log: "log",
};

const LOGICAL: Partial<Record<ir.BinaryOp, Elementwise>> = {
  and: "minimum",
  or: "maximum",
};

/** Emits the primitives of one field, all of one length. */
export class Selector {
  /** @param shifted Aligned copies of values, shared by all fields. */
  constructor(
    private readonly steps: Step[],
    private readonly shifted: Map<Value, Map<number, Value>>,
    private readonly func: string,
    private readonly length: number,
    private readonly slack: number,
  ) {}

  /** `operand` in NRAM and aligned for vectors. */
  vector(operand: Operand, dtype: MluType): Slice {
    if (!isSlice(operand)) {
      return this.#result(dtype, (out) => ({ op: "assign", out, b: operand }));
    }
    const { value, offset } = operand;
    const by = offset % (VECTOR_BYTES / bytesOf(dtype));
    if (by === 0) return operand;
    const copies = this.shifted.get(value) ?? new Map<number, Value>();
    if (!copies.has(by)) {
      const out = {
        dtype: value.dtype,
        length: value.length + this.slack - by,
      };
      this.steps.push({
        op: "shift",
        out,
        a: { value, offset: by, dtype: value.dtype },
      });
      this.shifted.set(value, copies.set(by, out));
    }
    return { ...operand, value: copies.get(by)!, offset: offset - by };
  }

  /** Computes a node from its operands. */
  apply(
    node: ir.Cast | ir.Unary | ir.Binary | ir.Select,
    operands: Operand[],
  ): Operand {
    const type = storageOf(node.type, this.func);
    const from = storageOf(node.a.type, this.func);
    const [a, b, c] = operands;
    switch (node.kind) {
      case "bitcast":
        return { ...this.vector(a, from), dtype: type };
      case "cast":
        return node.type === "bool"
          ? this.#not(this.#compare("equal", from, a, 0))
          : this.#convert(type, from, a);
      case "select":
        return this.#select(type, a, b, c);
      case "unary":
        if (node.op === "neg") {
          return this.#primitive("multiply", type, a, ir.WRAP[node.type](-1));
        }
        if (node.op === "not" && node.type === "bool") return this.#not(a);
        if (node.op === "round") return this.#round(a);
        if (node.op === "floor") return this.#floor(a);
        if (node.op === "ceil") return this.#ceil(a);
        if (node.op === "trunc") {
          return this.#select(
            type,
            this.#isPositive(a),
            this.#floor(a),
            this.#ceil(a),
          );
        }
        return this.#direct(node, type, a);
      case "binary":
        return this.#binary(node, from, a, b);
    }
  }

  #binary(node: ir.Binary, type: MluType, a: Operand, b: Operand): Operand {
    const { op } = node;
    if (op === "eq") return this.#compare("equal", type, a, b);
    if (op === "ne" || (op === "xor" && node.type === "bool")) {
      return this.#not(this.#compare("equal", type, a, b));
    }
    if (op === "lt") return this.#compare("greater", type, b, a);
    if (op === "le") {
      // The opposite of `greater` would be true of NaN.
      return this.#primitive(
        "maximum",
        "u8",
        this.#compare("greater", type, b, a),
        this.#compare("equal", type, a, b),
      );
    }
    if (node.type === "bool" && LOGICAL[op]) {
      return this.#primitive(LOGICAL[op], type, a, b);
    }
    if (ir.isInteger(node.type) && typeof b === "number" && b > 0) {
      if (op === "mod") {
        const whole = this.#primitive(
          "multiply",
          type,
          this.#primitive("divide", type, a, b),
          b,
        );
        return this.#primitive("subtract", type, a, whole);
      }
      if ((op === "shl" || op === "shr") && 2 ** b <= ir.RANGE[node.type][1]) {
        return this.#primitive(
          op === "shl" ? "multiply" : "divide",
          type,
          a,
          2 ** b,
        );
      }
    }
    const swap = (op === "add" || op === "mul") && !isSlice(a);
    return swap
      ? this.#direct(node, type, b, a)
      : this.#direct(node, type, a, b);
  }

  #direct(
    { op, type }: ir.Unary | ir.Binary,
    dtype: MluType,
    a: Operand,
    b?: Operand,
  ): Slice {
    const primitive = DIRECT[op];
    if (primitive) return this.#primitive(primitive, dtype, a, b);
    throw refusal(this.func, `the MLU has no primitive for ${op} on ${type}`);
  }

  /** From 2²³ a float has no fraction, so adding that much rounds to even. */
  #round(a: Operand): Slice {
    const size = this.#primitive("abs", "f32", a);
    const lifted = this.#primitive("add", "f32", size, 2 ** 23);
    const whole = this.#primitive("subtract", "f32", lifted, 2 ** 23);
    // a / |a| is NaN at zero, which like large values passes unchanged.
    const sign = this.#primitive("divide", "f32", a, size);
    const isSmall = this.#compare("greater", "f32", 2 ** 23, size);
    const changes = this.#primitive(
      "minimum",
      "u8",
      isSmall,
      this.#isPositive(size),
    );
    return this.#select(
      "f32",
      changes,
      this.#primitive("multiply", "f32", whole, sign),
      a,
    );
  }

  #floor(a: Operand): Slice {
    const nearest = this.#round(a);
    const over = this.#primitive("greater", "f32", nearest, a);
    return this.#primitive("subtract", "f32", nearest, over);
  }

  #ceil(a: Operand): Slice {
    const mirrored = this.#floor(this.#primitive("multiply", "f32", a, -1));
    return this.#primitive("multiply", "f32", mirrored, -1);
  }

  #isPositive(a: Operand): Operand {
    return this.#compare("greater", "f32", a, 0);
  }

  /** b + (a − b) × mask, on the bits as wrapping integers, so NaN and ∞ pass. */
  #select(dtype: MluType, condition: Operand, a: Operand, b: Operand): Slice {
    const bits = dtype === "f32" ? "i32" : dtype;
    const [yes, no] = [a, b].map((side): Slice => ({
      ...this.vector(side, dtype),
      dtype: bits,
    }));
    const mask = this.#convert(bits, "u8", condition);
    const change = this.#primitive(
      "multiply",
      bits,
      this.#primitive("subtract", bits, yes, no),
      mask,
    );
    return { ...this.#primitive("add", bits, no, change), dtype };
  }

  #compare(
    op: "greater" | "equal",
    dtype: MluType,
    a: Operand,
    b: Operand,
  ): Operand {
    return this.#convert("u8", dtype, this.#primitive(op, dtype, a, b));
  }

  #not(a: Operand): Slice {
    return this.#primitive("equal", "u8", a, 0);
  }

  #convert(to: MluType, from: MluType, operand: Operand): Operand {
    if (to === from) return operand;
    const a = this.vector(operand, from);
    return this.#result(to, (out) => ({ op: "convert", out, a }));
  }

  #primitive(
    op: Elementwise,
    dtype: MluType,
    left: Operand,
    right?: Operand,
  ): Slice {
    const a = this.vector(left, dtype);
    const b = isSlice(right) ? this.vector(right, dtype) : right;
    return this.#result(dtype, (out) => ({ op, out, a, b }));
  }

  #result(dtype: MluType, step: (out: Value) => Step): Slice {
    const value = { dtype, length: this.length };
    this.steps.push(step(value));
    return { value, offset: 0, dtype };
  }
}
