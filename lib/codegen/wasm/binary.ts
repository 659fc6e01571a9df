/** The parts of WebAssembly's binary format that kernels need. */

export type Bytes = readonly number[];

export const TYPE = { i32: 0x7f, f32: 0x7d, f64: 0x7c, v128: 0x7b } as const;

export const PAGE_BYTES = 2 ** 16;
export const MOST_PAGES = 2 ** 16 - 1;

/** Unsigned LEB128. */
export function unsigned(n: number): Bytes {
  return n < 128 ? [n] : [n & 127 | 128, ...unsigned(n >>> 7)];
}

/** Signed LEB128 of the low 32 bits. */
function signed(n: number): Bytes {
  n |= 0;
  return n >= -64 && n < 64 ? [n & 127] : [n & 127 | 128, ...signed(n >> 7)];
}

export const i32Constant = (n: number): Bytes => [0x41, ...signed(n)];
export const getLocal = (index: number): Bytes => [0x20, ...unsigned(index)];
export const setLocal = (index: number): Bytes => [0x21, ...unsigned(index)];
export const simd = (opcode: number): Bytes => [0xfd, ...unsigned(opcode)];

/** The operand of a load or store: no promise of alignment, and an offset. */
export const memoryAt = (offset: number): Bytes => [0, ...unsigned(offset)];

const sized = (bytes: Bytes): Bytes => unsigned(bytes.length).concat(bytes);
const list = (items: readonly Bytes[]): Bytes =>
  unsigned(items.length).concat(...items);
const name = (text: string): Bytes =>
  sized([...new TextEncoder().encode(text)]);

export interface WasmFunction {
  readonly name: string;
  /** The types of the locals that follow the parameters. */
  readonly locals: readonly number[];
  readonly code: Bytes;
}

/** Every function of a module takes this many i32 parameters. */
export const PARAMETER_COUNT = 5;

/**
 * A module that exports `functions`, and imports a shared `env.memory` and, as
 * function 0, `env.parallel(task, extent)`.
 */
export function encodeModule(
  functions: readonly WasmFunction[],
  memoryBytes: number,
): Uint8Array<ArrayBuffer> {
  const section = (id: number, items: readonly Bytes[]) =>
    [id].concat(sized(list(items)));
  const signature = (
    count: number,
  ) => [0x60, ...list(Array(count).fill([TYPE.i32])), 0];
  const pages = unsigned(memoryBytes / PAGE_BYTES);
  const sharedLimits = [3, ...pages, ...pages];
  return Uint8Array.from([0, 0x61, 0x73, 0x6d, 1, 0, 0, 0].concat(
    section(1, [signature(2), signature(PARAMETER_COUNT)]),
    section(2, [
      [...name("env"), ...name("parallel"), 0, 0],
      [...name("env"), ...name("memory"), 2, ...sharedLimits],
    ]),
    section(3, functions.map(() => [1])),
    section(
      7,
      functions.map((f, i) => [...name(f.name), 0, ...unsigned(i + 1)]),
    ),
    section(
      10,
      functions.map(({ locals, code }) =>
        sized(list(locals.map((type) => [1, type])).concat(code, 0x0b))
      ),
    ),
  ));
}
