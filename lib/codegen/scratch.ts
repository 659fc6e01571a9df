/** The scratch memory that the kernels of one back end take turns to use. */
import { badValue, quote } from "../core/errors.ts";
import type { Block } from "./address_space.ts";

/**
 * Calls are synchronous, so one block serves all kernels. It stays while any
 * of them is alive, which spares each call the page faults of fresh memory.
 */
export class Scratch<Address> {
  #block: Block<Address> | undefined;
  #bytes = 0;
  #users = 0;

  constructor(readonly allocate: (bytes: number) => Block<Address>) {}

  /** The address of at least `bytes` bytes, good until the next call. */
  reserve(bytes: number, kernelName: string): Address {
    if (this.#block === undefined || bytes > this.#bytes) {
      this.#free();
      try {
        this.#block = this.allocate(bytes);
      } catch (cause) {
        throw badValue(
          `${quote(kernelName)} needs ${Math.ceil(bytes / 2 ** 20)} MiB for ` +
            "intermediate results, which is more than can be allocated",
          { cause },
        );
      }
      this.#bytes = bytes;
    }
    return this.#block.address;
  }

  addUser(): void {
    this.#users++;
  }

  removeUser(): void {
    if (--this.#users === 0) this.#free();
  }

  #free(): void {
    this.#block?.[Symbol.dispose]();
    this.#block = undefined;
  }
}
