import { deepStrictEqual, match, ok, throws } from "node:assert";
import { Random } from "../../lib/core/random.ts";
import { tensor } from "../../lib/core/tensor.ts";
import { BIT_INDEX_CAPACITY } from "../../lib/nms/bit_index.ts";
import { batchedNms, nms } from "../../lib/nms/mod.ts";
import { randomDetections } from "../../lib/nms/scenes.ts";
import { dataPath, testNeeding } from "../support/needs.ts";
import { plainNms, rowsOf } from "./reference.ts";

const load = (name: string) =>
  JSON.parse(Deno.readTextFileSync(dataPath("nms", name)));

testNeeding(["data"], "nms() gives torchvision's recorded answers", () => {
  for (
    const { name, boxes, scores, iouThreshold, keep } of load("cases.json")
  ) {
    deepStrictEqual([...nms(boxes, scores, iouThreshold).keep], keep, name);
  }
});

testNeeding(["data"], "batchedNms() gives mmcv's answer on real boxes", () => {
  const { boxes, scores, classes, iouThreshold, keep } = load(
    "mmcv_batched.json",
  );
  const result = batchedNms(boxes, scores, classes, iouThreshold);
  deepStrictEqual([...result.keep], keep);
});

testNeeding(["data"], "nms() matches the plain loop on face detectors", () => {
  for (const model of ["ultraface_rfb_320", "yunet_n_320"]) {
    const { boxes, scores } = load(`${model}.astronaut.prenms.json`);
    const options = { iouThreshold: 0.3 };
    deepStrictEqual(
      [...nms(boxes, scores, options).keep],
      plainNms(boxes, scores, options),
    );
  }
});

/** Families of boxes that each strain the indexes in another way. */
const FAMILIES: Record<string, (random: Random) => number[]> = {
  "small integers, with exact ties": (r) => {
    const [x, y] = [r.below(40), r.below(40)];
    return [x, y, x + r.below(9), y + r.below(9)];
  },
  "sizes over five decades": (r) => {
    const size = 10 ** (5 * r.float() - 2);
    const [x, y] = [size * r.normal(), size * r.normal()];
    return [x, y, x + size * (1 + r.float()), y + size * (1 + r.float())];
  },
  "long thin lines": (r) => {
    const [a, b] = [r.below(30), 60 * r.float()];
    return r.below(2) ? [a, b, a + 900, b + 0.5] : [b, a, b + 0.5, a + 900];
  },
  "some inverted": (r) => Array.from({ length: 4 }, () => 100 * r.float()),
  "far from the origin": (r) => {
    const [x, y] = [1.6e7 + r.below(60), -3e7 + r.below(90)];
    return [x, y, x + r.below(12), y + r.below(16)];
  },
  "areas that underflow": (r) => {
    const [x, y] = [r.below(30), r.below(30)];
    return [x, y, x + 6 * r.float(), y + 6 * r.float()].map((v) => v * 2e-23);
  },
  "areas and sides that overflow": (r) => {
    const [x, y] = [r.below(30), r.below(30)];
    return r.below(8)
      ? [x, y, x + 6 * r.float(), y + 6 * r.float()].map((v) => v * 4e18)
      : [-1e37 * x, y * 1e-9, 3e38, (y + 2) * 1e-9];
  },
};

const THRESHOLDS = [0, 1e-5, 0.01, 0.25, 0.3, 0.5, 0.7, 0.9, 0.999, 1];

for (const [family, makeBox] of Object.entries(FAMILIES)) {
  Deno.test(`the indexes match the plain loop: ${family}`, () => {
    let mostKept = 0;
    for (let seed = 0; seed < 2 * THRESHOLDS.length; seed++) {
      const random = new Random(seed);
      const boxes = Array.from({ length: 500 }, () => makeBox(random));
      const scores = boxes.map(() => (random.below(400) - 100) / 64);
      const options = {
        iouThreshold: THRESHOLDS[seed >> 1],
        suppressEqual: seed % 2 === 1,
      };
      const expected = plainNms(boxes, scores, options);
      const { keep } = nms(boxes, scores, options);
      deepStrictEqual([...keep], expected, `seed ${seed}`);
      mostKept = Math.max(mostKept, keep.length);
    }
    ok(mostKept > 300, "enough boxes are kept to need an index");
  });
}

Deno.test("the hand-over to the grid matches the plain loop", () => {
  for (const [seed, iouThreshold] of [0.15, 0.5, 0.8].entries()) {
    const random = new Random(seed);
    const makers = Object.values(FAMILIES).slice(0, 4);
    const boxes = Array.from({ length: 4800 }, () => {
      const shift = 1000 * random.below(iouThreshold < 0.2 ? 50 : 2);
      return makers[random.below(4)](random).map((corner) => corner + shift);
    });
    const scores = boxes.map(() => random.float());
    const expected = plainNms(boxes, scores, { iouThreshold });
    const solid = expected.filter((i) =>
      boxes[i][2] > boxes[i][0] && boxes[i][3] > boxes[i][1]
    );
    ok(solid.length > BIT_INDEX_CAPACITY + 200, `${solid.length} are kept`);
    deepStrictEqual(
      [...nms(boxes, scores, iouThreshold).keep],
      expected,
      `seed ${seed}`,
    );
  }
});

Deno.test("classes, score thresholds and limits match the plain loop", () => {
  for (let seed = 0; seed < 18; seed++) {
    const random = new Random(seed);
    const { boxes, scores, classes } = randomDetections(random.below(2500), {
      kind: (["objects", "proposals", "tiles"] as const)[seed % 3],
      classes: [1, 3, 80, 5000][seed % 4],
      seed,
    });
    const options = {
      iouThreshold: random.float(),
      scoreThreshold: random.below(2) ? scores[0] : undefined,
      maxOutput: random.below(2) ? random.below(200) : undefined,
    };
    deepStrictEqual(
      [...batchedNms(boxes, scores, classes!, options).keep],
      plainNms(rowsOf(boxes), scores, options, classes),
      `seed ${seed}`,
    );
  }
});

