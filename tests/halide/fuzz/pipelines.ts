/** Seeded random pipelines: stencils, resampling, look-ups, sums, scans and histograms. */
import type { Random } from "../../../lib/core/random.ts";
import { elementCount } from "../../../lib/core/tensor.ts";
import { toNode, wrap } from "../../../lib/halide/language/expr.ts";
import {
  type Callable,
  cast,
  type Expr,
  type Func,
  func,
  input,
  param,
  pipeline,
  rdom,
  vars,
  withBorder,
} from "../../../lib/halide/mod.ts";
import type { ScalarType } from "../../../lib/ir/mod.ts";
import {
  between,
  pick,
  randomArray,
  randomExpr,
  randomValue,
} from "../../support/random_ir.ts";

const SIDES = [1, 2, 3, 5, 8, 13, 16, 17, 31, 32, 37, 64, 71];
const TYPE_SETS: (readonly ScalarType[])[] = [
  ["f32"],
  ["i32"],
  ["u16", "u8"],
  ["f32", "i32", "u8"],
  ["u8", "u16", "i32", "f32", "f64"],
];
const BORDERS = [
  "repeatEdge",
  "repeatEdge",
  "repeatImage",
  "mirrorImage",
  "mirrorInterior",
  3,
] as const;

const [x, y, c] = vars("x", "y", "c");

class Generator {
  readonly sources: Callable[] = [];

  constructor(
    readonly random: Random,
    readonly types: readonly ScalarType[],
    readonly gain: Expr,
  ) {}

  /** Mostly a recent function, so that chains are long. */
  source() {
    const { random, sources } = this;
    return random.below(3) ? sources.at(-1)! : pick(random, sources);
  }

  coordinate(v: Expr): Expr {
    const { random } = this;
    const offset = between(random, -2, 2);
    switch (random.below(16)) {
      case 0:
        return v.mul(2).add(offset);
      case 1:
        return v.add(offset).div(between(random, 2, 3));
      case 2:
        return v.add(offset).clamp(0, between(random, 0, 20));
      case 3:
        return cast("i32", 9).sub(v);
      case 4:
        return this.call([x, y].map(() => v)).cast("i32").clamp(-1, 6);
      default:
        return random.below(2) ? v.add(offset) : v;
    }
  }

  call([u, v, w]: readonly Expr[], f = this.source()) {
    return f(...[u, v, w ?? this.random.below(3)].slice(0, f.rank));
  }

  value(type: ScalarType, point: readonly Expr[]) {
    const { random } = this;
    const leaf = () => {
      if (random.below(10) === 0) return pick(random, [this.gain, ...point]);
      const [u, v, w] = point;
      const at = random.below(12) ? [u, v] : [v, u];
      return this.call([...at.map((e) => this.coordinate(e)), w]);
    };
    const depth = between(random, 0, 2);
    const mixed = randomExpr(
      random,
      type,
      depth,
      this.types,
      () => toNode(leaf()),
    );
    // One plain call keeps the chain of functions from breaking.
    return wrap(mixed).add(this.call(point, this.sources.at(-1)).cast(type));
  }

  /** Small whole numbers, whose float sums are the same in any order. */
  term(type: ScalarType, point: readonly Expr[]) {
    return this.value("i32", point).mod(16).cast(type);
  }

  func(name: string): Func {
    const { random } = this;
    const type = pick(random, this.types);
    const point = random.below(4) ? [x, y] : [x, y, c];
    const rest = point.slice(2);
    const r = rdom("r", [between(random, -2, 1), between(random, 1, 7)], [
      0,
      between(random, 1, 3),
    ]);
    const start = (value: Expr) => func(name, point, value);
    switch (random.below(12)) {
      case 0:
      case 1: {
        const f = start(this.term(type, point));
        const term = this.term(type, [x.add(r.x), y.add(r.y), ...rest]);
        const where = random.below(4) ? undefined : r.x.ne(r.y);
        const old = f(...point);
        return f.update(
          point,
          random.below(3) ? old.add(term) : old.max(term),
          { where },
        );
      }
      case 2: {
        const f = start(cast(type, 0));
        const product = this.term(type, [r.x, y]).mul(
          this.term(type, [x, r.x]),
        );
        return f.update(point, f(...point).add(product));
      }
      case 3: {
        const f = start(this.value(type, point));
        const along = rdom("s", [1, between(random, 1, 20)]);
        const axis = random.below(2);
        const at = (e: Expr) => (point as Expr[]).with(axis, e);
        return f.update(at(along), f(...at(along.sub(1))).sub(f(...at(along))));
      }
      case 4: {
        const f = start(cast(type, 0));
        const at = [this.term("i32", [r.x, y.add(r.y)]), y, ...rest];
        return f.update(at, f(...at).add(1));
      }
      case 5: {
        const f = start(this.value(type, point));
        return f.update(point, f(...point).mul(3).add(this.value(type, point)));
      }
      default:
        return start(this.value(type, point));
    }
  }
}

export function randomPipeline(random: Random) {
  const types = pick(random, TYPE_SETS);
  const gain = param("gain", pick(random, types), { range: [0, 9] });
  const generator = new Generator(random, types, gain);
  const side = () => pick(random, SIDES);
  const image = input("image", pick(random, types), 2);
  generator.sources.push(withBorder(image, pick(random, BORDERS)));
  const funcs = Array.from({ length: between(random, 1, 5) }, (_, i) => {
    const f = generator.func(`f${i}`);
    generator.sources.push(f);
    return f;
  });

  // An input of exactly the output's size shows any read outside the region.
  const size = [pick(random, SIDES.slice(0, 8)), side()];
  const exact = input("exact", pick(random, types), 2);
  const last = generator.value(exact.type, [x, y]);
  const outputs = [func("out", [x, y], last.add(exact(x, y)))];
  if (random.below(5) === 0) {
    outputs.push(
      func("extra", [x, y], generator.call([x, y], pick(random, funcs))),
    );
  }
  const made = pipeline(outputs);

  const tensorOf = (dtype: ScalarType, shape: number[]) => (
    { dtype, shape, data: randomArray(random, dtype, elementCount(shape)) }
  );
  const inputs = {
    image: tensorOf(image.type, [side(), side()]),
    exact: tensorOf(exact.type, size),
    ...made.params.length > 0 &&
      { gain: Math.abs(randomValue(random, "u8")) % 10 },
  };
  const shapes = Object.fromEntries(
    outputs.map(({ name }, i) => [name, i ? [3, side()] : size]),
  );
  return { pipeline: made, inputs, shapes };
}
