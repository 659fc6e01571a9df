/**
 * Branch and cut. The tree is ours and only the linear programs go to a back
 * end, because glpk.js's own search has no bound, no start, no lazy rows and no
 * limit but the clock.
 */
import { CutPool, type Relaxed } from "./cut_pool.ts";
import type { Box, Constraint, Program, Solver } from "./program.ts";

/** A program, with what its author knows about it. */
export interface Formulation {
  readonly program: Program;
  /**
   * Valid rows that `values` breaks. It must find one for every 0/1 point that
   * meets the program's rows and yet is no solution.
   */
  separate?(values: Float64Array): Constraint[];
  /**
   * Makes a solution out of a relaxed point, keeps it if it is the best so far,
   * and returns the best objective. Given a solution, it must do no worse.
   */
  round(values: Float64Array): number;
}

/** Options of {@link branchAndCut}. */
export interface BranchOptions {
  /** The objective of a known solution, or `-Infinity`. */
  readonly incumbent: number;
  /** A budget of work: the most linear programs to solve. */
  readonly maxSolves?: number;
  /** `Date.now()` at which to stop. */
  readonly deadline?: number;
  readonly shouldStop?: () => boolean;
  /** Called after each linear program. */
  readonly onStep?: (state: BranchState) => void;
}

/** How far a search has come. */
export interface BranchState {
  /** The best objective found. */
  readonly best: number;
  /** No solution is better. Equal to `best` once that is proved optimal. */
  readonly bound: number;
  readonly nodes: number;
  readonly solves: number;
}

/** A subproblem: its parent's fixings and some more. */
interface Node {
  readonly parent?: Node;
  /** 2 · column + value. The first is the one that was branched on. */
  readonly fixings: number[];
  bound: number;
  /** How far the branching moved its variable. */
  readonly distance: number;
}

const INTEGRALITY = 1e-6;

/** With fractional gains, objectives this close, relative to a gain, are equal. */
const RELATIVE_TOLERANCE = 1e-6;

/** Maximises until the optimum is proved or the budget is spent. */
export function branchAndCut(
  solver: Solver,
  formulation: Formulation,
  options: BranchOptions,
): BranchState {
  if (formulation.program.columns.length === 0) {
    const best = formulation.round(new Float64Array());
    return { best, bound: best, nodes: 0, solves: 0 };
  }
  using pool = new CutPool(solver, formulation.program);
  return new Tree(pool, formulation, options).run();
}

class Tree {
  /** Ascending by bound. */
  readonly #open: Node[] = [];
  #current?: Node;
  #best: number;
  #nodes = 0;
  #solves = 0;
  readonly #whole: boolean;
  readonly #tolerance: number;
  /** The fall in bound for each unit that a branching moved its variable. */
  readonly #fall: Float64Array;
  readonly #trials: Float64Array;

  constructor(
    readonly pool: CutPool,
    readonly formulation: Formulation,
    readonly options: BranchOptions,
  ) {
    const { columns, constant } = formulation.program;
    this.#best = options.incumbent;
    this.#whole = Number.isInteger(constant) &&
      columns.every(({ gain }) => Number.isInteger(gain));
    this.#tolerance = RELATIVE_TOLERANCE *
      columns.reduce((most, { gain }) => Math.max(most, Math.abs(gain)), 0);
    this.#fall = new Float64Array(2 * columns.length);
    this.#trials = new Float64Array(2 * columns.length);
    const bound = columns.reduce((sum, c) => sum + Math.max(0, c.gain), 0);
    this.#current = { fixings: [], bound: constant + bound, distance: 0 };
  }

  /** Dives from the open node with the highest bound until it is cut off. */
  run(): BranchState {
    while (this.#current) {
      const children = this.#explore(this.#current);
      if (children === "stopped") break;
      if (children.length > 0) this.#keep(children[1]);
      this.#current = children[0] ?? this.#open.pop();
    }
    return this.#state();
  }

  #state(): BranchState {
    const highest = Math.max(
      this.#current?.bound ?? -Infinity,
      this.#open.at(-1)?.bound ?? -Infinity,
    );
    const best = this.#best;
    const bound = this.#isHopeless(highest)
      ? best
      : this.#whole
      ? Math.floor(highest)
      : highest;
    return { best, bound, nodes: this.#nodes, solves: this.#solves };
  }

