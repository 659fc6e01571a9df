/** Linear programs over 0/1 variables, and what a back end must do with them. */

/** `lower` ≤ Σ `coefficients[i]` · x[`columns[i]`] ≤ `upper`. */
export interface Constraint {
  /** Distinct. */
  readonly columns: readonly number[];
  readonly coefficients: readonly number[];
  /** `-Infinity` for none. */
  readonly lower: number;
  /** `Infinity` for none. */
  readonly upper: number;
}

/** One variable between 0 and 1. */
export interface Column {
  /** Letters, digits and `_`, starting with a letter. */
  readonly name: string;
  /** Its coefficient in the objective. */
  readonly gain: number;
  /** Set when it takes 0 or 1 by itself once the other variables do. */
  readonly implied?: boolean;
  readonly fixed?: 0 | 1;
}

/** Maximise `constant` + Σ gain · x subject to `rows`, with every x 0 or 1. */
export interface Program {
  readonly constant: number;
  readonly columns: readonly Column[];
  readonly rows: readonly Constraint[];
}

/** The range of every variable at one node of a search. */
export interface Box {
  readonly lower: Uint8Array;
  readonly upper: Uint8Array;
}

/** The optimum of a linear relaxation. */
export interface LinearSolution {
  readonly values: Float64Array;
  /** One for each row; positive where the upper limit binds. */
  readonly duals: Float64Array;
}

/** A linear program whose rows and variable ranges change between solves. */
export interface Relaxation extends Disposable {
  /** Appends rows. */
  addRows(rows: readonly Constraint[]): void;
  /** Removes rows, given in ascending order. Later rows move up. */
  removeRows(indices: readonly number[]): void;
  /** Blocks its thread. `"unfinished"` is the time limit or numerical trouble. */
  solve(
    box: Box,
    timeLimitMs: number,
  ): LinearSolution | "infeasible" | "unfinished";
}

/** A back end: starts a relaxation, without rows, that maximises `gains` · x. */
export type Solver = (gains: readonly number[]) => Relaxation;

/** A row from `[column, coefficient]` terms. */
export function constraint(
  terms: readonly (readonly [number, number])[],
  { lower = -Infinity, upper = Infinity }: { lower?: number; upper?: number },
): Constraint {
  return {
    columns: terms.map(([column]) => column),
    coefficients: terms.map(([, coefficient]) => coefficient),
    lower,
    upper,
  };
}

/** The value of a row's sum at `values`. */
export function activity(
  { columns, coefficients }: Constraint,
  values: ArrayLike<number>,
): number {
  let sum = 0;
  for (let i = 0; i < columns.length; i++) {
    sum += coefficients[i] * values[columns[i]];
  }
  return sum;
}

/** A time limit that every back end takes, even one that has already passed. */
export function toSeconds(timeLimitMs: number): number {
  return Math.min(Math.max(1, Math.ceil(timeLimitMs)), 2e9) / 1000;
}
