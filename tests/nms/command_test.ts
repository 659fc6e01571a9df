import { deepStrictEqual, match, ok, rejects, strictEqual } from "node:assert";
import { readDetections } from "../../lib/nms/mod.ts";
import { runCli, scratch } from "../support/cli.ts";

const CLEAN = {
  boxes: [[0, 0, 10, 10], [1, 0, 11, 10], [1, 0, 11, 10.5], [20, 20, 30, 30]],
  scores: [0.8, 0.9, 0.7, -0.5],
  classes: [1, 1, 2, 1],
};
const JSON_TEXT = JSON.stringify(CLEAN, null, 1);
const LINES = CLEAN.boxes.map((
  box,
  i,
) => [...box, CLEAN.scores[i], CLEAN.classes[i]]);
const table = (separator: string) =>
  LINES.map((cells) => cells.join(separator)).join("\r\n");
const utf16 = (text: string) =>
  new Uint8Array(
    Uint16Array.from(`\ufeff${text}`, (c) => c.charCodeAt(0)).buffer,
  );

Deno.test("box files read alike however they were saved", async () => {
  await using folder = await scratch();
  const expected = await readDetections(
    await folder.write("clean.json", JSON_TEXT),
  );
  deepStrictEqual([[...expected.boxes], expected.classes], [
    CLEAN.boxes.flat(),
    CLEAN.classes,
  ]);
  const files = {
    "marked.json": `\ufeff${JSON_TEXT.replaceAll("\n", "\r\n")}`,
    "wide.json": utf16(JSON_TEXT),
    "renamed.txt": JSON.stringify({
      " Boxes": CLEAN.boxes.flat(),
      SCORES: CLEAN.scores,
      labels: CLEAN.classes,
    }),
    "quoted.json": JSON_TEXT.replace(/-?[\d.]+/g, '"$&"'),
    "plain.csv": `x1,y1,x2,y2,score,class\n${table(",")}`,
    "german.csv": `Run 7\n\nXMIN;YMIN;XMAX;YMAX;Confidence;Label\n${
      table(";").replaceAll(".", ",")
    }\n;;;;;\n`,
    "excel.txt": utf16(
      `left\ttop\tright\tbottom\tconf\tclass_id\r\n${table("\t")}`,
    ),
  };
  for (const [name, contents] of Object.entries(files)) {
    deepStrictEqual(
      await readDetections(await folder.write(name, contents)),
      expected,
      name,
    );
  }
});

Deno.test("a box file that is broken or unclear is refused with its name", async () => {
  await using folder = await scratch();
  const files: [string, string, RegExp][] = [
    [
      "python.json",
      JSON_TEXT.replace("0.9", "NaN"),
      /python.json: Box 1: the score is NaN/,
    ],
    [
      "null.json",
      JSON_TEXT.replace("10.5", "null"),
      /null.json: Box 2: a coordinate is null/,
    ],
    [
      "truth.json",
      JSON_TEXT.replace("0.9", '"true"'),
      /Box 1: the score is "true"/,
    ],
    [
      "short.json",
      JSON.stringify({ ...CLEAN, classes: [1] }),
      /Box 1 has no class/,
    ],
    [
      "both.json",
      JSON.stringify({ ...CLEAN, labels: [] }),
      /"classes" and "labels" could each/,
    ],
    [
      "slip.json",
      JSON.stringify({ ...CLEAN, classes: ["a", "A", "cat", "Cat"] }),
      /Box 3: the class "Cat" looks like "cat"/,
    ],
    ["none.json", '{"boxes": []}', /none.json has no "scores"/],
    [
      "coco.json",
      '[{"bbox": [0, 0, 1, 1], "score": 1}]',
      /coco.json holds a list/,
    ],
    ["cut.json", JSON_TEXT.slice(0, 40), /cut.json is not valid JSON/],
    ["bare.csv", table(","), /bare.csv has no line of column names/],
    [
      "sizes.csv",
      `x,y,w,h,score,class\n${table(",")}`,
      /not by width and height/,
    ],
    [
      "many.csv",
      `x1,y1,x2,y2,score,image_id\n${table(",")}`,
      /line 4: "image_id" changes/,
    ],
  ];
  for (const [name, contents, message] of files) {
    await rejects(readDetections(await folder.write(name, contents)), message);
  }
});

Deno.test("nms prints the kept boxes, on the host and on the MLU", async () => {
  await using folder = await scratch();
  const path = await folder.write(
    "boxes.json",
    JSON.stringify({ ...CLEAN, classes: [1, 1, "=1+1", 1] }),
  );
  const json = async (...flags: string[]) =>
    JSON.parse((await runCli(["nms", path, "--json", ...flags])).stdout);
  deepStrictEqual((await json()).keep, [1, 2, 3]);
  deepStrictEqual(
    (await json("--iou", "0.9", "--score", "-0.5", "--max-output", "9")).keep,
    [1, 0, 2],
  );
  const { keep, cycles } = await json(
    "--device",
    "mlu370",
    "--max-output",
    "2",
  );
  deepStrictEqual(keep, [1, 2]);
  ok(cycles > 0);

  const { stdout } = await runCli([
    "nms",
    path,
    "--device",
    "mlu220",
    "--out",
    folder.file("out"),
  ]);
  match(stdout, /Kept 3 of 4 boxes in \d+ modelled cycles/);
  match(
    await Deno.readTextFile(folder.file("out/kept.csv")),
    /^2,0.7,1,0,11,10.5,'=1\+1$/m,
  );
  match(
    await Deno.readTextFile(folder.file("out/timeline.svg")),
    /Timeline of resident NMS/,
  );
});

Deno.test("nms exits 2 on bad input, and says when half changed the answer", async () => {
  await using folder = await scratch();
  const large = await folder.write(
    "large.json",
    '{"boxes": [[0, 0, 1e6, 1]], "scores": [1]}',
  );
  for (
    const [flags, message] of [
      [["--device", "mlu270"], /large.json: Box 0: .*half cannot hold/],
      [["--iou", "1.5"], /--iou is 1.5/],
      [["--cores", "4"], /--cores is for the MLU/],
    ] as const
  ) {
    const { code, stderr } = await runCli(["nms", large, ...flags]);
    strictEqual(code, 2);
    match(stderr, message);
  }
  const close = await folder.write(
    "close.json",
    '{"boxes": [[0,0,9,9], [0,0,9,9]], "scores": [0.9, 0.9001]}',
  );
  match(
    (await runCli(["nms", close, "--device", "mlu220"])).stderr,
    /Rounding to half changed/,
  );
});
