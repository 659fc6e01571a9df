/** HiGHS: the dual simplex method from the last basis, or interior points. */
import type { Highs, Model } from "npm:highs@1";
import {
  type Box,
  type Constraint,
  type LinearSolution,
  type Relaxation,
  type Solver,
  toSeconds,
} from "./program.ts";

/**
 * Relaxations with this many rows and columns are so degenerate that interior points from
 * scratch beat a warm simplex (measured: 8× at 2,016 columns).
 */
const INTERIOR_POINT_SIZE = 500;

/** Loads HiGHS. */
export async function loadHighs(): Promise<Solver> {
  // The package types its loader as CommonJS, but Deno gets its ES module.
  const { default: load } = await import("npm:highs@1") as unknown as {
    default: () => Promise<Highs>;
  };
  const highs = await load();
  return (gains) => new HighsRelaxation(highs, gains);
}

class HighsRelaxation implements Relaxation {
  readonly #model: Model;
  readonly #all: { kind: "range"; from: number; to: number };

  constructor(readonly highs: Highs, gains: readonly number[]) {
    const model = this.#model = highs.createModel();
    this.#all = { kind: "range", from: 0, to: gains.length - 1 };
    model.options.set({ output_flag: false, presolve: "off" });
    model.addVars(gains.map(() => 0), gains.map(() => 1));
    model.changeColsCost(this.#all, gains);
    model.changeObjectiveSense(highs.constants.objectiveSense.maximize);
  }

  addRows(rows: readonly Constraint[]): void {
    if (rows.length === 0) return;
    const starts = new Int32Array(rows.length + 1);
    rows.forEach((row, i) => starts[i + 1] = starts[i] + row.columns.length);
    this.#model.addRows({
      lower: Float64Array.from(rows, (row) => row.lower),
      upper: Float64Array.from(rows, (row) => row.upper),
      matrix: {
        format: "csr",
        numRows: rows.length,
        numCols: this.#all.to + 1,
        starts,
        indices: Int32Array.from(rows.flatMap((row) => row.columns)),
        values: Float64Array.from(rows.flatMap((row) => row.coefficients)),
      },
    });
  }

  removeRows(indices: readonly number[]): void {
    if (indices.length > 0) this.#model.deleteRows({ kind: "set", indices });
  }

  solve(
    { lower, upper }: Box,
    timeLimitMs: number,
  ): LinearSolution | "infeasible" | "unfinished" {
    const model = this.#model;
    const status = this.highs.constants.modelStatus;
    model.changeColsBounds(
      this.#all,
      Float64Array.from(lower),
      Float64Array.from(upper),
    );
    const { numRows, numCols } = model.getDimensions();
    if (Math.min(numRows, numCols) >= INTERIOR_POINT_SIZE) {
      model.options.set({ solver: "ipm", run_crossover: "off" });
    }
    // The limit counts all of the model's runs together.
    const seconds = model.getRunTime() + toSeconds(timeLimitMs);
    model.options.set("time_limit", seconds);
    model.raw.run();
    const outcome = model.getModelStatus();
    if (outcome === status.infeasible) return "infeasible";
    if (outcome !== status.optimal) {
      model.clearSolver();
      return "unfinished";
    }
    const { colValue, rowDual } = model.getSolution();
    return { values: colValue, duals: rowDual };
  }

  [Symbol.dispose](): void {
    this.#model.dispose();
  }
}
