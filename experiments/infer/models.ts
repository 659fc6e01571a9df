/** The public models, and the input that their recorded answers are for. */
import { basename, dirname, join } from "node:path";
import { readImage } from "../../lib/core/image.ts";
import { type Tensor, zeros } from "../../lib/core/tensor.ts";
import { imageInput } from "../../lib/infer/mod.ts";

/** The input shape of each file in the data folder's `models`. */
export const SHARED_MODELS: Readonly<Record<string, readonly number[]>> = {
  "mnist.onnx": [1, 1, 28, 28],
  "ppocr_cls.onnx": [1, 3, 48, 192],
  "ppocr_v3_det.onnx": [1, 3, 128, 256],
  "ultraface_rfb_320.onnx": [1, 3, 240, 320],
  "ppocr_cls.pdmodel": [1, 3, 48, 192],
  "ppocr_v3_det.pdmodel": [1, 3, 128, 256],
  "mtcnn_rnet.pdmodel": [1, 3, 24, 24],
};

/** x[i] = (7919 i mod 256) / 255. */
export function patternInput(shape: readonly number[]): Tensor<"f32"> {
  const x = zeros("f32", shape);
  for (let i = 0; i < x.data.length; i++) x.data[i] = i * 7919 % 256 / 255;
  return x;
}

/** The input of a shared model. The text detector finds nothing in the pattern. */
export async function sharedInput(path: string): Promise<Tensor<"f32">> {
  const shape = SHARED_MODELS[basename(path)];
  if (!basename(path).startsWith("ppocr_v3_det")) return patternInput(shape);
  return imageInput(await readImage(join(dirname(path), "page.png")), {
    height: shape[2],
    width: shape[3],
    channels: "bgr",
    mean: 0.5,
    std: 0.5,
  });
}
