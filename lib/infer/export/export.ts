/** Compiling a model ahead of time, to a C library. */
import type { BuildOptions } from "../settings.ts";

/** Options of {@link exportModel}. */
export interface ExportOptions extends BuildOptions {
  /**
   * The shape of each input by name, or several such sets for a library that
   * runs any of them. An input may be left out if the model fixes its shape.
   */
  readonly shapes?:
    | Readonly<Record<string, readonly number[]>>
    | readonly Readonly<Record<string, readonly number[]>>[];
  /** The stem of the file names. Default: that of the model. */
  readonly name?: string;
}

/** The paths of the files that {@link exportModel} wrote. */
export interface ExportedModel {
  /** The shared library, compiled for this machine's processor. */
  readonly library: string;
  /** The file that the library is opened with. */
  readonly weights: string;
  /** The C API, which is the same for every model. */
  readonly header: string;
  /** The library's source, a single file. */
  readonly source: string;
}

/**
 * Compiles a model to a C library that needs only the C standard library. Java
 * loads it with `Config.setCppModel(library, weights)`.
 *
 * @example
 * ```ts ignore
 * import { exportModel } from "@neuroloom/lab/infer";
 *
 * const { library, weights } = await exportModel("ppocr_cls.pdmodel", "out", {
 *   shapes: { x: [1, 3, 48, 192] },
 * });
 * ```
 *
 * @param path The model, or a folder that holds just one.
 * @param folder Where to write.
 * @param options The input shapes, and how to compile.
 * @throws {RangeError} If a node cannot be exported; it names the node.
 */
export async function exportModel(
  path: string,
  folder: string,
  options: ExportOptions = {},
): Promise<ExportedModel> {
  const { writeLibrary } = await import("./library.ts");
  return await writeLibrary(path, folder, options);
}
