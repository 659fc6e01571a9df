/** `neuroloom nms FILE`. */
import { join } from "node:path";
import { badValue } from "../core/errors.ts";
import { writeFile } from "../core/files.ts";
import { type Row, toCsv, toTextTable } from "../core/rows.ts";
import type { Figure } from "../charts/mod.ts";
import { MLU_NAMES } from "../mlu/cards.ts";
import { rooflineChart, timelineChart } from "../mlu/mod.ts";
import {
  batchedNms,
  boxesChart,
  type Detections,
  nms,
  nmsOnMlu,
  type NmsOptions,
  readDetections,
} from "../nms/mod.ts";
import type { Command, Flag, Invocation } from "./command.ts";

const ROWS_SHOWN = 20;

const MLU_FLAGS: Record<string, Flag> = {
  dtype: { value: "f16|f32", help: "MLU: the type of scores and boxes (f16)" },
  geometry: {
    value: "f32|f16",
    help: "MLU: the type that IoU is computed in (f32)",
  },
  kernel: { value: "resident|specified", help: "MLU: the kernel (resident)" },
  memory: { value: "gdram|sram|nram", help: "MLU: where the input lies" },
  cores: { value: "N", help: "MLU: the cores that share a class (all)" },
};

/** What a device kept, and what else it has to say. */
interface Outcome {
  readonly keep: Uint32Array;
  readonly fields?: object;
  readonly remark?: string;
  readonly figures?: Record<string, Figure>;
}

function onHost(
  { boxes, scores, classes }: Detections,
  options: NmsOptions,
): Outcome {
  return classes
    ? batchedNms(boxes, scores, classes, options)
    : nms(boxes, scores, options);
}

async function onMlu(
  detections: Detections,
  options: NmsOptions & { device: typeof MLU_NAMES[number] },
  { operands: [path], flags, signal, onProgress, note }: Invocation,
): Promise<Outcome> {
  const { boxes, scores, classes } = detections;
  const { keep, run, mode, segments } = await nmsOnMlu(boxes, scores, {
    ...options,
    classes,
    dtype: flags.choice("dtype", ["f16", "f32"]),
    geometry: flags.choice("geometry", ["f32", "f16"]),
    kernel: flags.choice("kernel", ["resident", "specified"]),
    memory: flags.choice("memory", ["gdram", "sram", "nram"]),
    cores: flags.integer("cores", 1),
    signal,
    onProgress,
  }).catch((error) => {
    if (/^Box \d/.test(error?.message)) {
      error.message = `${path}: ${error.message}`;
    }
    throw error;
  });
  const { device, ...rule } = options;
  const exact = onHost(detections, rule).keep;
  if (exact.length !== keep.length || exact.some((box, i) => box !== keep[i])) {
    note(
      "Rounding to half changed the kept boxes or their order; " +
        "--dtype f32 gives the host's answer.",
    );
  }
  const { cycles, peakNramBytes, ioEfficiency, computeEfficiency } = run;
  const gdramBytes = run.gdramReadBytes + run.gdramWriteBytes;
  const cores = run.cores.length;
  return {
    keep,
    fields: {
      cycles,
      cores,
      mode,
      segments,
      gdramBytes,
      peakNramBytes,
      ioEfficiency,
      computeEfficiency,
    },
    remark:
      ` in ${cycles} modelled cycles, on ${cores} of the ${device}'s ${run.card.cores} cores`,
    figures: { timeline: timelineChart(run), roofline: rooflineChart([run]) },
  };
}

/** The shortest decimal that reads back as the same float32. */
function shortest(value: number): number {
  for (let digits = 6;; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
}

function rowsOf(
  { boxes, scores, classes }: Detections,
  keep: Uint32Array,
): Row[] {
  return Array.from(keep, (index) => {
    const [x1, y1, x2, y2] = Array.from(
      boxes.subarray(4 * index, 4 * index + 4),
      shortest,
    );
    const score = shortest(scores[index]);
    return {
      index,
      score,
      x1,
      y1,
      x2,
      y2,
      ...classes && { class: classes[index] },
    };
  });
}

const command: Command = {
  operands: ["FILE"],
  flags: {
    iou: { value: "T", help: "Suppress at an IoU above this (0.5)" },
    score: { value: "T", help: "Keep only scores above this (all)" },
    "max-output": { value: "N", help: "Keep at most this many boxes (all)" },
    "suppress-equal": { help: "Suppress at an IoU equal to --iou too" },
    device: {
      value: ["host", ...MLU_NAMES].join("|"),
      help: "Where to run (host)",
    },
    ...MLU_FLAGS,
    out: { value: "DIR", help: "Write kept.csv and charts there" },
  },

  async run(call) {
    const { operands: [path], flags, signal, onProgress } = call;
    const options = {
      iouThreshold: flags.number("iou", 0, 1),
      scoreThreshold: flags.number("score", -Infinity, Infinity),
      maxOutput: flags.integer("max-output"),
      suppressEqual: flags.has("suppress-equal"),
    };
    const device = flags.choice("device", ["host", ...MLU_NAMES]) ?? "host";
    const stray = Object.keys(MLU_FLAGS).find((flag) => flags.has(flag));
    if (device === "host" && stray) {
      throw badValue(
        `--${stray} is for the MLU; add --device mlu270 or another`,
      );
    }
    const detections = await readDetections(path, { signal, onProgress });
    const { keep, fields, remark = "", figures } = device === "host"
      ? onHost(detections, options)
      : await onMlu(detections, { ...options, device }, call);

    const folder = flags.text("out");
    if (folder !== undefined) {
      await writeFile(
        join(folder, "kept.csv"),
        toCsv(rowsOf(detections, keep)),
      );
      const all = { boxes: boxesChart(detections.boxes, { keep }), ...figures };
      for (const [name, figure] of Object.entries(all)) {
        await writeFile(join(folder, `${name}.svg`), await figure.toSvg());
      }
    }
    const boxes = detections.scores.length;
    const more = keep.length - ROWS_SHOWN;
    const lines = [
      `Kept ${keep.length} of ${boxes} boxes${remark}`,
      toTextTable(rowsOf(detections, keep.subarray(0, ROWS_SHOWN))),
      more > 0 && `… and ${more} more; --json or --out gives them all`,
    ];
    return {
      json: { keep, boxes, device, ...fields },
      text: lines.filter(Boolean).join("\n"),
    };
  },
};

export default command;
