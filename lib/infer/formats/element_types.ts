/** The codes and names that ONNX and Paddle give to element types. */
import { badValue, quote } from "../../core/errors.ts";
import { type DType, DTYPES } from "../../core/tensor.ts";

/** By code. Types that we lack are here only to be named in the refusal. */
export const ONNX_TYPES: readonly string[] =
  ("undefined f32 u8 i8 u16 i16 i32 i64 string bool f16 f64 u32 uint64 " +
    "complex64 complex128 bfloat16").split(" ");

/** `.pdmodel` has the codes, PIR has the names. */
const PADDLE_TYPES: readonly (readonly [DType, number, ...string[]])[] = [
  ["bool", 0, "bool", "0.t_bool"],
  ["i16", 1, "int16", "0.t_i16"],
  ["i32", 2, "int32", "0.t_i32"],
  ["i64", 3, "int64", "0.t_i64"],
  ["f16", 4, "float16", "0.t_f16"],
  ["f32", 5, "float32", "0.t_f32"],
  ["f64", 6, "float64", "0.t_f64"],
  ["u8", 20, "uint8", "0.t_ui8"],
  ["i8", 21, "int8", "0.t_i8"],
];

function unsupported(place: string, type: unknown): Error {
  return badValue(
    `${place} has the element type ${quote(type)}, which is not supported`,
  );
}

export function onnxType(code: number, place: string): DType {
  const dtype = DTYPES.find((known) => known === ONNX_TYPES[code]);
  if (dtype === undefined) throw unsupported(place, ONNX_TYPES[code] ?? code);
  return dtype;
}

export function paddleType(codeOrName: unknown, place: string): DType {
  const row = PADDLE_TYPES.find(([, ...keys]) =>
    keys.some((key) => key === codeOrName)
  );
  if (row === undefined) throw unsupported(place, codeOrName);
  return row[0];
}
