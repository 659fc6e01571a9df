import { deepStrictEqual, ok, strictEqual, throws } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import * as ir from "../../lib/ir/mod.ts";
import {
  between,
  fuzzSeeds,
  pick,
  randomExpr,
  randomValue,
} from "../support/random_ir.ts";

const [x, y] = [ir.variable("x"), ir.variable("y")];

/** A random expression, ranges for its variables, and points inside them. */
function randomCase(seed: number) {
  const random = new Random(seed);
  const types = pick<readonly ir.ScalarType[]>(random, [ir.SCALAR_TYPES, [
    "i32",
  ], ["f32", "i32"]]);
  const variables = ["a", "b", "c"].map((name) =>
    ir.variable(name, pick(random, types))
  );
  const samples = variables.map(({ type }) =>
    Array.from({ length: 3 }, () => randomValue(random, type))
  );
  const ranges = new Map(variables.map(({ name }, i) => {
    const numbers = samples[i].filter((value) => !Number.isNaN(value));
    if (numbers.length === 0) numbers.push(0);
    const nan = samples[i].some(Number.isNaN);
    return [name, {
      min: Math.min(...numbers),
      max: Math.max(...numbers),
      nan,
    }];
  }));
  const e = randomExpr(
    random,
    pick(random, types),
    between(random, 1, 4),
    types,
    () => pick(random, variables),
  );
  const points = Array.from(
    { length: 8 },
    () =>
      new Map(variables.map(({ name }, i) => {
        const { min, max } = ranges.get(name)!;
        const inside = variables[i].type === "i32" && random.below(2);
        return [
          name,
          inside
            ? min + Math.floor(random.float() * (max - min))
            : pick(random, samples[i]),
        ];
      })),
  );
  const describe = (point: Map<string, number>) =>
    `seed ${seed}: ${ir.formatExpr(e)} at ${[...point].join(" ")}`;
  return { e, ranges, points, describe };
}

Deno.test("rangeOf() holds every value of random expressions", () => {
  for (const seed of fuzzSeeds(3000)) {
    const { e, ranges, points, describe } = randomCase(seed);
    const { min, max, nan } = ir.rangeOf(e, ({ name }) => ranges.get(name));
    for (const point of points) {
      const value = ir.evaluate(e, point);
      if (Number.isNaN(value) ? nan : value >= min && value <= max) continue;
      ok(false, `${describe(point)} is ${value}, outside [${min}, ${max}]`);
    }
  }
});

Deno.test("simplify() keeps every value of random expressions", () => {
  for (const seed of fuzzSeeds(3000)) {
    const { e, ranges, points, describe } = randomCase(seed);
    const simple = ir.simplify(e, ranges);
    for (const point of points) {
      if (Object.is(ir.evaluate(simple, point), ir.evaluate(e, point))) {
        continue;
      }
      ok(false, `${describe(point)} differs from ${ir.formatExpr(simple)}`);
    }
  }
});

Deno.test("rangeOf() is tight on clamps, and knows that a NaN casts to 0", () => {
  const f = ir.variable("f", "f32");
  deepStrictEqual(ir.rangeOf(ir.cast("i32", ir.mul(ir.clamp(f, 0.5, 1), 10))), {
    min: 5,
    max: 10,
  });
  deepStrictEqual(ir.rangeOf(ir.cast("i32", ir.max(5, ir.min(10, f)))), {
    min: 0,
    max: 10,
  });
});

Deno.test("simplify() undoes what splitting a loop does to an index", () => {
  const ranges = new Map([["x", { min: 0, max: 9 }], ["y", {
    min: 0,
    max: 7,
  }]]);
  const at = ir.add(ir.mul(x, 8), y);
  const cases = [
    [ir.div(at, 8), "x"],
    [ir.mod(ir.add(at, 16), 8), "y"],
    [ir.sub(ir.add(at, 3), ir.mul(8, x)), "y + 3"],
    [ir.clamp(at, 0, 79), "x * 8 + y"],
    [ir.clamp(at, 0, 78), "min(x * 8 + y, 78)"],
    [ir.lt(at, ir.mul(ir.add(x, 1), 8)), "true"],
  ] as const;
  for (const [e, expected] of cases) {
    strictEqual(ir.formatExpr(ir.simplify(e, ranges)), expected);
  }
});

Deno.test("shared nodes cost once, in the passes and in print", () => {
  let e: ir.Expr = ir.variable("f", "f32");
  for (let i = 0; i < 100; i++) e = ir.mul(e, e);
  strictEqual(ir.evaluate(ir.simplify(e), new Map([["f", -1]])), 1);
  ok(ir.formatExpr(e).length < 5000);
});

const COPY: ir.Kernel = {
  name: "copy",
  buffers: [
    ir.bufferParameter("a", "u8", [4], "in"),
    ir.bufferParameter("b c", "u8", [4], "out"),
  ],
  scalars: [y],
  body: ir.loop(
    "x",
    0,
    4,
    ir.store("b c", [x], ir.access("a", "u8", [ir.add(x, y)])),
    "vectorized",
  ),
};

Deno.test("formatKernel() prints a loop nest", () => {
  strictEqual(
    ir.formatKernel(COPY),
    [
      'kernel copy(in a[4]: u8, out "b c"[4]: u8, y: i32):',
      "  vectorized for x from 0 count 4:",
      '    "b c"[x] = a[x + y]',
    ].join("\n"),
  );
});

Deno.test("the interpreter names an access out of bounds", () => {
  const run = () =>
    ir.interpret(COPY)([new Uint8Array(4), new Uint8Array(4)], [1]);
  throws(run, /"a" of shape \[4\] is accessed at \[4\]/);
});

Deno.test("verifyKernel() refuses unknown names, wrong types and written inputs", () => {
  ir.verifyKernel(COPY);
  const one = ir.constant("u8", 1);
  const verify = (body: ir.Stmt) => () => ir.verifyKernel({ ...COPY, body });
  throws(verify(ir.store("b c", [x], one)), /no i32 variable "x"/);
  throws(verify(ir.store("b c", [0], y)), /no i32 buffer "b c" of rank 1/);
  throws(verify(ir.store("a", [0], one)), /the input "a" is written/);
  throws(
    verify(
      ir.store("b c", [0], {
        kind: "binary",
        op: "add",
        type: "u8",
        a: one,
        b: y,
      }),
    ),
    /ill-typed/,
  );
});
