import { checkNetworkSize, MAX_SYNAPSES, type Network } from "./network.ts";

/** Collects connections in any order, repeats included, into a network. */
export class EdgeBuffer {
  #sources: Uint32Array = new Uint32Array(1024);
  #targets: Uint32Array = new Uint32Array(1024);
  #count = 0;

  /** @param origin Names the network when it is refused for its size. */
  constructor(readonly origin: string) {}

  /** Adds a connection. The caller keeps both ends below the neuron count. */
  add(source: number, target: number): void {
    if (this.#count === this.#sources.length) this.#grow();
    this.#sources[this.#count] = source;
    this.#targets[this.#count++] = target;
  }

  #grow(): void {
    checkNetworkSize(this.origin, 0, this.#count + 1);
    const length = Math.min(2 * this.#count, MAX_SYNAPSES);
    const grown = (old: Uint32Array): Uint32Array => {
      const array = new Uint32Array(length);
      array.set(old);
      return array;
    };
    this.#sources = grown(this.#sources);
    this.#targets = grown(this.#targets);
  }

  /** Gives neuron `i` the index `indexOf[i]`. */
  renumber(indexOf: Uint32Array): void {
    for (const ends of [this.#sources, this.#targets]) {
      for (let i = 0; i < this.#count; i++) ends[i] = indexOf[ends[i]];
    }
  }

  /** Turns every connection round. */
  reverse(): void {
    [this.#sources, this.#targets] = [this.#targets, this.#sources];
  }

  /** Adds the reverse of every connection. */
  mirror(): void {
    for (let i = this.#count - 1; i >= 0; i--) {
      this.add(this.#targets[i], this.#sources[i]);
    }
  }

  /** Sorts each row and drops repeats. */
  toNetwork(neurons: number, names?: readonly string[]): Network {
    const count = this.#count;
    checkNetworkSize(this.origin, neurons, count);
    const from = this.#sources;
    const to = this.#targets;
    const offsets = new Uint32Array(neurons + 1);
    for (let i = 0; i < count; i++) offsets[from[i] + 1]++;
    for (let i = 0; i < neurons; i++) offsets[i + 1] += offsets[i];
    const next = offsets.slice(0, neurons);
    const targets = new Uint32Array(count);
    for (let i = 0; i < count; i++) targets[next[from[i]]++] = to[i];

    let kept = 0;
    for (let neuron = 0, start = 0; neuron < neurons; neuron++) {
      const end = offsets[neuron + 1];
      sortRange(targets, start, end);
      for (let i = start, previous = -1; i < end; i++) {
        if (targets[i] !== previous) previous = targets[kept++] = targets[i];
      }
      offsets[neuron + 1] = kept;
      start = end;
    }
    const distinct = kept === count ? targets : targets.slice(0, kept);
    return { offsets, targets: distinct, ...(names && { names }) };
  }
}

/** Short rows are most rows, and a native sort costs a view and a call each. */
function sortRange(values: Uint32Array, start: number, end: number): void {
  if (end - start > 32) {
    values.subarray(start, end).sort();
    return;
  }
  for (let i = start + 1; i < end; i++) {
    const value = values[i];
    let j = i;
    for (; j > start && values[j - 1] > value; j--) values[j] = values[j - 1];
    values[j] = value;
  }
}
