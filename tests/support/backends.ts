import type { Backend } from "../../lib/codegen/mod.ts";
import { testNeeding } from "./needs.ts";

/** Registers one test for each back end. */
export function testBackends(
  name: string,
  fn: (backend: Backend) => void | Promise<void>,
  backends: readonly Backend[] = ["interpreter", "c", "wasm"],
) {
  for (const backend of backends) {
    testNeeding(
      backend === "c" ? ["cc"] : [],
      `${name} (${backend})`,
      () => fn(backend),
    );
  }
}
