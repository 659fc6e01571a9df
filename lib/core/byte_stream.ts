/** A file, or a part of one, read once from start to end. */
import { badSyntax, badValue, isInputError, messageOf } from "./errors.ts";
import { fileError } from "./files.ts";
import type { JobOptions } from "./progress.ts";
import { detectUtf16 } from "./text.ts";

const CHUNK_BYTES = 1 << 20;

/** The most bytes that a compressed file may expand to. */
export const MAX_EXPANDED_BYTES: number = 16 * 2 ** 30;

/** Past this size, data that shrank almost as far as deflate allows is junk. */
const SUSPECT_BYTES = 64 * 2 ** 20;
const MAX_RATIO = 900;

/** Joins byte arrays. */
export function concatBytes(parts: readonly Uint8Array[]): Uint8Array {
  if (parts.length === 1) return parts[0];
  const all = new Uint8Array(parts.reduce((n, part) => n + part.length, 0));
  parts.reduce((at, part) => (all.set(part, at), at + part.length), 0);
  return all;
}

/** Chunks of bytes with a name for messages, and a look ahead. */
export class ByteStream implements AsyncIterable<Uint8Array>, AsyncDisposable {
  readonly #rest: AsyncIterator<Uint8Array> | Iterator<Uint8Array>;
  #ahead: Uint8Array[] = [];

  constructor(
    readonly name: string,
    chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
    /** Set when these are a file's own bytes, which can be opened again. */
    readonly path?: string,
  ) {
    this.#rest = Symbol.asyncIterator in chunks
      ? chunks[Symbol.asyncIterator]()
      : chunks[Symbol.iterator]();
  }

  /** The next `count` bytes, or all that are left, without consuming them. */
  async peek(count: number): Promise<Uint8Array> {
    let held = this.#ahead.reduce((n, part) => n + part.length, 0);
    while (held < count) {
      const { done, value } = await this.#rest.next();
      if (done) break;
      this.#ahead.push(value);
      held += value.length;
    }
    this.#ahead = [concatBytes(this.#ahead)];
    return this.#ahead[0].subarray(0, count);
  }

  /** Everything that is left, refused past `maxBytes`. */
  async readAll(maxBytes: number): Promise<Uint8Array> {
    const bytes = await this.peek(maxBytes + 1);
    if (bytes.length > maxBytes) {
      throw badValue(
        `${this.name} has more than ${maxBytes} bytes, the most for its format`,
      );
    }
    return bytes;
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Uint8Array> {
    try {
      yield* this.#ahead.splice(0);
      while (true) {
        const { done, value } = await this.#rest.next();
        if (done) return;
        yield value;
      }
    } finally {
      await this[Symbol.asyncDispose]();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#rest.return?.();
  }
}

/** Streams a file, a range of it or a pipe, reporting progress in megabytes. */
export function openFile(
  path: string,
  { signal, onProgress }: JobOptions = {},
  [start, end]: readonly [number, number] = [0, Infinity],
): ByteStream {
  const refuse = (cause: unknown): never => {
    throw fileError("read", path, cause);
  };
  async function* chunks(): AsyncIterable<Uint8Array> {
    using file = await Deno.open(path).catch(refuse);
    const size = Math.min((await file.stat()).size, end) - start;
    const total = Math.ceil(size / 1e6) || undefined;
    if (start > 0) await file.seek(start, Deno.SeekMode.Start);
    for (let read = 0; start + read < end;) {
      signal?.throwIfAborted();
      const chunk = new Uint8Array(Math.min(CHUNK_BYTES, end - start - read));
      const length = await file.read(chunk).catch(refuse);
      if (length === null) return;
      read += length;
      const done = Math.ceil(read / 1e6);
      onProgress?.({ stage: "reading", done, total, detail: "MB" });
      yield length === CHUNK_BYTES ? chunk : chunk.slice(0, length);
    }
  }
  return new ByteStream(path, chunks(), path);
}

/** Refuses a decompression bomb, from declared sizes or from those so far. */
export function checkExpansion(
  name: string,
  packedBytes: number,
  expandedBytes: number,
): void {
  if (expandedBytes > MAX_EXPANDED_BYTES) {
    throw badValue(
      `${name} expands to more than the limit of ` +
        `${MAX_EXPANDED_BYTES / 2 ** 30} GiB`,
    );
  }
  if (
    expandedBytes > SUSPECT_BYTES && expandedBytes > MAX_RATIO * packedBytes
  ) {
    throw badValue(
      `${name} expands to more than ${MAX_RATIO} times its size, the limit ` +
        `past ${
          SUSPECT_BYTES / 2 ** 20
        } MiB; unpack it yourself if it is genuine`,
    );
  }
}

/** Decompresses gzip, several members in a row included. */
export function gunzip(packed: ByteStream): ByteStream {
  const { name } = packed;
  async function* chunks(): AsyncIterable<Uint8Array> {
    const [{ createGunzip }, { pipeline, Readable }] = await Promise.all([
      import("node:zlib"),
      import("node:stream"),
    ]);
    const inflater = createGunzip({ chunkSize: CHUNK_BYTES });
    // A failure destroys the inflater, which makes the loop below throw it.
    pipeline(Readable.from(packed, { objectMode: false }), inflater, () => {});
    let expanded = 0;
    try {
      for await (const chunk of inflater) {
        expanded += chunk.length;
        checkExpansion(name, inflater.bytesWritten, expanded);
        yield new Uint8Array(chunk);
      }
    } catch (cause) {
      if (isInputError(cause) || cause instanceof DOMException) throw cause;
      throw badSyntax(`${name} is a damaged gzip file: ${messageOf(cause)}`, {
        cause,
      });
    }
  }
  return new ByteStream(name, chunks());
}

/** Drops a byte-order mark and turns UTF-16 into UTF-8. */
export async function asUtf8(stream: ByteStream): Promise<ByteStream> {
  const head = await stream.peek(4);
  const utf16 = detectUtf16(head);
  const marked = head[0] === 0xef && head[1] === 0xbb && head[2] === 0xbf;
  if (!utf16 && !marked) return stream;
  async function* chunks(): AsyncIterable<Uint8Array> {
    const decoder = utf16 && new TextDecoder(utf16);
    const encoder = new TextEncoder();
    let skip = 3;
    for await (const chunk of stream) {
      yield decoder
        ? encoder.encode(decoder.decode(chunk, { stream: true }))
        : chunk.subarray(skip);
      skip = 0;
    }
  }
  return new ByteStream(stream.name, chunks());
}
