import { deepStrictEqual, ok, rejects, strictEqual } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import { createMlu, diff1, diff2 } from "../../lib/mlu/mod.ts";
import { splitEvenly } from "../../lib/nms/mlu/problem.ts";
import {
  mluopNms,
  nmsOnMlu,
  type NmsOnMluOptions,
  randomDetections,
} from "../../lib/nms/mod.ts";
import { dataPath, testNeeding } from "../support/needs.ts";
import { plainNms, rowsOf } from "./reference.ts";

const KERNELS = ["specified", "resident"] as const;
const halves = (values: ArrayLike<number>) => Array.from(values, Math.f16round);
/** So little NRAM that a few hundred boxes take several segments. */
const CRAMPED = {
  name: "mlu270",
  nramBytes: 20 * 1024,
  reservedNramBytes: 0,
} as const;

Deno.test("every kernel, memory, type and core count keeps the host's boxes", async () => {
  const layouts: NmsOnMluOptions[] = [
    { cores: 1 },
    { cores: 3 },
    { cores: 7 },
    { device: "mlu220" },
    { device: "mlu290" },
    { device: "mlu370" },
    { memory: "sram", cores: 1 },
    { memory: "sram" },
    { memory: "nram" },
    { device: CRAMPED, cores: 1 },
    { device: CRAMPED, cores: 2, memory: "sram" },
    { device: CRAMPED, memory: "nram" },
  ];
  let seed = 0;
  for (const layout of layouts) {
    for (const kernel of KERNELS) {
      for (const dtype of ["f16", "f32"] as const) {
        const random = new Random(++seed);
        const count = layout.device !== CRAMPED
          ? random.below(400)
          : layout.memory === "nram"
          ? 550
          : 1300;
        const { boxes } = randomDetections(count, { objects: 12, seed });
        // Few distinct scores, of both signs, so that ties cross cores and segments.
        const scores = Array.from(
          { length: count },
          () => random.below(9) / 4 - 1,
        );
        const rule = {
          iouThreshold: random.float(),
          scoreThreshold: random.below(2) ? -0.5 : undefined,
          maxOutput: 10 + random.below(30),
        };
        const result = await nmsOnMlu(boxes, scores, {
          ...rule,
          ...layout,
          kernel,
          dtype,
        });
        const stored = dtype === "f16" ? halves(boxes) : boxes;
        deepStrictEqual(
          [...result.keep],
          plainNms(rowsOf(stored), scores, rule),
          `seed ${seed}`,
        );
        strictEqual(
          result.segments > 1,
          layout.device === CRAMPED,
          `seed ${seed}`,
        );
      }
    }
  }
});

testNeeding(
  ["data"],
  "both kernels give torchvision's recorded answers in float",
  async () => {
    const cases = JSON.parse(
      Deno.readTextFileSync(dataPath("nms", "cases.json")),
    );
    cases.push(
      JSON.parse(Deno.readTextFileSync(dataPath("nms", "mmcv_batched.json"))),
    );
    for (const { name, boxes, scores, classes, iouThreshold, keep } of cases) {
      for (const kernel of KERNELS) {
        const options = {
          device: "mlu220",
          dtype: "f32",
          iouThreshold,
          classes,
          kernel,
        } as const;
        deepStrictEqual(
          [...(await nmsOnMlu(boxes, scores, options)).keep],
          keep,
          name,
        );
      }
    }
  },
);

