/** GLPK's simplex method, through glpk.js. Every solve starts from scratch. */
import type { GLPK, LP } from "npm:glpk.js@5/node";
import {
  activity,
  type Box,
  type Constraint,
  type LinearSolution,
  type Relaxation,
  type Solver,
  toSeconds,
} from "./program.ts";

/** Loads glpk.js. */
export async function loadGlpk(): Promise<Solver> {
  const { default: load } = await import("npm:glpk.js@5/node");
  const glpk = await load();
  return (gains) => new GlpkRelaxation(glpk, gains);
}

class GlpkRelaxation implements Relaxation {
  #rows: Constraint[] = [];
  readonly #names: string[];

  constructor(readonly glpk: GLPK, readonly gains: readonly number[]) {
    this.#names = gains.map((_, column) => `x${column}`);
  }

  addRows(rows: readonly Constraint[]): void {
    this.#rows = this.#rows.concat(rows);
  }

  removeRows(indices: readonly number[]): void {
    const gone = new Set(indices);
    this.#rows = this.#rows.filter((_, row) => !gone.has(row));
  }

  solve(
    box: Box,
    timeLimitMs: number,
  ): LinearSolution | "infeasible" | "unfinished" {
    const { glpk, gains } = this;
    const names = this.#names;
    const subjectTo = this.#openRows(box);
    if (subjectTo === undefined) return "infeasible";
    const values = Float64Array.from(box.lower);
    const duals = new Float64Array(this.#rows.length);
    const free = [...gains.keys()].filter((j) => box.lower[j] < box.upper[j]);
    if (subjectTo.length === 0) {
      for (const j of free) values[j] = gains[j] > 0 ? 1 : 0;
      return { values, duals };
    }
    const { result } = glpk.solve({
      name: "relaxation",
      objective: {
        direction: glpk.GLP_MAX,
        name: "gain",
        vars: free.map((j) => ({ name: names[j], coef: gains[j] })),
      },
      subjectTo,
      bounds: free.map((j) => ({
        name: names[j],
        type: glpk.GLP_DB,
        lb: 0,
        ub: 1,
      })),
    }, {
      msglev: glpk.GLP_MSG_OFF,
      // With the presolver on, an infeasible program looks like a time-out.
      presol: false,
      tmlim: toSeconds(timeLimitMs),
    });
    if (result.status === glpk.GLP_NOFEAS) return "infeasible";
    if (result.status !== glpk.GLP_OPT) return "unfinished";
    for (const j of free) values[j] = result.vars[names[j]];
    for (const { name } of subjectTo) {
      duals[Number(name)] = result.dual?.[name] ?? 0;
    }
    return { values, duals };
  }

  /**
   * The rows that can still be broken, without their fixed variables, or
   * `undefined` if one cannot be met.
   */
  #openRows({ lower, upper }: Box): LP["subjectTo"] | undefined {
    const { GLP_FX, GLP_DB, GLP_LO, GLP_UP } = this.glpk;
    const open: LP["subjectTo"] = [];
    for (const [index, row] of this.#rows.entries()) {
      const settled = activity(row, lower);
      const lb = row.lower - settled;
      const ub = row.upper - settled;
      const vars = [];
      let least = 0;
      let most = 0;
      for (let i = 0; i < row.columns.length; i++) {
        const column = row.columns[i];
        if (lower[column] === upper[column]) continue;
        const coef = row.coefficients[i];
        vars.push({ name: this.#names[column], coef });
        if (coef < 0) least += coef;
        else most += coef;
      }
      if (least > ub + 1e-9 || most < lb - 1e-9) return undefined;
      if (vars.length === 0 || (least >= lb && most <= ub)) continue;
      const bnds = lb === -Infinity
        ? { type: GLP_UP, lb: 0, ub }
        : ub === Infinity
        ? { type: GLP_LO, lb, ub: 0 }
        : { type: lb === ub ? GLP_FX : GLP_DB, lb, ub };
      open.push({ name: String(index), vars, bnds });
    }
    return open;
  }

  [Symbol.dispose](): void {}
}
