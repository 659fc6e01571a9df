import { join } from "node:path";
import { ROOT } from "./needs.ts";

/** Starts the command line as a user would. */
export function spawnCli(args: string[], options: Deno.CommandOptions = {}) {
  return new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", join(ROOT, "cli.ts"), ...args],
    stdout: "piped",
    stderr: "piped",
    ...options,
  }).spawn();
}

export async function finished(child: Deno.ChildProcess) {
  const { code, stdout, stderr } = await child.output();
  const decoder = new TextDecoder();
  return {
    code,
    stdout: decoder.decode(stdout),
    stderr: decoder.decode(stderr),
  };
}

export const runCli = (args: string[], options?: Deno.CommandOptions) =>
  finished(spawnCli(args, options));

/** `await using folder = await scratch()`: a folder that removes itself. */
export async function scratch() {
  const path = await Deno.makeTempDir({ prefix: "neuroloom-test-" });
  return {
    path,
    file: (name: string) => join(path, name),
    async write(name: string, contents: string | Uint8Array) {
      const bytes = typeof contents === "string"
        ? new TextEncoder().encode(contents)
        : contents;
      await Deno.writeFile(join(path, name), bytes);
      return join(path, name);
    },
    [Symbol.asyncDispose]: () => Deno.remove(path, { recursive: true }),
  };
}
