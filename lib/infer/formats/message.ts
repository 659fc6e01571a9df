import { BinaryReader, WireType } from "npm:@bufbuild/protobuf@2/wire";

const decoder = new TextDecoder();

/**
 * A protobuf message read by field number, without a schema. Malformed bytes
 * throw plain errors, which the caller puts into words.
 */
export class Message {
  /** Each occurrence of each field, without its tag and length. */
  readonly #fields: Uint8Array[][] = [];

  constructor(bytes: Uint8Array = new Uint8Array()) {
    const reader = new BinaryReader(bytes);
    while (reader.pos < reader.len) {
      const [field, type] = reader.tag();
      (this.#fields[field] ??= []).push(
        type === WireType.LengthDelimited ? reader.bytes() : reader.skip(type),
      );
    }
  }

  messages(field: number): Message[] {
    return this.#fields[field]?.map((bytes) => new Message(bytes)) ?? [];
  }

  /** An absent message is an empty one. */
  message(field: number): Message {
    return new Message(this.#fields[field]?.at(-1));
  }

  strings(field: number): string[] {
    return this.#fields[field]?.map((bytes) => decoder.decode(bytes)) ?? [];
  }

  string(field: number): string {
    return this.strings(field).at(-1) ?? "";
  }

  /** Packed or not. Negative int32s are written as int64s, so those suit. */
  numbers(field: number, type: "int64" | "float" | "double"): number[] {
    const numbers: number[] = [];
    for (const bytes of this.#fields[field] ?? []) {
      const reader = new BinaryReader(bytes);
      while (reader.pos < reader.len) numbers.push(Number(reader[type]()));
    }
    return numbers;
  }

  integer(field: number): number {
    return this.numbers(field, "int64").at(-1) ?? 0;
  }
}
