/** A growable ring buffer. */
export class Ring<T> {
  /** Its length is a power of two. */
  #items: (T | undefined)[] = [undefined, undefined];
  #head = 0;
  size = 0;

  push(item: T): void {
    if (this.size === this.#items.length) {
      const held: (T | undefined)[] = this.toArray();
      this.#items = held.concat(held.map(() => undefined));
      this.#head = 0;
    }
    this.#items[(this.#head + this.size++) & (this.#items.length - 1)] = item;
  }

  /** The oldest item, of a ring that is not empty. */
  peek(): T {
    return this.#items[this.#head]!;
  }

  /** Removes and returns the oldest item, of a ring that is not empty. */
  shift(): T {
    const item = this.#items[this.#head]!;
    this.#items[this.#head] = undefined;
    this.#head = (this.#head + 1) & (this.#items.length - 1);
    this.size--;
    return item;
  }

  /** Exchanges the oldest item with the one `offset` places after it. */
  promote(offset: number): void {
    const items = this.#items;
    const other = (this.#head + offset) & (items.length - 1);
    [items[this.#head], items[other]] = [items[other], items[this.#head]];
  }

  toArray(): T[] {
    const mask = this.#items.length - 1;
    return Array.from(
      { length: this.size },
      (_, i) => this.#items[(this.#head + i) & mask]!,
    );
  }
}
