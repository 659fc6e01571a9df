/** Convolutional networks, each written twice: as a task graph, and directly in Halide. */
import { Random } from "../../lib/core/random.ts";
import { elementCount, type Tensor, tensor } from "../../lib/core/tensor.ts";
import {
  define,
  input,
  type Pipeline,
  pipeline,
  rdom,
  withBorder,
} from "../../lib/halide/mod.ts";
import { GraphBuilder, type TaskGraph } from "../../lib/taskir/mod.ts";

/** A padded convolution with bias and ReLU, and perhaps 2×2 max pooling. */
interface Layer {
  readonly outputs: number;
  readonly window: number;
  readonly pool?: boolean;
}

export interface Network {
  readonly channels: number;
  readonly side: number;
  readonly layers: readonly Layer[];
}

const same = (outputs: number, window: number): Layer => ({ outputs, window });
const pooled = (outputs: number, window: number): Layer => ({
  outputs,
  window,
  pool: true,
});

export const NETWORKS: Readonly<Record<string, Network>> = {
  "one layer": { channels: 64, side: 64, layers: [same(64, 3)] },
  "VGG block": {
    channels: 3,
    side: 128,
    layers: [same(32, 3), pooled(32, 3), pooled(64, 3)],
  },
  "bottleneck": {
    channels: 128,
    side: 48,
    layers: [same(32, 1), same(32, 3), same(128, 1)],
  },
  "12 layers": { channels: 16, side: 64, layers: Array(12).fill(same(16, 3)) },
};

/** The `image`, and the weights `w0`, `b0`, `w1`, … */
export function randomTensors(
  { channels, side, layers }: Network,
  seed: number,
): Record<string, Tensor> {
  const random = new Random(seed);
  const normal = (shape: number[], scale: number): Tensor =>
    tensor(
      Array.from(
        { length: elementCount(shape) },
        () => scale * random.normal(),
      ),
      { shape },
    );
  const tensors: Record<string, Tensor> = {
    image: normal([channels, side, side], 1),
  };
  layers.forEach(({ outputs, window }, i) => {
    const taps = [layers[i - 1]?.outputs ?? channels, window, window];
    tensors[`w${i}`] = normal(
      [outputs, ...taps],
      Math.sqrt(2 / elementCount(taps)),
    );
    tensors[`b${i}`] = normal([outputs], 0.1);
  });
  return tensors;
}

export function asTaskGraph(
  { layers }: Network,
  tensors: Record<string, Tensor>,
): TaskGraph {
  const g = new GraphBuilder();
  const { shape } = tensors.image;
  let x = g.reshape(g.input("image", { shape }), [1, ...shape]);
  layers.forEach(({ window, pool }, i) => {
    const bias = g.constant(tensors[`b${i}`]);
    x = g.relu(
      g.conv(x, g.constant(tensors[`w${i}`]), { padding: window >> 1, bias }),
    );
    if (pool) x = g.maxPool(x, 2);
  });
  g.output("y", x);
  return g.build();
}

export function asHalide(
  { layers, side }: Network,
  tensors: Record<string, Tensor>,
): Pipeline {
  const read = (name: string) => input(name, "f32", tensors[name].shape);
  let f = define`first(x, y, c) = ${read("image")}(x, y, c)`;
  layers.forEach(({ window, pool }, i) => {
    const half = window >> 1;
    const r = rdom(`r${i}`, [0, window], [0, window], [
      0,
      tensors[`w${i}`].shape[1],
    ]);
    const padded = half === 0
      ? f
      : withBorder(f, 0, { region: [[0, side], [0, side], null] });
    const conv = define`
      ${`conv${i}`}(x, y, o) = ${read(`b${i}`)}(o)
      ${`conv${i}`}(x, y, o) += ${padded}(x + ${r.x} - ${half}, y + ${r.y} - ${half}, ${r.z}) * ${
      read(`w${i}`)
    }(${r.x}, ${r.y}, ${r.z}, o)`;
    f = define`${`relu${i}`}(x, y, c) = max(${conv}(x, y, c), 0)`;
    if (!pool) return;
    const p = rdom(`p${i}`, [0, 2], [0, 2]);
    f =
      define`${`pool${i}`}(x, y, c) = maximum(${f}(2 * x + ${p.x}, 2 * y + ${p.y}, c))`;
    side /= 2;
  });
  return pipeline(f, { shape: [layers.at(-1)!.outputs, side, side] });
}