Deno.test("the specification's traps are avoided in either geometry", async () => {
  const traps: [string, number[][], number[], NmsOnMluOptions, number[]][] = [
    [
      "areas whose sum overflows half",
      [[0, 0, 200, 200], [1, 1, 201, 201]],
      [2, 1],
      {},
      [0],
    ],
    [
      "scores of 0 and less",
      [[0, 0, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]],
      [0, -1, -2],
      {},
      [0, 1],
    ],
    ["empty boxes", [[5, 5, 5, 5], [9, 9, 9, 9], [5, 5, 5, 5]], [3, 2, 1], {}, [
      0,
      1,
      2,
    ]],
    [
      "an inverted box",
      [[90, 0, 0, 90], [0, 0, 9, 9], [50, 50, 55, 55]],
      [3, 2, 1],
      {},
      [0, 1, 2],
    ],
    ["IoU at the threshold", [[0, 0, 10, 10], [0, 0, 10, 5]], [2, 1], {}, [
      0,
      1,
    ]],
    ["the same with ≥", [[0, 0, 10, 10], [0, 0, 10, 5]], [2, 1], {
      suppressEqual: true,
    }, [0]],
    [
      "scores that half merges",
      [[0, 0, 10, 10], [1, 0, 11, 10]],
      [0.9, 0.9001],
      {},
      [0],
    ],
    ["no boxes", [], [], { classes: [] }, []],
    ["no room", [[0, 0, 1, 1]], [1], { maxOutput: 0 }, []],
  ];
  for (const [trap, boxes, scores, options, expected] of traps) {
    for (const kernel of KERNELS) {
      for (const geometry of ["f32", "f16"] as const) {
        const { keep } = await nmsOnMlu(boxes, scores, {
          ...options,
          kernel,
          geometry,
        });
        deepStrictEqual([...keep], expected, `${trap}, ${kernel}, ${geometry}`);
      }
    }
  }
});

Deno.test("half geometry misjudges an IoU that is within its rounding", async () => {
  // 5001/10000 is above one half, but the intersection rounds to 5000.
  const boxes = [[0, 0, 100, 100], [0, 0, 70.6875, 70.75]];
  for (const kernel of KERNELS) {
    const exact = await nmsOnMlu(boxes, [2, 1], { kernel });
    const half = await nmsOnMlu(boxes, [2, 1], { kernel, geometry: "f16" });
    deepStrictEqual([[...exact.keep], [...half.keep]], [[0], [0, 1]]);
  }
});

Deno.test("classes go one to a core in NRAM, or each over several cores", async () => {
  const { boxes, scores, classes } = randomDetections(600, { classes: 20 });
  const expected = plainNms(rowsOf(halves(boxes)), halves(scores), {
    maxOutput: 40,
  }, classes);
  for (const kernel of KERNELS) {
    const inNram = await nmsOnMlu(boxes, scores, {
      classes,
      kernel,
      maxOutput: 40,
    });
    deepStrictEqual([[...inNram.keep], inNram.mode, inNram.run.cores.length], [
      expected,
      1,
      16,
    ]);
    const split = await nmsOnMlu(boxes, scores, {
      classes,
      kernel,
      maxOutput: 40,
      cores: 8,
    });
    deepStrictEqual([[...split.keep], split.mode], [expected, 0]);
  }
});

function upload(
  count: number,
  stride: number,
  rows: number,
  boxType: "f16" | "i32" = "f16",
) {
  const given = randomDetections(count, { kind: "proposals", imageSize: 255 });
  const boxes = rowsOf(
    boxType === "f16" ? halves(given.boxes) : given.boxes.map(Math.round),
  );
  const scores = halves(given.scores);
  const planes = [0, 1, 2, 3].flatMap((k) =>
    Array.from({ length: stride }, (_, i) => boxes[i]?.[k] ?? 0)
  );
  const mlu = createMlu();
  const inputs = [
    mlu.upload("scores", "f16", scores),
    mlu.allocate("scratch", "f16", count),
    mlu.upload("boxes", boxType, planes),
  ] as const;
  return {
    mlu,
    boxes,
    scores,
    planes,
    inputs,
    output: mlu.allocate("output", "f16", 5 * rows),
  };
}

Deno.test("mluopNms() writes the host's rows in batches, then zeros", async () => {
  for (const boxType of ["f16", "i32"] as const) {
    const { mlu, boxes, scores, planes, inputs, output } = upload(
      500,
      510,
      450,
      boxType,
    );
    const { keep, count } = await mluopNms(
      ...inputs,
      500,
      450,
      0.6,
      0.05,
      output,
      { cores: 5 },
    );
    const expected = plainNms(boxes, scores, {
      iouThreshold: 0.6,
      scoreThreshold: 0.05,
    });
    deepStrictEqual([[...keep], count], [expected, expected.length]);
    ok(count > 256 && count < 450);
    const rows = new Float32Array(5 * 450);
    rows.set(expected.flatMap((i) => [scores[i], ...boxes[i]]));
    deepStrictEqual([
      diff1(mlu.download(output), rows),
      diff2(mlu.download(output), rows),
    ], [0, 0]);
    deepStrictEqual([[...mlu.download(inputs[0])], [
      ...mlu.download(inputs[2]),
    ]], [scores, planes]);
  }
});

