/** First-fit bookkeeping of addresses. */

/** Memory that was set aside. Disposing gives it back. */
export interface Block<Address> extends Disposable {
  readonly address: Address;
}

/** The addresses from `start` upwards, without end. */
export class AddressSpace {
  /** The free spans, in order. */
  readonly #gaps: { start: number; end: number }[];

  constructor(start: number) {
    this.#gaps = [{ start, end: Infinity }];
  }

  /** The lowest free span of a positive `size`. */
  reserve(size: number): Block<number> {
    const at = this.#gaps.findIndex(({ start, end }) => end - start >= size);
    const gap = this.#gaps[at];
    const address = gap.start;
    gap.start += size;
    if (gap.start === gap.end) this.#gaps.splice(at, 1);
    const held = new DisposableStack();
    held.defer(() => this.#release(address, address + size));
    return Object.assign(held, { address });
  }

  #release(start: number, end: number): void {
    const gaps = this.#gaps;
    let at = gaps.findIndex((gap) => gap.start >= end);
    if (gaps[at].start === end) end = gaps.splice(at, 1)[0].end;
    if (gaps[at - 1]?.end === start) start = gaps.splice(--at, 1)[0].start;
    gaps.splice(at, 0, { start, end });
  }
}
