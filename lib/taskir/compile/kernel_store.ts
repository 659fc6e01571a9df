/** Keeps scheduled kernels on disk, so that a second load skips the scheduler. */
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheFolder, contentHash, trimCache } from "../../codegen/c/cache.ts";
import { writeFile } from "../../core/files.ts";
import type { Kernel } from "../../ir/mod.ts";
import { fromFlatJson, toFlatJson } from "./flat_json.ts";

function newestChange(folder: string): number {
  let newest = 0;
  for (const { name, isDirectory } of Deno.readDirSync(folder)) {
    const path = join(folder, name);
    newest = Math.max(
      newest,
      isDirectory ? newestChange(path) : Number(Deno.statSync(path).mtime),
    );
  }
  return newest;
}

/**
 * Tells one scheduler from another. A published module's address holds its
 * version, but a checkout can be edited at any time.
 */
function findStamp(): string | undefined {
  const { url } = import.meta;
  if (!url.startsWith("file:")) return url;
  const library = fileURLToPath(new URL("../..", url));
  if (
    Deno.permissions.querySync({ name: "read", path: library }).state !==
      "granted"
  ) return;
  return url +
    ["halide", "ir"].map((name) => newestChange(join(library, name)));
}

let stamp: string | undefined;

/** The kernel stored under `key`, or else the one from `make`, which is then stored. */
export async function storedKernel(
  key: string,
  make: () => Promise<Kernel>,
): Promise<Kernel> {
  const folder = cacheFolder();
  if (folder === undefined || (stamp ??= findStamp()) === undefined) {
    return await make();
  }
  const hash = await contentHash(stamp + key);
  const path = join(folder, `${hash}.kernel`);
  try {
    const [checksum, text] = Deno.readTextFileSync(path).split("\n");
    if (checksum === await contentHash(text)) {
      return fromFlatJson(text) as Kernel;
    }
  } catch {
    // The file is absent or unreadable.
  }
  const text = toFlatJson(await make());
  // A full disk costs the cache, not the compilation.
  await writeFile(path, `${await contentHash(text)}\n${text}`).then(() =>
    trimCache(hash)
  ).catch(() => {});
  // Read back, so that both loads hand the same data to the C library's cache.
  return fromFlatJson(text) as Kernel;
}
