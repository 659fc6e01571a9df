/**
 * Task IR 2.0: task graphs with control flow and neuron clusters, the executor
 * that defines them, their passes, and their compiler.
 *
 * @module
 */
export { GraphBuilder } from "./builder.ts";
export { drawGraph, graphToDot } from "./draw.ts";
export { DeadlockError } from "./run/deadlock.ts";
export { runGraph } from "./run/run.ts";
export { traceChart } from "./run/trace.ts";
export { verifyGraph } from "./verify.ts";
