/** Where and for how long allocations lie in scratch memory. */
import * as ir from "../../ir/mod.ts";
import { AddressSpace, type Block } from "../address_space.ts";
import { elementsOf } from "./effects.ts";

const LINE_BYTES = 64;

/** Bytes after the last allocation, so that loads may run past any of them. */
const PADDING = 128;

export class ScratchLayout {
  readonly #space = new AddressSpace(0);
  #end = 0;

  reserve(bytes: number): Block<number> {
    // An odd number of lines keeps buffers of one size in different cache sets.
    const size = (Math.ceil(bytes / LINE_BYTES) | 1) * LINE_BYTES;
    const block = this.#space.reserve(size);
    this.#end = Math.max(this.#end, block.address + size);
    return block;
  }

  get bytes(): number {
    return this.#end && this.#end + PADDING;
  }
}

/** A statement, with the allocations that it is the first and the last to use. */
export interface Step {
  readonly stmt: ir.Stmt;
  readonly begin: ir.Allocate[];
  readonly end: ir.Allocate[];
}

/** The statements directly inside a run of nested allocations. */
export function lifetimesOf(outermost: ir.Allocate): Step[] {
  const allocations = new Map<string, ir.Allocate>();
  let body: ir.Stmt = outermost;
  for (; body.kind === "allocate"; body = body.body) {
    allocations.set(body.name, body);
  }
  const steps = (body.kind === "block" ? body.stmts : [body])
    .map((stmt): Step => ({ stmt, begin: [], end: [] }));
  const lastUse = new Map<ir.Allocate, Step>();
  for (const step of steps) {
    for (const { name } of ir.statementsOf(step.stmt).flatMap(elementsOf)) {
      const allocation = allocations.get(name);
      if (allocation === undefined) continue;
      if (!lastUse.has(allocation)) step.begin.push(allocation);
      lastUse.set(allocation, step);
    }
  }
  for (const [allocation, step] of lastUse) step.end.push(allocation);
  return steps;
}
