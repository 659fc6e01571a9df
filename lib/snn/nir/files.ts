/** Reading and writing NIR files. */
import { readBytes, writeFile } from "../../core/files.ts";
import { JOB_OPTION_NAMES } from "../../core/progress.ts";
import { checkOptionNames } from "../../core/validate.ts";
import { checkModel, type SpikingModel } from "../simulate/model.ts";
import { withModelView } from "../simulate/views.ts";
import type { Tree } from "./hdf5.ts";
import type { ReadNirOptions } from "./settings.ts";

const MAX_FILE_BYTES = 1_000_000_000;

/** The file behind each imported model, whose layers were folded into synapses. */
const originals = new WeakMap<SpikingModel, Tree>();

/**
 * Reads a network in the Neuromorphic Intermediate Representation, as snnTorch,
 * Norse and Sinabs export it. Neuron nodes become populations of the same name,
 * and the layers between them are folded into synapses. NIR stores no time step,
 * integrator or reset style; the model's `assumptions` say what was taken.
 *
 * @example
 * ```ts
 * import { strictEqual } from "node:assert";
 * import { createSpikingModel } from "../simulate/mod.ts";
 *
 * const path = await Deno.makeTempFile({ suffix: ".nir" });
 * await writeNir(createSpikingModel({
 *   populations: [{ name: "lif", kind: "lif", size: 3, TAU_M: 0.02 }],
 * }), path);
 * const model = await readNir(path);
 * strictEqual(model.populations.at(-1)?.size, 3);
 * await Deno.remove(path);
 * ```
 *
 * @throws {SyntaxError} If the file is not sound NIR; the message names the node.
 * @throws {RangeError} If it would pass 16 million neurons or 100 million synapses.
 */
export async function readNir(
  path: string,
  options: ReadNirOptions = {},
): Promise<SpikingModel> {
  checkOptionNames("readNir()", options, [
    "dt",
    "preset",
    "reset",
    "integrator",
    ...JOB_OPTION_NAMES,
  ]);
  options.signal?.throwIfAborted();
  const bytes = await readBytes(path, MAX_FILE_BYTES);
  const { parseNir } = await import("./import.ts");
  const { model, file } = await parseNir(bytes, path, options);
  originals.set(model, file);
  return withModelView(model);
}

/**
 * Writes a model as NIR. One that `readNir` returned keeps its nodes and nesting.
 * The time step, the reset style and the initial potentials go into metadata,
 * which `readNir` follows and other tools pass over.
 *
 * @throws {RangeError} If the model uses what NIR lacks, such as refractory time
 * or an adaptive threshold. Nothing is written then.
 */
export async function writeNir(
  model: SpikingModel,
  path: string,
): Promise<void> {
  checkModel("writeNir()", model);
  const [{ exportModel }, { encodeHdf5 }] = await Promise.all([
    import("./export.ts"),
    import("./hdf5.ts"),
  ]);
  await writeFile(
    path,
    await encodeHdf5(originals.get(model) ?? exportModel(model)),
  );
}
