/** What a pipeline means, by recursion on its definitions: no bounds, loops or buffers. */
import type { Tensor } from "../../../lib/core/tensor.ts";
import type {
  Algorithm,
  FuncDefinition,
} from "../../../lib/halide/algorithm.ts";
import type { Sizes } from "../../../lib/halide/sizes.ts";
import * as ir from "../../../lib/ir/mod.ts";

type Point = readonly number[];

/** Gives the value of a function or input at any point. */
export function meaningOf(
  algorithm: Algorithm,
  sizes: Sizes,
  inputs: Readonly<Record<string, Tensor | number | undefined>>,
) {
  const scalars = [
    ...[...sizes.constants].map(([name, { value }]) => [name, value] as const),
    ...algorithm.params.map(({ name }) =>
      [name, inputs[name] as number] as const
    ),
  ];
  const expand = ir.rewriter(ir.expandMath);
  const remembered = new Map<string, unknown>();
  const remember = <T>(key: string, compute: () => T) => {
    if (!remembered.has(key)) remembered.set(key, compute());
    return remembered.get(key) as T;
  };

  /** What an update writes, for one value of each pure variable that it uses. */
  const written = (
    f: FuncDefinition,
    stage: number,
    pure: [string, number][],
  ) => {
    const { args, value, where, domain } = f.updates[stage - 1];
    const values = new Map<string, number>();
    const variables = new Map([...scalars, ...pure]);
    const evaluate = (e: ir.Expr) =>
      ir.evaluate(
        expand(e),
        variables,
        ({ name }, at) =>
          name === f.name
            ? values.get(`${at}`) ?? after(f, stage - 1, at)
            : call(name, at),
      );
    const sweep = (d: number) => {
      if (d < 0) {
        if (!where || evaluate(where)) {
          values.set(`${args.map(evaluate)}`, evaluate(value));
        }
        return;
      }
      const [min, extent] = [domain[d].min, domain[d].extent].map(evaluate);
      for (let r = min; r < min + extent; r++) {
        variables.set(domain[d].name, r);
        sweep(d - 1);
      }
    };
    sweep(domain.length - 1);
    return values;
  };

  const after = (f: FuncDefinition, stage: number, point: Point): number => {
    const named = f.vars.map((name, d): [string, number] => [name, point[d]]);
    if (stage === 0) {
      return remember(
        `${f.name} ${point}`,
        () =>
          ir.evaluate(
            expand(f.value),
            new Map([...scalars, ...named]),
            ({ name }, at) => call(name, at),
          ),
      );
    }
    const pure = named.filter(([name], d) => {
      const arg = f.updates[stage - 1].args[d];
      return arg.kind === "var" && arg.name === name;
    });
    const values = remember(
      `${f.name} ${stage} ${pure}`,
      () => written(f, stage, pure),
    );
    return values.get(`${point}`) ?? after(f, stage - 1, point);
  };

  const call = (name: string, point: Point): number => {
    const f = algorithm.funcs.find((f) => f.name === name);
    if (f) return after(f, f.updates.length, point);
    const { shape, data } = inputs[name] as Tensor;
    return Number(
      data[point.toReversed().reduce((flat, at, d) => flat * shape[d] + at, 0)],
    );
  };
  return call;
}
