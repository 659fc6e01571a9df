/** Scrambles 32 bits (the MurmurHash3 finaliser, a bijection). */
export function mix32(x: number): number {
  x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
  x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
  return (x ^ (x >>> 16)) >>> 0;
}

/** The seed of sub-task `index`: the same whichever thread runs the task. */
export function deriveSeed(seed: number, index: number): number {
  const high = mix32(Math.floor(seed / 2 ** 32) + 0x9e3779b9);
  return mix32(mix32(seed ^ high) + Math.imul(index + 1, 0x9e3779b9));
}

/** A seeded generator: xoshiro128** (Blackman and Vigna). */
export class Random {
  // A typed array keeps the words unboxed whatever their value.
  readonly #state = new Int32Array(4);

  /** @param seed Any safe integer. */
  constructor(seed: number) {
    for (let i = 0; i < 4; i++) this.#state[i] = deriveSeed(seed, i);
  }

  /** Uniform in [0, 2³²). */
  uint32(): number {
    const s = this.#state;
    const b = s[1];
    const scaled = Math.imul(b, 5);
    const c = s[2] ^ s[0];
    const d = s[3] ^ b;
    s[1] = b ^ c;
    s[0] ^= d;
    s[2] = c ^ (b << 9);
    s[3] = (d << 11) | (d >>> 21);
    return Math.imul((scaled << 7) | (scaled >>> 25), 9) >>> 0;
  }

  /** Uniform in [0, 1), with 32 random bits. */
  float(): number {
    return this.uint32() / 4294967296;
  }

  /** A whole number in [0, `bound`), for `bound` up to 2³¹. */
  below(bound: number): number {
    return (this.float() * bound) | 0;
  }

  /** Standard normal, by the Box–Muller transform. */
  normal(): number {
    const radius = Math.sqrt(-2 * Math.log(1 - this.float()));
    return radius * Math.cos(2 * Math.PI * this.float());
  }

  /** Shuffles `items` in place and returns them. */
  shuffle<A extends { length: number; [index: number]: unknown }>(items: A): A {
    for (let i = items.length - 1; i > 0; i--) {
      const j = this.below(i + 1);
      const item = items[i];
      items[i] = items[j];
      items[j] = item;
    }
    return items;
  }
}
