/** Functions of one element. Each passes NaN on. */
import * as ir from "../../ir/mod.ts";
import { checkFloats, checkNumbers, map } from "./pointwise.ts";
import type { Value } from "./value.ts";

type Formula = (x: ir.Expr) => ir.Expr;

const between = (x: ir.Expr, low: number, high: number): ir.Expr =>
  ir.min(high, ir.max(low, x));

export const sigmoid: Formula = (x) => ir.div(1, ir.add(ir.exp(ir.neg(x)), 1));

/** log(1 + eˣ), written so that it cannot overflow. */
const softplusOf: Formula = (x) =>
  ir.add(ir.max(0, x), ir.log(ir.add(ir.exp(ir.neg(ir.abs(x))), 1)));

function apply(x: Value, formula: Formula, check = checkFloats): Value {
  check(x);
  return map([x], formula);
}

const ofFloats = (formula: Formula) => (x: Value): Value => apply(x, formula);
const ofNumbers = (formula: Formula) => (x: Value): Value =>
  apply(x, formula, checkNumbers);

/** The functions without parameters, by their lower-case names. */
export const FUNCTIONS: Readonly<Record<string, (x: Value) => Value>> = {
  abs: ofNumbers(ir.abs),
  ceil: ofFloats(ir.ceil),
  cos: ofFloats(ir.cos),
  erf: ofFloats(ir.erf),
  exp: ofFloats(ir.exp),
  floor: ofFloats(ir.floor),
  log: ofFloats(ir.log),
  mish: ofFloats((x) => ir.mul(x, ir.tanh(softplusOf(x)))),
  reciprocal: ofFloats((x) => ir.div(1, x)),
  relu: ofNumbers((x) => ir.max(0, x)),
  sigmoid: ofFloats(sigmoid),
  sin: ofFloats(ir.sin),
  softsign: ofFloats((x) => ir.div(x, ir.add(ir.abs(x), 1))),
  sqrt: ofFloats(ir.sqrt),
  tanh: ofFloats(ir.tanh),
};

export const negate: (x: Value) => Value = ofNumbers(ir.neg);
export const roundToEven: (x: Value) => Value = ofFloats(ir.round);

export const leakyRelu = (x: Value, slope: number): Value =>
  apply(x, (e) => ir.select(ir.lt(e, 0), ir.mul(e, slope), e));

/** With `gamma`, this is SELU. */
export const elu = (x: Value, alpha: number, gamma = 1): Value =>
  apply(
    x,
    (e) =>
      ir.mul(
        ir.select(ir.lt(e, 0), ir.mul(ir.sub(ir.exp(e), 1), alpha), e),
        gamma,
      ),
  );

export const hardSigmoid = (x: Value, slope: number, offset: number): Value =>
  apply(x, (e) => between(ir.add(ir.mul(e, slope), offset), 0, 1));

/** x · clip(x + offset, 0, threshold) / scale. */
export const hardSwish = (
  x: Value,
  offset = 3,
  threshold = 6,
  scale = 6,
): Value =>
  apply(x, (e) =>
    ir.mul(
      e,
      between(
        ir.add(ir.mul(e, 1 / scale), offset / scale),
        0,
        threshold / scale,
      ),
    ));

export const swish = (x: Value, beta = 1): Value =>
  apply(x, (e) => ir.mul(e, sigmoid(ir.mul(e, beta))));

/** log(1 + e^(βx)) / β, and x itself once βx is past `threshold`. */
export const softplus = (x: Value, beta = 1, threshold = Infinity): Value =>
  apply(x, (e) => {
    const scaled = ir.mul(e, beta);
    return ir.select(
      ir.gt(scaled, threshold),
      e,
      ir.div(softplusOf(scaled), beta),
    );
  });

export const gelu = (x: Value, approximate: boolean): Value =>
  apply(x, (e) => {
    const cubic = ir.add(e, ir.mul(ir.mul(ir.mul(e, e), e), 0.044715));
    const gate = approximate
      ? ir.tanh(ir.mul(cubic, Math.sqrt(2 / Math.PI)))
      : ir.erf(ir.mul(e, Math.SQRT1_2));
    return ir.mul(ir.mul(e, 0.5), ir.add(gate, 1));
  });