Deno.test("boxes are ranked exactly, however the scores are spread", () => {
  const spreads: ((random: Random) => number)[] = [
    (r) => r.normal(),
    (r) => r.below(3) ? 0.5 + r.below(5000) * 2 ** -24 : 1e30 * r.normal(),
    (r) => [0, -0, 1e-45, -Infinity, Infinity][r.below(5)],
  ];
  for (const count of [0, 1, 2, 3, 64, 65, 1000, 16_384, 16_385]) {
    for (const spread of spreads) {
      const random = new Random(count);
      const scores = Float32Array.from({ length: count }, () => spread(random));
      const ranked = [...scores.keys()].sort((i, j) =>
        scores[j] - scores[i] || i - j
      );
      const points = new Float32Array(4 * count);
      deepStrictEqual([...nms(points, scores).keep], ranked);
      deepStrictEqual(
        [...nms(points, scores, { scoreThreshold: 0 }).keep],
        ranked.filter((box) => scores[box] > 0),
      );
    }
  }
});

Deno.test("200,000 boxes in known pairs keep the better of each", () => {
  const count = 200_000;
  const random = new Random(1);
  const scores = Float32Array.from({ length: count }, () => random.float());
  const boxes = new Float32Array(4 * count);
  for (let i = 0; i < count; i++) {
    const [x, y] = [20 * ((i >> 1) % 300) + i % 2, 20 * Math.floor(i / 600)];
    boxes.set([x, y, x + 10, y + 10], 4 * i);
  }
  const expected = Array.from(
    { length: count / 2 },
    (_, pair) => 2 * pair + +(scores[2 * pair + 1] > scores[2 * pair]),
  ).sort((i, j) => scores[j] - scores[i] || i - j);
  deepStrictEqual([...nms(boxes, scores).keep], expected);
});

Deno.test("rows, flat arrays and tensors agree, and stay unchanged", () => {
  const rows = [[0, 0, 10, 10], [1, 0, 11, 10], [20, 20, 30, 30]];
  const flat = rows.flat();
  const scores = Float32Array.of(9, -Infinity, Infinity, 0).subarray(1);
  for (
    const boxes of [
      rows,
      flat,
      Float32Array.from(flat),
      Int16Array.from(flat),
      Float16Array.from(flat),
      rows.map((row) => Float64Array.from(row)),
      tensor(flat, { shape: [3, 4], dtype: "i64" }),
    ]
  ) {
    const before = structuredClone([boxes, scores]);
    deepStrictEqual([...nms(boxes, scores).keep], [1, 2]);
    deepStrictEqual([boxes, scores], before);
  }
});

Deno.test("any labels keep classes apart", () => {
  const boxes = Array(4).fill([-5, -5, 5, 5]);
  for (
    const classes of [
      [-1, 1e9, -1, 1e9],
      ["__proto__", "constructor", "__proto__", "constructor"],
      BigInt64Array.of(2n ** 60n, 2n ** 60n + 1n, 2n ** 60n, 2n ** 60n + 1n),
    ]
  ) deepStrictEqual([...batchedNms(boxes, [4, 3, 2, 1], classes).keep], [0, 1]);
});

Deno.test("bad input is refused with the box's index", () => {
  const box = [0, 0, 1, 1];
  const refusals: [() => unknown, RegExp][] = [
    [() => nms([box, [0, NaN, 1, 1]], [1, 2]), /Box 1: a coordinate is NaN/],
    [() => nms([box, [0, 0, 1 / 0, 0]], [1, 2]), /Box 1: .* is Infinity/],
    [() => nms([[0, 0, 1e39, 1]], [1]), /Box 0: .*too large for float32/],
    [() => nms([box, box], [1, NaN]), /Box 1: the score is NaN/],
    [() => nms([box, box], [1, null as never]), /Box 1: the score is null/],
    [() => nms([box, box], [1]), /Box 1 has no score/],
    [() => nms([box], [1, 2]), /score for box 1, which does not exist/],
    [() => nms([box, [1, 2, 3]], [1, 2]), /Box 1 is .*expected 4 coordinates/],
    [() => nms([0, 0, 1, 1, 2], [1]), /Box 1 has 1 coordinates/],
    [() => nms(tensor(Array(8).fill(0), { shape: [4, 2] }), [1, 2]), /N, 4/],
    [() => nms([box], [1], 1.5), /iouThreshold is 1.5.* from 0 to 1/],
    [() => nms([box], [1], { scoreThreshold: NaN }), /scoreThreshold is NaN/],
    [() => nms([box], [1], { maxOutput: -1 }), /maxOutput is -1/],
    [() => nms([box], [1], { iou: 1 } as never), /no option "iou"/],
    [() => batchedNms([box, box], [1, 2], [0]), /Box 1 has no class/],
    [() => batchedNms([box, box], [1, 2], [0, NaN]), /Box 1: the class is NaN/],
    [() => batchedNms([box], [1], undefined as never), /classes is undefined/],
  ];
  for (const [call, message] of refusals) throws(call, message);
});

Deno.test("a result draws its boxes in a notebook", async () => {
  const { boxes, scores } = randomDetections(60, { objects: 3 });
  const result = nms(boxes, scores);
  const bundle = await Reflect.get(result, Symbol.for("Jupyter.display"))();
  match(bundle["image/svg+xml"], RegExp(`${result.keep.length} of 60 boxes`));
});
