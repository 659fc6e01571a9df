/**
 * The loop IR. It is private to the package, and meant to be imported whole:
 * `import * as ir from "../ir/mod.ts"`.
 */
export * from "./build.ts";
export type * from "./expr.ts";
export * from "./stmt.ts";
export * from "./traverse.ts";
export * from "./types.ts";
