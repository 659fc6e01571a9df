/** Groups and tiles a program for the MLU, with NRAM as the fast memory. */
import { extentOf, type Stencil } from "../../codegen/mlu/stencils.ts";
import { type TiledGroup, tileGroup } from "../../codegen/mlu/tiling.ts";
import type { JobOptions } from "../../core/progress.ts";
import { type MluCard, peakOperations, VECTOR_BYTES } from "../../mlu/cards.ts";
import type { Algorithm } from "../algorithm.ts";
import { scheduleProgram } from "../auto/scheduler.ts";
import type { Program } from "../bounds/program.ts";
import { machineFor } from "../machine.ts";
import { finishAsync } from "../steps.ts";

/** What is to be planned. */
export interface Subject {
  readonly algorithm: Algorithm;
  readonly program: Program;
  /** The program's functions, producers first. */
  readonly stencils: readonly Stencil[];
  readonly card: MluCard;
  readonly cores: number;
}

/** The functions that are stored in GDRAM, each with the sides of its tile. */
type Roots = ReadonlyMap<string, readonly number[]>;

const usableNram = (card: MluCard): number =>
  card.nramBytes - card.reservedNramBytes;

/** Every function but border conditions, in one strip for each core. */
function naiveRoots({ algorithm, stencils, cores }: Subject): Roots {
  const { funcs, outputs } = algorithm;
  const isInlined = (name: string): boolean =>
    funcs.some((func) => func.name === name && func.border) &&
    !outputs.some((output) => output.name === name);
  return new Map(
    stencils.filter(({ name }) => !isInlined(name)).map(({ name, region }) => [
      name,
      region.map((range, d) =>
        Math.ceil(
          extentOf(range) / (d === Math.min(1, region.length - 1) ? cores : 1),
        )
      ),
    ]),
  );
}

async function automaticRoots(
  { algorithm, program, stencils, card, cores }: Subject,
  options: JobOptions,
): Promise<Roots> {
  const floatsPerSecond = card.gdramGBps * 1e9 / 4;
  const machine = machineFor(
    { vectorBytes: VECTOR_BYTES, vectorRegisters: 32 },
    cores,
    {
      cacheBytes: Math.max(1, usableNram(card)),
      balance: peakOperations(card, 4) / floatsPerSecond,
      scratchpad: true,
    },
  );
  const { report } = await finishAsync(
    scheduleProgram(algorithm, program, { machine }),
    options,
  );
  return new Map(report.groups.map(({ output, tile }) => {
    const { vars, region } = stencils.find(({ name }) => name === output)!;
    return [
      output,
      vars.map((name, d) =>
        Object.hasOwn(tile, name) ? tile[name] : extentOf(region[d])
      ),
    ];
  }));
}

/** The groups in the order in which they run. */
export async function planGroups(
  subject: Subject,
  schedule: "auto" | "naive",
  options: JobOptions,
): Promise<TiledGroup[]> {
  const { stencils, card } = subject;
  const roots = schedule === "auto"
    ? await automaticRoots(subject, options)
    : naiveRoots(subject);
  const local = new Map(
    stencils.filter(({ name }) => !roots.has(name)).map((
      func,
    ) => [func.name, func]),
  );
  return stencils.filter(({ name }) => roots.has(name)).map((output) =>
    tileGroup(
      { output, local, tile: roots.get(output.name)! },
      usableNram(card),
    )
  );
}
