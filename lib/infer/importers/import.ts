/** Defines a program's outputs from its inputs, one operator after another. */
import { badValue, isInputError, quote } from "../../core/errors.ts";
import type { Operator, Program } from "../formats/program.ts";
import type { Tuning } from "../operators/convolution.ts";
import {
  ancestry,
  constant,
  setOrigin,
  type Value,
} from "../operators/value.ts";
import {
  Call,
  type Importer,
  NotConstant,
  type Results,
  unsupported,
} from "./call.ts";
import { ONNX_IMAGES } from "./onnx_images.ts";
import { ONNX_MATH } from "./onnx_math.ts";
import { ONNX_SHAPES } from "./onnx_shapes.ts";
import { PADDLE_DETECTION } from "./paddle_detection.ts";
import { PADDLE_IMAGES } from "./paddle_images.ts";
import { PADDLE_MATH } from "./paddle_math.ts";
import { PADDLE_SHAPES } from "./paddle_shapes.ts";

/** The supported operators of each framework. */
export const IMPORTERS: Readonly<
  Record<Program["framework"], ReadonlyMap<string, Importer>>
> = {
  onnx: new Map([ONNX_IMAGES, ONNX_MATH, ONNX_SHAPES].flatMap(Object.entries)),
  paddle: new Map(
    [PADDLE_DETECTION, PADDLE_IMAGES, PADDLE_MATH, PADDLE_SHAPES].flatMap(
      Object.entries,
    ),
  ),
};

/** Refuses a model that has operators we lack, and lists them all. */
export function checkOperatorTypes(
  source: string,
  framework: Program["framework"],
  types: readonly string[],
): void {
  const lacking = new Set(
    types.filter((type) => !IMPORTERS[framework].has(type)),
  );
  if (lacking.size === 0) return;
  throw badValue(
    `${source} has unsupported operators: ${
      [...lacking].sort().map(quote).join(", ")
    }`,
  );
}

/** Thrown when the values of some inputs decide a shape or a setting. */
export class NeedsValues extends Error {
  constructor(readonly place: string, readonly inputs: readonly string[]) {
    super(`${place} needs the values of ${inputs.map(quote).join(", ")}`);
  }
}

/** The slots in which an operator's main results may be. */
const MAIN_SLOTS = ["", "Out", "Output", "Y"];

/** Pairs the names of an operator's results with their values. */
function namedResults(
  { outputs }: Operator,
  results: Results,
): [string, Value][] {
  const main = MAIN_SLOTS.find((slot) => outputs.has(slot)) ?? "";
  const bySlot: [string, readonly Value[]][] = results instanceof Map
    ? [...results].map(([slot, value]) => [slot, [value]])
    : [[main, [results as Value | Value[]].flat()]];
  return bySlot.flatMap(([slot, values]) =>
    (outputs.get(slot) ?? []).slice(0, values.length)
      .map((name, i): [string, Value] => [name, values[i]])
  );
}

function apply(program: Program, call: Call): Results {
  const results = IMPORTERS[program.framework].get(call.operator.type)!(call);
  // Every ONNX attribute changes the meaning; most of Paddle's pick a kernel.
  call.ignore("consumed_inputs");
  const unread = program.framework === "onnx" ? call.unreadAttributes() : [];
  if (unread.length > 0) {
    throw unsupported(`the attribute ${unread.map(quote).join(", ")}`);
  }
  return results;
}

/** The values of the outputs, given a value for each input in order. */
export function importProgram(
  program: Program,
  inputs: readonly Value[],
  tuning: Tuning,
): Value[] {
  const variables = new Map<string, Value>();
  for (const [name, tensor] of program.weights) {
    variables.set(name, constant(tensor));
  }
  program.inputs.forEach(({ name }, i) => variables.set(name, inputs[i]));
  const readers = Map.groupBy([
    ...program.operators.flatMap(({ inputs }) => [...inputs.values()].flat()),
    ...program.outputs.map(({ variable }) => variable),
  ], (name) => name);
  for (const operator of program.operators) {
    const place = `${program.source}: ${operator.type} ${quote(operator.name)}`;
    let results: [string, Value][];
    try {
      const call = new Call(operator, variables, program.opset, tuning);
      results = namedResults(operator, apply(program, call));
    } catch (cause) {
      if (cause instanceof NotConstant) {
        const names = ancestry([cause.value]).flatMap(({ definition }) =>
          definition.kind === "input" ? [definition.name] : []
        );
        throw new NeedsValues(place, names);
      }
      if (!isInputError(cause)) throw cause;
      throw badValue(`${place}: ${cause.message}`, { cause });
    }
    setOrigin(
      results.map(([, value]) => value),
      `${operator.type} ${operator.name}`,
    );
    for (const [name, value] of results) {
      // Folding into a convolution that others read too would compute it twice.
      if (readers.get(name)?.length !== 1) value.rescale = undefined;
      variables.set(name, value);
    }
  }
  return program.outputs.map(({ name, variable }) => {
    const value = variables.get(variable);
    if (value) return value;
    throw badValue(
      `${program.source}: no operator gives the output ${quote(name)}`,
    );
  });
}
