/** Numbers the neuron names of an edge list straight from their bytes. */
import { decodeField } from "../../core/delimited.ts";
import { mix32 } from "../../core/random.ts";
import type { EdgeBuffer } from "../edge_buffer.ts";
import { checkNetworkSize } from "../network.ts";

/** Whole-number ids below this index a table, with no hashing. */
const DIRECT_IDS = 1 << 25;

function grown<A extends Int32Array | Uint8Array>(old: A, length: number): A {
  const array = new (old.constructor as new (length: number) => A)(length);
  array.set(old);
  return array;
}

/** Gives each distinct name an index, in order of first appearance. */
export class NameTable {
  readonly names: string[] = [];
  /** Index + 1 by id, 0 when unseen. */
  #direct: Int32Array = new Int32Array(1024);
  #directCount = 0;
  /** Open addressing; a slot is hash, index + 1, start in the pool, length. */
  #slots: Int32Array = new Int32Array(4 * 1024);
  #pool: Uint8Array = new Uint8Array(1 << 16);
  #poolLength = 0;
  /** Names beyond ASCII, which different bytes may spell. */
  readonly #spellings = new Map<string, number>();
  #hashed = 0;

  /** @param check Sees each new name, and may throw. */
  constructor(
    readonly source: string,
    readonly check: (name: string) => void,
  ) {}

  /** The index of the non-empty name `bytes[start..end)`. */
  indexOf(bytes: Uint8Array, start: number, end: number): number {
    if (end - start <= 8 && (bytes[start] !== 48 || end - start === 1)) {
      let id = 0;
      let i = start;
      for (; i < end; i++) {
        const digit = bytes[i] - 48;
        if (digit >>> 0 > 9) break;
        id = id * 10 + digit;
      }
      if (i === end && id < DIRECT_IDS) return this.#indexOfId(id);
    }
    return this.#indexOfBytes(bytes, start, end);
  }

  #indexOfId(id: number): number {
    if (id >= this.#direct.length) {
      this.#direct = grown(this.#direct, Math.min(2 * id, DIRECT_IDS));
    }
    const known = this.#direct[id];
    if (known !== 0) return known - 1;
    this.#directCount++;
    return (this.#direct[id] = this.#add(String(id)) + 1) - 1;
  }

  #indexOfBytes(bytes: Uint8Array, start: number, end: number): number {
    const length = end - start;
    let hash = length;
    for (let i = start; i < end; i++) {
      hash = Math.imul(hash ^ bytes[i], 0x01000193);
    }
    hash = mix32(hash) | 0;
    const slots = this.#slots;
    const pool = this.#pool;
    const mask = slots.length - 1;
    let at = (hash << 2) & mask;
    for (; slots[at + 1] !== 0; at = (at + 4) & mask) {
      if (slots[at] !== hash || slots[at + 3] !== length) continue;
      const held = slots[at + 2];
      let i = 0;
      while (i < length && pool[held + i] === bytes[start + i]) i++;
      if (i === length) return slots[at + 1] - 1;
    }
    return this.#insert(bytes.subarray(start, end), hash);
  }

  #insert(bytes: Uint8Array, hash: number): number {
    const index = this.#resolve(bytes);
    const start = this.#poolLength;
    this.#poolLength += bytes.length;
    if (this.#poolLength > this.#pool.length) {
      this.#pool = grown(this.#pool, 2 * this.#poolLength);
    }
    this.#pool.set(bytes, start);
    const slots = this.#slots;
    const mask = slots.length - 1;
    let at = (hash << 2) & mask;
    while (slots[at + 1] !== 0) at = (at + 4) & mask;
    slots.set([hash, index + 1, start, bytes.length], at);
    if (8 * ++this.#hashed > slots.length) this.#rehash();
    return index;
  }

  /** Unicode padding and composed accents do not make a new name. */
  #resolve(bytes: Uint8Array): number {
    const name = decodeField(bytes, 0, bytes.length);
    if (bytes.every((byte) => byte < 128)) return this.#add(name);
    const clean = name.replace(/^\u200b+|\u200b+$/g, "").trim().normalize();
    const encoded = new TextEncoder().encode(clean);
    if (clean !== "" && encoded.length === clean.length) {
      return this.indexOf(encoded, 0, encoded.length);
    }
    if (!this.#spellings.has(clean)) {
      this.#spellings.set(clean, this.#add(clean));
    }
    return this.#spellings.get(clean)!;
  }

  #add(name: string): number {
    this.check(name);
    checkNetworkSize(this.source, this.names.length + 1, 0);
    return this.names.push(name) - 1;
  }

  #rehash(): void {
    const old = this.#slots;
    const slots = this.#slots = new Int32Array(2 * old.length);
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += 4) {
      if (old[from + 1] === 0) continue;
      let at = (old[from] << 2) & mask;
      while (slots[at + 1] !== 0) at = (at + 4) & mask;
      for (let i = 0; i < 4; i++) slots[at + i] = old[from + i];
    }
  }

  /** Whether every name is a small whole number. */
  get allIds(): boolean {
    return this.#directCount === this.names.length;
  }

  /**
   * The final names. When all are small whole numbers they are put in numeric
   * order, in `edges` too, so that ids 0 to N − 1 are their own indices.
   */
  finish(edges: EdgeBuffer): string[] {
    if (!this.allIds) return this.names;
    const rank = new Uint32Array(this.names.length);
    const sorted: string[] = [];
    for (const entry of this.#direct) {
      if (entry !== 0) rank[entry - 1] = sorted.push(this.names[entry - 1]) - 1;
    }
    edges.renumber(rank);
    return sorted;
  }
}
