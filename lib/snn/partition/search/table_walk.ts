/** Annealing moves for few clusters: a table makes each offer cost O(1). */
import type { Random } from "../../../core/random.ts";
import type { CutProblem } from "../problem.ts";
import { identity } from "./labels.ts";
import { EXPONENTIAL, nextBits, ramp, Walk } from "./walk.ts";

/** Offers each vertex the cluster of a random neighbour. */
export class TableWalk extends Walk {
  /** The weight from vertex v to cluster c, at c · size + v. */
  readonly table: Int32Array;
  readonly #degrees: Int32Array;
  /** The first `activeCount` include every vertex on a boundary. */
  private readonly active = identity(this.graph.size);
  private activeCount = this.graph.size;
  private readonly isActive = new Uint8Array(this.graph.size).fill(1);
  #sweeps = 0;

  constructor(problem: CutProblem, clusterOf: Int32Array, random: Random) {
    super(problem, clusterOf, random);
    const { size, offsets, neighbours, edgeWeights } = problem.graph;
    const table = this.table = new Int32Array(size * problem.clusters);
    const degrees = this.#degrees = new Int32Array(size);
    for (let v = 0; v < size; v++) {
      const row = clusterOf[v] * size;
      for (let e = offsets[v]; e < offsets[v + 1]; e++) {
        table[row + neighbours[e]] += edgeWeights[e];
        degrees[v] += edgeWeights[e];
      }
    }
  }

  override sweep(temperature: number): void {
    if (this.#sweeps % 8 === 0) this.#dropInterior();
    // Now and then any cluster is offered, so that room is found anywhere.
    const anywhere = ++this.#sweeps % 8 === 0;
    const { size, offsets, neighbours, vertexWeights } = this.graph;
    const { clusterOf, table, pressures, active, activeCount } = this;
    const clusters = pressures.length;
    const penalty = this.stiffness / 8;
    let bits = this.random.uint32() | 0;
    for (let i = 0; i < activeCount; i++) {
      const v = active[i];
      bits = nextBits(bits);
      const pick = (bits >>> 8) * 2 ** -24;
      const first = offsets[v];
      const degree = offsets[v + 1] - first;
      const target = anywhere || degree === 0
        ? (pick * clusters) | 0
        : clusterOf[neighbours[first + ((pick * degree) | 0)]];
      const home = clusterOf[v];
      bits = nextBits(bits);
      const weight = vertexWeights[v];
      const into = pressures[target];
      const from = pressures[home];
      const cost = penalty *
        (ramp(into + weight) - ramp(into) + (ramp(from - weight) - ramp(from)));
      // Staying put is refused by a huge loss: a branch would mispredict.
      const stay = ((target ^ home) - 1) & 0x40000000;
      const gain = table[target * size + v] - table[home * size + v] - stay;
      if (gain + temperature * EXPONENTIAL[bits >>> 22] >= cost) {
        this.#move(v, home, target);
      }
    }
    this.work += 2 * activeCount + clusters;
  }

  #move(v: number, home: number, target: number): void {
    const { size, offsets, neighbours, edgeWeights } = this.graph;
    const { table } = this;
    const from = home * size;
    const into = target * size;
    const end = offsets[v + 1];
    for (let e = offsets[v]; e < end; e++) {
      const u = neighbours[e];
      const weight = edgeWeights[e];
      table[from + u] -= weight;
      table[into + u] += weight;
    }
    this.relabel(v, home, target);
    this.#wake(v);
    this.work += 4 + ((end - offsets[v]) >> 1);
  }

  /** Activates the neighbours of a vertex that has moved. */
  #wake(v: number): void {
    const { active, isActive } = this;
    if (this.activeCount === active.length) return;
    const { offsets, neighbours } = this.graph;
    const end = offsets[v + 1];
    for (let e = offsets[v]; e < end; e++) {
      const u = neighbours[e];
      if (isActive[u] === 1) continue;
      isActive[u] = 1;
      active[this.activeCount++] = u;
    }
  }

  /** Deactivates vertices with no edge out of their cluster, if they are many. */
  #dropInterior(): void {
    const { table, clusterOf, active, activeCount, isActive } = this;
    const { size } = this.graph;
    const degrees = this.#degrees;
    if (activeCount === size) {
      if (this.#sweeps % 256 !== 0) return;
      let interior = 0;
      for (let v = 0; v < size; v++) {
        if (table[clusterOf[v] * size + v] === degrees[v]) interior++;
      }
      if (interior < size / 4) return;
    }
    let kept = 0;
    for (let i = 0; i < activeCount; i++) {
      const v = active[kept] = active[i];
      const outside = (table[clusterOf[v] * size + v] - degrees[v]) >>> 31;
      isActive[v] = outside;
      kept += outside;
    }
    this.activeCount = kept;
  }
}
