import { deepStrictEqual, ok } from "node:assert";
import { isInputError } from "../../lib/core/errors.ts";
import type { Random } from "../../lib/core/random.ts";
import {
  type DType,
  elementCount,
  type Tensor,
  tensor,
} from "../../lib/core/tensor.ts";
import {
  GraphBuilder,
  type GraphRun,
  type Value,
} from "../../lib/taskir/mod.ts";

export const range = (count: number, first = 0) =>
  Array.from({ length: count }, (_, i) => first + i);

export const valuesOf = (token: Tensor) =>
  Array.from(token.data as ArrayLike<number>);

/** Every value of every token of an output. */
export const stream = (run: GraphRun, output: string) =>
  run.outputs[output].flatMap(valuesOf);

export const counting = (shape: number[], first = 0) =>
  tensor(range(elementCount(shape), first), { shape });

export function filled(
  shape: readonly number[],
  dtype: DType,
  value: () => number,
) {
  return tensor(range(elementCount(shape)).map(value), { shape, dtype });
}

/** Small whole numbers, whose sums are exact in any order. */
export const wholeNumbers = (
  random: Random,
  shape: readonly number[],
  dtype: DType = "f32",
) => filled(shape, dtype, () => random.below(7) - 3);

/** Builds a value from constants and computes it. */
export function computed(build: (g: GraphBuilder) => Value) {
  const g = new GraphBuilder();
  const result = g.constantOf(build(g))!;
  return { shape: result.shape, values: valuesOf(result) };
}

export function close(
  actual: number[],
  expected: number[],
  tolerance: number,
  message = "",
) {
  deepStrictEqual(actual.length, expected.length, message);
  actual.forEach((value, i) =>
    ok(
      Math.abs(value - expected[i]) <= tolerance * (1 + Math.abs(expected[i])),
      `${message} element ${i}: ${value}, expected ${expected[i]}`,
    )
  );
}

/** Compares the outputs of two runs exactly, but for the sign of zero. */
export function sameOutputs(
  actual: GraphRun,
  expected: GraphRun,
  message: string,
) {
  const plain = ({ outputs }: GraphRun) =>
    Object.entries(outputs).map(([name, tokens]) => [
      name,
      tokens.map((
        token,
      ) => [token.dtype, token.shape, valuesOf(token).map((x) => x + 0)]),
    ]);
  deepStrictEqual(plain(actual), plain(expected), message);
}

/** Checks that `action` fails with an input error that matches `pattern`. */
export async function refuses(action: () => unknown, pattern: RegExp) {
  try {
    await action();
  } catch (error) {
    if (!isInputError(error)) throw error;
    return ok(
      pattern.test(error.message),
      `${pattern} does not match: ${error.message}`,
    );
  }
  ok(false, `nothing was refused; expected ${pattern}`);
}
