/** Instructions to a WebAssembly module. */
import {
  bytesOf,
  indices,
  type Instruction,
  type Program,
  type Value,
} from "../lower/program.ts";
import {
  type Bytes,
  encodeModule,
  getLocal,
  i32Constant,
  PARAMETER_COUNT,
  setLocal,
  TYPE,
  type WasmFunction,
} from "./binary.ts";
import * as scalar from "./scalar.ts";
import * as vector from "./vector.ts";

/**
 * A load adds an unsigned offset to its address for free. Pointers are kept
 * this far below their true value, so that offsets to either side can use it.
 * Nothing may lie below twice this address.
 */
export const POINTER_BIAS = 2 ** 20;

/** Slot `i` of the arguments holds buffer `i`'s address, then scalar `i` as f64. */
export const SLOT_BYTES = 16;

const [ARGUMENTS, SHARED, OWN, FROM, TO] = indices(PARAMETER_COUNT).map(
  getLocal,
);
const [LOOP, IF, ELSE, END, BRANCH_IF, CALL, VOID] = [
  3,
  4,
  5,
  0x0b,
  0x0d,
  0x10,
  0x40,
];

const plus = (
  a: Bytes,
  n: number,
): Bytes => [...a, ...i32Constant(n), scalar.I32_ADD];

function advance(pointer: Bytes, index: Bytes, step: number): Bytes {
  const bytes = scalar.scalarOperation("mul", "i32", [
    index,
    i32Constant(step),
  ]);
  return [...pointer, ...bytes, scalar.I32_ADD];
}

/** The address on the stack and the offset in the instruction. */
function addressOf(pointer: Bytes, offset: number): [Bytes, number] {
  if (Math.abs(offset) < POINTER_BIAS) return [pointer, offset + POINTER_BIAS];
  return [plus(pointer, offset), POINTER_BIAS];
}

/** A vector of lanes that each come from their own address. */
function loadLanes(v: Value, at: (lane: number) => [Bytes, number]): Bytes {
  return indices(v.lanes).reduce<Bytes | undefined>(
    (sofar, lane) => vector.loadLane(bytesOf(v.type), ...at(lane), lane, sofar),
    undefined,
  )!;
}

/** The code that leaves `v` on the stack, given that of its operands. */
function compute(v: Value, operands: readonly Bytes[]): Bytes {
  const { op, type, lanes, numbers } = v;
  const [a, b, c] = operands;
  const [first] = v.operands;
  const isScalar = lanes === 1;
  switch (op) {
    case "constant":
      return isScalar
        ? scalar.scalarConstant(type, numbers[0])
        : vector.vectorConstant(type, numbers);
    case "scalar": {
      const read = scalar.scalarLoad("f64", numbers[0] * SLOT_BYTES + 8);
      return [...ARGUMENTS, ...read, ...scalar.scalarConvert("f64", type)];
    }
    case "buffer": {
      const read = scalar.scalarLoad("i32", numbers[0] * SLOT_BYTES);
      return plus([...ARGUMENTS, ...read], -POINTER_BIAS);
    }
    case "sharedScratch":
    case "ownScratch":
      return plus(
        op === "ownScratch" ? OWN : SHARED,
        numbers[0] - POINTER_BIAS,
      );
    case "advance":
      return advance(a, b, numbers[0]);
    case "load": {
      const [address, offset] = addressOf(a, numbers[0]);
      return isScalar
        ? [...address, ...scalar.scalarLoad(type, offset)]
        : vector.loadLane(bytesOf(type) * lanes, address, offset, 0);
    }
    case "loadLanes":
      return loadLanes(v, (lane) => addressOf(a, numbers[lane]));
    case "gather":
      return loadLanes(
        v,
        (lane) =>
          addressOf(
            advance(a, vector.extract("i32", b, lane), numbers[1]),
            numbers[0],
          ),
      );
    case "shuffle": {
      const unused = 16 / bytesOf(type) - lanes;
      return vector.shuffle(
        type,
        a,
        b,
        numbers.map((n) => n < lanes ? n : n + unused),
      );
    }
    case "permute":
      return vector.permute(v, a, b, c);
    case "extract":
      return vector.extract(type, a, numbers[0]);
    case "splat":
      return vector.splat(type, a);
    case "any":
      return vector.any(first, a);
    case "read":
      return a;
    case "register":
    case "counter":
      return isScalar
        ? scalar.scalarConstant(type, 0)
        : vector.vectorConstant(type, []);
    case "convert":
      return isScalar
        ? [...a, ...scalar.scalarConvert(first.type, type)]
        : vector.convert(first.type, type, a);
    case "bitcast":
      return isScalar ? [...a, ...scalar.scalarBitcast(first.type, type)] : a;
    default:
      if (op === "select" && first.lanes === 1) {
        return [...b, ...c, ...a, scalar.SELECT];
      }
      return isScalar
        ? scalar.scalarOperation(op, first.type, operands)
        : vector.vectorOperation(v, operands);
  }
}

