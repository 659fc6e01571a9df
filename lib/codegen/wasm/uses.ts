/** Where values are used. */
import {
  flatten,
  type Instruction,
  type Value,
  valuesUsedBy,
} from "../lower/program.ts";

/** The scalar loads that serve only to fill a vector, each with that vector. */
export function splatsOfLoads(body: readonly Instruction[]): Map<Value, Value> {
  const users = new Map<Value, Instruction[]>();
  for (const instruction of flatten(body)) {
    for (const used of valuesUsedBy(instruction)) {
      if (used.op === "load") {
        users.set(used, [...users.get(used)?.slice(0, 1) ?? [], instruction]);
      }
    }
  }
  return new Map(
    [...users].flatMap(([load, [user, other]]) =>
      user.kind === "value" && user.op === "splat" && !other
        ? [[load, user]]
        : []
    ),
  );
}

/** For each instruction, the values of this list that are not needed after it. */
export function lastUsesIn(
  instructions: readonly Instruction[],
): Map<Instruction, Value[]> {
  const lastUser = new Map<Value, Instruction>();
  for (const instruction of instructions) {
    if (instruction.kind === "value") lastUser.set(instruction, instruction);
    for (const used of flatten([instruction]).flatMap(valuesUsedBy)) {
      if (lastUser.has(used)) lastUser.set(used, instruction);
    }
  }
  return Map.groupBy(lastUser.keys(), (value) => lastUser.get(value)!);
}
