import { strictEqual } from "node:assert";
import { join, relative } from "node:path";
import { finished } from "../support/cli.ts";
import { ROOT } from "../support/needs.ts";

export const manifest = JSON.parse(
  await Deno.readTextFile(join(ROOT, "deno.json")),
);

/** Runs a program, in the project by default, and expects it to succeed. */
export async function succeed(
  program: string,
  args: string[],
  options: Deno.CommandOptions = {},
) {
  const command = new Deno.Command(program, {
    args,
    cwd: ROOT,
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
    ...options,
    env: { NO_COLOR: "1", ...options.env },
  });
  const output = await finished(command.spawn());
  strictEqual(output.code, 0, output.stderr + output.stdout);
  return output;
}

export const deno = (args: string[], options?: Deno.CommandOptions) =>
  succeed(Deno.execPath(), args, options);

/** The files under a folder of the project, relative to the project. */
export function filesIn(folder: string, ending: string): string[] {
  return [...Deno.readDirSync(join(ROOT, folder))].flatMap((entry) => {
    const path = relative(ROOT, join(ROOT, folder, entry.name));
    if (entry.isDirectory) return filesIn(path, ending);
    return path.endsWith(ending) ? [path] : [];
  }).sort();
}

export const textOf = (path: string) => Deno.readTextFileSync(join(ROOT, path));