  #isHopeless(bound: number): boolean {
    return this.#whole
      ? Math.floor(bound) <= this.#best
      : bound <= this.#best + this.#tolerance;
  }

  #keep(node: Node): void {
    const open = this.#open;
    let at = open.length;
    while (at > 0 && open[at - 1].bound > node.bound) at--;
    open.splice(at, 0, node);
  }

  /** Cuts until the bound stalls. Returns the children, the likelier first. */
  #explore(node: Node): Node[] | "stopped" {
    if (this.#isHopeless(node.bound)) return [];
    const { maxSolves = Infinity, deadline = Infinity } = this.options;
    const box = this.#boxOf(node);
    const bounds = [node.bound];
    this.#nodes++;
    while (true) {
      const timeLeftMs = deadline - Date.now();
      if (
        this.#solves >= maxSolves || timeLeftMs <= 0 ||
        this.options.shouldStop?.()
      ) return "stopped";
      this.#solves++;
      const relaxed = this.pool.solve(box, timeLeftMs);
      if (relaxed === "infeasible") return [];
      // A solve that failed proves nothing, but the halves may do better.
      if (relaxed === "unfinished") return this.#branch(node, box);
      if (bounds.length === 1) this.#learn(node, relaxed.bound);
      const fell = relaxed.bound < node.bound - this.#tolerance;
      node.bound = Math.min(node.bound, relaxed.bound);
      bounds.push(node.bound);
      this.#best = Math.max(this.#best, this.formulation.round(relaxed.values));
      this.options.onStep?.(this.#state());
      if (this.#isHopeless(node.bound)) return [];
      this.#fixByReducedGain(node, box, relaxed);

      const fractional = relaxed.values.some(isFractional);
      const cuts = fractional && this.#hasStalled(node, bounds)
        ? []
        : this.formulation.separate?.(relaxed.values) ?? [];
      // Dropping cuts while the bound stands still could go round in circles.
      if (fell) this.pool.prune();
      if (cuts.length === 0) return this.#branch(node, box, relaxed.values);
      this.pool.add(cuts);
    }
  }

  /** Whether the last rounds of cuts closed too little of the gap. */
  #hasStalled(node: Node, bounds: readonly number[]): boolean {
    const [rounds, share] = node.parent ? [1, 0.15] : [4, 0.03];
    if (bounds.length < rounds + 2) return false;
    const gap = node.bound - this.#best - (this.#whole ? 1 : 0);
    return bounds[bounds.length - 1 - rounds] - node.bound <= share * gap;
  }

  #boxOf(node: Node): Box {
    const { columns } = this.formulation.program;
    const lower = Uint8Array.from(columns, ({ fixed }) => fixed ?? 0);
    const upper = Uint8Array.from(columns, ({ fixed }) => fixed ?? 1);
    for (let at: Node | undefined = node; at; at = at.parent) {
      for (const fixing of at.fixings) {
        lower[fixing >> 1] = upper[fixing >> 1] = fixing & 1;
      }
    }
    return { lower, upper };
  }

  #fixByReducedGain(node: Node, box: Box, relaxed: Relaxed): void {
    relaxed.reducedGains.forEach((gain, column) => {
      if (box.lower[column] === box.upper[column]) return;
      if (!this.#isHopeless(relaxed.bound - Math.abs(gain))) return;
      const value = gain > 0 ? 1 : 0;
      box.lower[column] = box.upper[column] = value;
      node.fixings.push(2 * column + value);
    });
  }

  #learn(node: Node, bound: number): void {
    if (node.distance < INTEGRALITY) return;
    this.#fall[node.fixings[0]] += Math.max(0, node.bound - bound) /
      node.distance;
    this.#trials[node.fixings[0]]++;
  }

  /** Splits on the variable that promises to lower both halves' bounds most. */
  #branch(node: Node, box: Box, values?: Float64Array): Node[] {
    const { columns } = this.formulation.program;
    const trials = this.#trials.reduce((sum, count) => sum + count, 0);
    const mean = this.#fall.reduce((sum, fall) => sum + fall, 0) / trials || 1;
    const expected = (fixing: number): number =>
      (this.#fall[fixing] + mean) / (this.#trials[fixing] + 1);
    let chosen = -1;
    let top = -1;
    columns.forEach(({ gain, implied }, j) => {
      if (implied || box.lower[j] === box.upper[j]) return;
      const x = values?.[j] ?? 0.5;
      const score = Math.max(0, x * (1 - x)) * expected(2 * j) *
        expected(2 * j + 1) * (gain === 0 ? 1 : 2);
      if (score > top) [chosen, top] = [j, score];
    });
    if (chosen < 0) {
      // The box is one point, so a solver is not needed to judge it.
      const point = Float64Array.from(box.lower);
      this.#best = Math.max(this.#best, this.formulation.round(point));
      return [];
    }
    const x = values?.[chosen] ?? 0.5;
    return (x >= 0.5 ? [1, 0] : [0, 1]).map((value) => ({
      parent: node,
      fixings: [2 * chosen + value],
      bound: node.bound,
      distance: Math.abs(x - value),
    }));
  }
}

function isFractional(value: number): boolean {
  return value > INTEGRALITY && value < 1 - INTEGRALITY;
}
