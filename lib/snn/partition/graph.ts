/** The undirected weighted graph that every search works on. */
import type { Network } from "../network.ts";

/**
 * Adjacency lists in CSR form, without self-loops or repeats. Each edge is
 * listed at both ends with the same positive weight. All edge weights together,
 * counted at both ends, stay below 2³¹, and so do the vertex weights.
 */
export interface Graph {
  /** The number of vertices. */
  readonly size: number;
  readonly offsets: Int32Array;
  readonly neighbours: Int32Array;
  readonly edgeWeights: Int32Array;
  readonly vertexWeights: Int32Array;
}

/** Zeros that workers can read without a copy. */
export function sharedInts(length: number): Int32Array {
  return new Int32Array(new SharedArrayBuffer(4 * length));
}

/**
 * S + Sᵀ off the diagonal, in shared memory and with ascending rows: weight 2
 * for a reciprocal pair. Takes O(neurons + synapses).
 */
export function symmetrise(
  network: Network,
): { graph: Graph; selfLoops: number } {
  const { offsets: outStart, targets } = network;
  const size = outStart.length - 1;
  const { start: inStart, sources } = transpose(network);
  // Pages past the last edge are never touched, so they take no memory.
  const neighbours = sharedInts(2 * targets.length);
  const edgeWeights = sharedInts(2 * targets.length);
  const offsets = sharedInts(size + 1);
  let count = 0;
  let selfLoops = 0;
  for (let v = 0; v < size; v++) {
    let i = outStart[v];
    let j = inStart[v];
    const outEnd = outStart[v + 1];
    const inEnd = inStart[v + 1];
    while (i < outEnd || j < inEnd) {
      const target = i < outEnd ? targets[i] | 0 : size;
      const source = j < inEnd ? sources[j] : size;
      // The two lists interleave unpredictably, so this merge has no branches.
      const isOut = (target - source - 1) >>> 31;
      const isIn = (source - target - 1) >>> 31;
      const u = source + ((target - source) & -isOut);
      i += isOut;
      j += isIn;
      if (u === v) {
        selfLoops++;
        continue;
      }
      neighbours[count] = u;
      edgeWeights[count++] = isOut + isIn;
    }
    offsets[v + 1] = count;
  }
  const graph = {
    size,
    offsets,
    neighbours: neighbours.subarray(0, count),
    edgeWeights: edgeWeights.subarray(0, count),
    vertexWeights: sharedInts(size).fill(1),
  };
  return { graph, selfLoops };
}

function transpose(
  { offsets, targets }: Network,
): { start: Int32Array; sources: Int32Array } {
  const size = offsets.length - 1;
  const start = new Int32Array(size + 1);
  for (let i = 0; i < targets.length; i++) start[targets[i] + 1]++;
  for (let v = 0; v < size; v++) start[v + 1] += start[v];
  const next = start.slice(0, size);
  const sources = new Int32Array(targets.length);
  for (let v = 0; v < size; v++) {
    const end = offsets[v + 1];
    for (let i = offsets[v]; i < end; i++) sources[next[targets[i]]++] = v;
  }
  return { start, sources };
}

/** The weight of the edges between clusters. */
export function cutWeight(graph: Graph, clusterOf: Int32Array): number {
  const { size, offsets, neighbours, edgeWeights } = graph;
  let twice = 0;
  for (let v = 0; v < size; v++) {
    const home = clusterOf[v];
    const end = offsets[v + 1];
    for (let e = offsets[v]; e < end; e++) {
      twice += edgeWeights[e] & -Number(clusterOf[neighbours[e]] !== home);
    }
  }
  return twice / 2;
}

/** The sum of `values`. */
export function total(values: Int32Array): number {
  let sum = 0;
  for (let i = 0; i < values.length; i++) sum += values[i];
  return sum;
}
