/** A relaxation with cuts that come and go, and bounds that need no trust. */
import {
  activity,
  type Box,
  type Constraint,
  type Program,
  type Relaxation,
  type Solver,
} from "./program.ts";

/** A cut that has been slack for this many solves in a row is dropped. */
const MAX_IDLE_SOLVES = 3;

/** A solved relaxation. */
export interface Relaxed {
  readonly values: Float64Array;
  /** No point of the box that meets the rows has a higher objective. */
  readonly bound: number;
  /** Forcing x[j] to its worse end lowers `bound` by |`reducedGains[j]`|. */
  readonly reducedGains: Float64Array;
}

/** The rows of a program, and the cuts that are of use at the moment. */
export class CutPool implements Disposable {
  readonly #relaxation: Relaxation;
  /** Back ends see gains of at most 1 in size, where their tolerances fit. */
  readonly #scale: number;
  #rows: Constraint[] = [];
  #idle: number[] = [];

  constructor(solver: Solver, readonly program: Program) {
    const largest = program.columns.reduce(
      (most, { gain }) => Math.max(most, Math.abs(gain)),
      0,
    );
    this.#scale = largest || 1;
    this.#relaxation = solver(
      program.columns.map(({ gain }) => gain / this.#scale),
    );
    this.add(program.rows);
  }

  /** The number of rows, cuts included. */
  get size(): number {
    return this.#rows.length;
  }

  add(cuts: readonly Constraint[]): void {
    this.#relaxation.addRows(cuts);
    this.#rows = this.#rows.concat(cuts);
    this.#idle = this.#idle.concat(cuts.map(() => 0));
  }

  /** Drops the cuts that have long been slack. */
  prune(): void {
    const keep = this.#idle.map((solves) => solves < MAX_IDLE_SOLVES);
    this.#relaxation.removeRows([...keep.keys()].filter((row) => !keep[row]));
    this.#rows = this.#rows.filter((_, row) => keep[row]);
    this.#idle = this.#idle.filter((_, row) => keep[row]);
  }

  solve(box: Box, timeLimitMs: number): Relaxed | "infeasible" | "unfinished" {
    const solution = this.#relaxation.solve(box, timeLimitMs);
    if (typeof solution === "string") return solution;
    const { values, duals } = solution;
    for (let i = this.program.rows.length; i < this.#rows.length; i++) {
      const row = this.#rows[i];
      const sum = activity(row, values);
      const slack = Math.min(row.upper - sum, sum - row.lower);
      this.#idle[i] = slack > 1e-6 ? this.#idle[i] + 1 : 0;
    }
    return { values, ...this.#certify(duals, box) };
  }

  /**
   * Any multipliers y give the bound y·b + max (c − Aᵀy)·x over the box, so it
   * holds however inexact the solver was (Neumaier and Shcherbina, 2004).
   */
  #certify(
    duals: Float64Array,
    { lower, upper }: Box,
  ): Omit<Relaxed, "values"> {
    const reducedGains = Float64Array.from(this.program.columns, (c) => c.gain);
    let bound = this.program.constant;
    let magnitude = Math.abs(bound);
    this.#rows.forEach((row, i) => {
      const dual = duals[i] * this.#scale;
      const limit = dual > 0 ? row.upper : row.lower;
      if (dual === 0 || !Number.isFinite(dual * limit)) return;
      bound += dual * limit;
      magnitude += Math.abs(dual * limit);
      for (let k = 0; k < row.columns.length; k++) {
        reducedGains[row.columns[k]] -= dual * row.coefficients[k];
        magnitude += Math.abs(dual * row.coefficients[k]);
      }
    });
    reducedGains.forEach((gain, j) => {
      bound += gain * (gain > 0 ? upper[j] : lower[j]);
      magnitude += Math.abs(gain);
    });
    const terms = this.#rows.length + reducedGains.length + 4;
    return { bound: bound + terms * Number.EPSILON * magnitude, reducedGains };
  }

  [Symbol.dispose](): void {
    this.#relaxation[Symbol.dispose]();
  }
}