function localType({ type, lanes }: Value): number {
  if (lanes > 1) return TYPE.v128;
  return type === "f32" || type === "f64" ? TYPE[type] : TYPE.i32;
}

function emitFunction(
  name: string,
  body: readonly Instruction[],
): WasmFunction {
  const code: number[] = [];
  const locals: number[] = [];
  const localOf = new Map<Value, number>();
  const unused = new Map<number, number[]>(
    Object.values(TYPE).map((type) => [type, []]),
  );

  const isLiteral = (v: Value) => v.op === "constant" && v.lanes === 1;
  const get = (v: Value) =>
    isLiteral(v) ? compute(v, []) : getLocal(localOf.get(v)!);
  const define = (v: Value, value: Bytes): void => {
    const type = localType(v);
    const index = unused.get(type)!.pop() ??
      PARAMETER_COUNT + locals.push(type) - 1;
    localOf.set(v, index);
    code.push(...value, ...setLocal(index));
  };

  const emit = (instructions: readonly Instruction[]): void => {
    const defined: Value[] = [];
    for (const i of instructions) {
      switch (i.kind) {
        case "value":
          if (isLiteral(i)) break;
          define(i, compute(i, i.operands.map(get)));
          defined.push(i);
          break;
        case "store": {
          const [address, offset] = addressOf(get(i.pointer), i.offset);
          const put = i.value.lanes === 1
            ? scalar.scalarStore(i.value.type, offset)
            : vector.vectorStore(i.value, offset);
          code.push(...address, ...get(i.value), ...put);
          break;
        }
        case "write":
          code.push(...get(i.value), ...setLocal(localOf.get(i.register)!));
          break;
        case "loop": {
          define(i.counter, i.extent ? i32Constant(0) : FROM);
          defined.push(i.counter);
          const counter = get(i.counter);
          const end = i.extent ? get(i.extent) : TO;
          const goesOn = scalar.scalarOperation("lt", "i32", [counter, end]);
          code.push(...goesOn, IF, VOID, LOOP, VOID);
          emit(i.body);
          code.push(...plus(counter, 1), ...setLocal(localOf.get(i.counter)!));
          code.push(...goesOn, BRANCH_IF, 0, END, END);
          break;
        }
        case "if":
          code.push(...get(i.condition), IF, VOID);
          emit(i.then);
          if (i.otherwise.length > 0) code.push(ELSE);
          emit(i.otherwise);
          code.push(END);
          break;
        case "parallel":
          code.push(...i32Constant(i.task), ...get(i.extent), CALL, 0);
          break;
      }
    }
    for (const v of defined) unused.get(localType(v))!.push(localOf.get(v)!);
  };
  emit(body);
  return { name, locals, code };
}

/** Exports `main`, and each task under its index. */
export function emitModule({ main, tasks }: Program): Uint8Array<ArrayBuffer> {
  return encodeModule([
    emitFunction("main", main),
    ...tasks.map((task, index) => emitFunction(String(index), task)),
  ]);
}
