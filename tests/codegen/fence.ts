/** Arrays that touch an unmapped page, so that native code crashes if it strays. */
import { openLibrary } from "../../lib/codegen/c/compiler.ts";
import type { ElementArray } from "../../lib/ir/mod.ts";

const SOURCE = `#include <stddef.h>
#include <sys/mman.h>
char *fenced(size_t bytes, int at_end) {
  size_t page = 65536, inner = (bytes / page + 1) * page;
  char *all = mmap(0, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
  mprotect(all + page, inner, PROT_READ | PROT_WRITE);
  return all + page + (at_end ? inner - bytes : 0);
}`;

export async function openFence() {
  const library = await openLibrary(SOURCE, {
    fenced: { parameters: ["usize", "bool"], result: "pointer" },
  });
  return {
    /** A copy with no readable byte after it, or else none before it. */
    place(array: ElementArray, atEnd: boolean): ElementArray {
      const pointer = library.symbols.fenced(BigInt(array.byteLength), atEnd)!;
      const buffer = Deno.UnsafePointerView.getArrayBuffer(
        pointer,
        array.byteLength,
      );
      const copy = Reflect.construct(array.constructor, [buffer]);
      copy.set(array);
      return copy;
    },
    [Symbol.dispose]: () => library.close(),
  };
}
