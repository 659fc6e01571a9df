/** The public models, and the input that their recorded answers are for. */
import { type Tensor, zeros } from "../../lib/core/tensor.ts";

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