Deno.test("MODE 1 needs NRAM input that is aligned and fits, and copies only winners", async () => {
  const run = (count: number, stride: number, memory: "nram" | "sram") => {
    const { inputs, output } = upload(count, stride, 3);
    return mluopNms(...inputs, count, 3, 0.5, 0, output, { memory });
  };
  const [fast, unaligned] = [
    await run(500, 512, "nram"),
    await run(500, 500, "nram"),
  ];
  deepStrictEqual([fast.mode, fast.run.onChipBytes, unaligned.mode], [
    1,
    3 * 8,
    0,
  ]);
  deepStrictEqual(fast.keep, unaligned.keep);
  ok(fast.run.cycles < unaligned.run.cycles);
  strictEqual((await run(500, 512, "sram")).mode, 0);
  strictEqual((await run(12_800, 12_800, "nram")).mode, 0);
  await rejects(
    run(40_000, 40_000, "nram"),
    /core 0: NRAM buffer "input_box" .* overflows/,
  );
});

Deno.test("shares are consecutive and differ by at most one box", () => {
  for (const [boxes, cores] of [[0, 4], [3, 16], [1000, 7], [64, 64]]) {
    let next = 0;
    for (let rank = 0; rank < 64; rank++) {
      const { first, count } = splitEvenly(boxes, cores, rank);
      strictEqual(first, next);
      ok(rank < cores ? Math.abs(count - boxes / cores) < 1 : count === 0);
      next += count;
    }
    strictEqual(next, boxes);
  }
});

Deno.test("values and buffers that the MLU cannot take are refused", async () => {
  const box = [0, 0, 1, 1];
  await rejects(
    nmsOnMlu([box, [0, 0, 7e4, 1]], [1, 2]),
    /Box 1: a coordinate is 70000, which half/,
  );
  await rejects(
    nmsOnMlu([box, box], [1, -1e5]),
    /Box 1: the score is -100000, which half/,
  );
  await rejects(
    nmsOnMlu([box], [Infinity], { dtype: "f32" }),
    /Box 0: .* finite scores/,
  );
  await rejects(
    nmsOnMlu([box, [0, 0, 300, 300]], [1, 2], { geometry: "f16" }),
    /Box 1 widens the scene/,
  );
  await rejects(
    nmsOnMlu([box], [1], { cores: 17 }),
    /cores is 17.* from 1 to 16/,
  );
  await rejects(
    nmsOnMlu([box], [1], { memory: "nram", cores: 2 }),
    /NRAM input, cores is 2/,
  );
  await rejects(nmsOnMlu([box], [1], { signal: AbortSignal.abort() }), {
    name: "AbortError",
  });

  const { mlu, inputs: [scores, scratch, boxes], output } = upload(10, 10, 2);
  await rejects(
    mluopNms(scores, scores, boxes, 10, 2, 0.5, 0, output),
    /does not work in place/,
  );
  await rejects(
    mluopNms(scores, scratch, boxes, 11, 2, 0.5, 0, output),
    /needs 11 for 11 boxes/,
  );
  await rejects(
    mluopNms(scores, scratch, boxes, 10, 3, 0.5, 0, output),
    /needs 15 for 3 rows/,
  );
  await rejects(
    mluopNms(scores, scratch, boxes, 10, 2, -1, 0, output),
    /iouThreshold is -1/,
  );
  const floats = mlu.allocate("floats", "f32", 10);
  await rejects(
    mluopNms(scores, scratch, boxes, 10, 2, 0.5, 0, floats),
    /output is f32, expected f16/,
  );
  const broken = mlu.upload("broken", "f16", [1, 1, NaN]);
  await rejects(
    mluopNms(broken, scratch, boxes, 3, 2, 0.5, 0, output),
    /Box 2: the score is NaN/,
  );
});
