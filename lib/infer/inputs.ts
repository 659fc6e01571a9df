/** Checks of what a caller feeds against what the model declares. */
import { badType, badValue, quote } from "../core/errors.ts";
import { checkTensor, formatShape, type Tensor } from "../core/tensor.ts";
import { isRecord } from "../core/text.ts";
import type { ModelInput, Program } from "./formats/program.ts";

/** The position of `name` among the model's inputs or outputs. */
export function positionOf(
  kind: "input" | "output",
  ports: readonly { readonly name: string }[],
  name: unknown,
): number {
  const position = ports.findIndex((port) => port.name === name);
  if (position >= 0) return position;
  throw badValue(
    `The model has no ${kind} ${quote(name)}; its ${kind}s are ` +
      (ports.map((port) => quote(port.name)).join(", ") || "none"),
  );
}

/** The entries of `byName` in the order of the model's inputs. */
export function inInputOrder<T>(
  { inputs }: Program,
  byName: Readonly<Record<string, T>>,
  what: "tensor" | "shape",
  fallback: (input: ModelInput) => T | undefined = () => undefined,
): T[] {
  if (!isRecord(byName)) {
    throw badType(
      `Expected a ${what} for each input by name, got ${quote(byName)}`,
    );
  }
  for (const name of Object.keys(byName)) positionOf("input", inputs, name);
  return inputs.map((input) => {
    const { name, dtype, shape } = input;
    const entry = Object.hasOwn(byName, name) ? byName[name] : fallback(input);
    if (entry !== undefined) return entry;
    throw badValue(
      `The input ${quote(name)} needs a ${what}; the model declares ${dtype} ` +
        (shape ? formatShape(shape) : "of any shape"),
    );
  });
}

/** Paddle's declared extents are not binding: real models are run with others. */
export function checkInputShape(
  { framework }: Program,
  { name, shape: declared }: ModelInput,
  shape: readonly number[],
): void {
  const fits = (extent: number, axis: number): boolean =>
    framework === "paddle" || extent < 0 || extent === shape[axis];
  if (!declared || (declared.length === shape.length && declared.every(fits))) {
    return;
  }
  throw badValue(
    `The input ${quote(name)} has the shape ${formatShape(shape)}, and the ` +
      `model takes ${formatShape(declared)}` +
      (declared.includes(-1) ? ", where -1 is any extent" : ""),
  );
}

export function checkInput(
  program: Program,
  input: ModelInput,
  value: unknown,
): Tensor {
  const tensor = checkTensor(`The input ${quote(input.name)}`, value);
  if (tensor.dtype !== input.dtype) {
    throw badType(
      `The input ${
        quote(input.name)
      } is ${tensor.dtype}, and the model takes ${input.dtype}`,
    );
  }
  checkInputShape(program, input, tensor.shape);
  return tensor;
}
