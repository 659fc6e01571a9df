/** Annealing moves for any number of clusters, in O(vertices) memory. */
import { Tally } from "./labels.ts";
import { EXPONENTIAL, ramp, Walk } from "./walk.ts";

/** Counts a vertex's edges when its turn comes, and offers its best move. */
export class ScanWalk extends Walk {
  readonly #tally = new Tally(this.loads.length);

  override sweep(temperature: number): void {
    const { graph, clusterOf, pressures, active, isActive, random } = this;
    const tally = this.#tally;
    const { weights, labels } = tally;
    const penalty = this.stiffness / 8;
    for (let i = 0; i < this.activeCount; i++) {
      const v = active[i];
      const home = clusterOf[v];
      const weight = graph.vertexWeights[v];
      tally.add(graph, clusterOf, v);
      const count = tally.count;
      const own = weights[home];
      if (count === (own > 0 ? 1 : 0)) {
        isActive[v] = 0;
        tally.clear();
        continue;
      }
      weights[home] = 0;
      const from = pressures[home];
      const bits = random.uint32();
      // What a cluster must offer, after its own penalty, to win the vertex.
      let best = own + penalty * (ramp(from - weight) - ramp(from)) -
        temperature * EXPONENTIAL[bits >>> 22] - 1e-9;
      let target = home;
      for (let j = 0, at = (bits & 0x3fffff) % count; j < count; j++) {
        const c = labels[at];
        if (++at === count) at = 0;
        const connection = weights[c];
        weights[c] = 0;
        if (connection <= best || c === home) continue;
        const into = pressures[c];
        const offer = connection - penalty * (ramp(into + weight) - ramp(into));
        if (offer <= best) continue;
        best = offer;
        target = c;
      }
      tally.count = 0;
      if (target !== home) this.relabel(v, home, target), this.#wakeLater(v);
    }
    let count = 0;
    for (let v = 0; v < graph.size; v++) {
      active[count] = v;
      count += isActive[v];
    }
    this.activeCount = count;
  }

  #wakeLater(v: number): void {
    const { offsets, neighbours } = this.graph;
    const { isActive } = this;
    const end = offsets[v + 1];
    for (let e = offsets[v]; e < end; e++) isActive[neighbours[e]] = 1;
  }
}
