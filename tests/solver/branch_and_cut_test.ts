import { ok, strictEqual } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import {
  branchAndCut,
  constraint,
  loadSolver,
  type Program,
} from "../../lib/solver/mod.ts";
import { activity } from "../../lib/solver/program.ts";

function randomProgram(random: Random, whole: boolean): Program {
  const columns = Array.from({ length: 3 + random.below(8) }, (_, j) => ({
    name: `x${j}`,
    gain: whole ? random.below(21) - 5 : 1e-4 * random.normal(),
    fixed: random.below(10) === 0 ? random.below(2) as 0 | 1 : undefined,
  }));
  const rows = Array.from({ length: 1 + random.below(4) }, () => {
    const upper = random.below(12);
    return constraint(
      columns.map((_, j) => [j, random.below(8) - 2 || 1]),
      { upper, lower: [-Infinity, upper - 3, upper][random.below(3)] },
    );
  });
  return { constant: 7, columns, rows };
}

function valueOf({ constant, columns, rows }: Program, x: ArrayLike<number>) {
  const allowed = columns.every(({ fixed }, j) => (fixed ?? x[j]) === x[j]) &&
    rows.every((row) =>
      activity(row, x) >= row.lower && activity(row, x) <= row.upper
    );
  return allowed
    ? columns.reduce((sum, { gain }, j) => sum + gain * x[j], constant)
    : -Infinity;
}

function enumerate(program: Program) {
  return Math.max(...Array.from(
    { length: 2 ** program.columns.length },
    (_, bits) => valueOf(program, program.columns.map((_, j) => bits >> j & 1)),
  ));
}

/** Holds the rows back when `lazy`, and hands them over once they are broken. */
function formulate(program: Program, lazy = false) {
  let best = -Infinity;
  return {
    program: lazy ? { ...program, rows: [] } : program,
    separate: (x: Float64Array) =>
      program.rows.filter((row) =>
        activity(row, x) > row.upper + 1e-5 ||
        activity(row, x) < row.lower - 1e-5
      ),
    round: (x: Float64Array) =>
      best = Math.max(
        best,
        valueOf(program, x.map((v) => Math.abs(Math.round(v)))),
      ),
  };
}

for (const name of ["glpk", "highs"] as const) {
  Deno.test(`branchAndCut() on ${name} agrees with enumeration`, async () => {
    const solver = await loadSolver(name);
    let infeasible = 0;
    for (let seed = 0; seed < 150; seed++) {
      const program = randomProgram(new Random(seed), seed % 3 > 0);
      const optimum = enumerate(program);
      const state = branchAndCut(solver, formulate(program, seed % 2 === 0), {
        incumbent: -Infinity,
        onStep: ({ bound }) => ok(bound >= optimum - 1e-9, `seed ${seed}`),
      });
      strictEqual(state.best, optimum, `seed ${seed}`);
      strictEqual(state.bound, optimum, `seed ${seed}`);
      if (optimum === -Infinity) infeasible++;
    }
    ok(infeasible > 5 && infeasible < 100);
  });

  Deno.test(`branchAndCut() on ${name} keeps a valid bound when its budget ends`, async () => {
    const solver = await loadSolver(name);
    let open = 0;
    for (let seed = 0; seed < 40; seed++) {
      const program = randomProgram(new Random(seed), true);
      const state = branchAndCut(solver, formulate(program), {
        incumbent: -Infinity,
        maxSolves: 2,
      });
      ok(
        state.solves <= 2 && state.bound >= enumerate(program),
        `seed ${seed}`,
      );
      if (state.bound > state.best) open++;
    }
    ok(open > 5);
  });

  Deno.test(`${name} takes a time limit that has already passed`, async () => {
    using relaxation = (await loadSolver(name))([1, 2]);
    relaxation.addRows([constraint([[0, 1], [1, 1]], { upper: 1 })]);
    const box = { lower: Uint8Array.of(0, 0), upper: Uint8Array.of(1, 1) };
    const solution = relaxation.solve(box, -5000);
    ok(
      solution === "unfinished" ||
        (solution !== "infeasible" && solution.values[1] === 1),
    );
  });
}

Deno.test("a back end that returns nonsense cannot make a proof wrong", () => {
  for (let seed = 0; seed < 30; seed++) {
    const random = new Random(seed);
    const program = randomProgram(random, true);
    let rows = 0;
    const state = branchAndCut(
      (gains) => ({
        addRows: (added) => void (rows += added.length),
        removeRows: (removed) => void (rows -= removed.length),
        solve: ({ lower }) =>
          random.below(4) === 0 ? "unfinished" : {
            values: Float64Array.from(gains, (_, j) => lower[j]),
            duals: Float64Array.from(
              { length: rows },
              () => random.normal() / 4,
            ),
          },
        [Symbol.dispose]() {},
      }),
      { ...formulate(program), separate: undefined },
      { incumbent: -Infinity },
    );
    strictEqual(state.best, enumerate(program), `seed ${seed}`);
  }
});
