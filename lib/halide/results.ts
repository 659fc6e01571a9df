/** How the outputs of a run show in a notebook. */
import type { View } from "../charts/display.ts";
import { imageFigure } from "../charts/image.ts";
import { formatShape, type Tensor } from "../core/tensor.ts";

function isImage({ shape, data }: Tensor): boolean {
  const hasChannels = (axis: number) => [1, 3, 4].includes(shape[axis]);
  return data.length > 0 && (shape.length === 2 ||
    (shape.length === 3 && (hasChannels(0) || hasChannels(2))));
}

export function viewOfOutputs(
  { outputs, backend, milliseconds }: {
    readonly outputs: Readonly<Record<string, Tensor>>;
    readonly backend: string;
    readonly milliseconds: number;
  },
): View {
  const entries = Object.entries(outputs);
  return {
    text: [
      ...entries.map(([name, { dtype, shape }]) =>
        `${name}: ${dtype}${formatShape(shape)}`
      ),
      `${milliseconds.toPrecision(3)} ms on the ${backend} back end (measured)`,
    ].join("\n"),
    figures: entries.filter(([, tensor]) => isImage(tensor))
      .map(([title, tensor]) => imageFigure(tensor, { title })),
  };
}
