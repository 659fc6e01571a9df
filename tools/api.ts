/** Lists the public API, a declaration a line. `deno task api` stores the list. */
import { fileURLToPath } from "node:url";
import manifest from "../deno.json" with { type: "json" };
import { COMMANDS } from "../lib/cli/commands.ts";
import { writeFile } from "../lib/core/files.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Where the list is stored. */
export const SNAPSHOT = `${ROOT}tests/fixtures/api.txt`;

async function denoDoc(...args: string[]): Promise<string> {
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["doc", ...args],
    cwd: ROOT,
    env: { NO_COLOR: "1" },
  }).output();
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  return new TextDecoder().decode(stdout);
}

/** `deno doc` indents members and prose alike; its JSON tells which is prose. */
async function declarationsOf(path: string): Promise<string[]> {
  const [text, json] = await Promise.all([
    denoDoc(path),
    denoDoc("--json", path),
  ]);
  const prose = new Set<string>();
  JSON.parse(json, (key, value) => {
    if (key !== "doc") return value;
    for (const line of String(value).split("\n")) prose.add(line.trim());
  });
  return text.split(/^Defined in .*$/m).slice(1).flatMap((block) => {
    const [head, ...body] = block.trim().split("\n");
    if (/^(?:private|import|reference) /.test(head)) return [];
    const owner = /^(?:class|interface) (\w+)/.exec(head)?.[1];
    const members = body.filter((line) =>
      owner && /^ {2}[^ @]/.test(line) && !prose.has(line.trim())
    );
    return [head, ...members.map((line) => `${owner}: ${line.trim()}`)];
  });
}

/** Every export of every subpath, then every command and flag. */
export async function listApi(): Promise<string[]> {
  const lines: string[] = [];
  const { ".": root, "./cli": _cli, ...subpaths } = manifest.exports;
  const snn = new Set(await declarationsOf(subpaths["./snn"]));
  for (const line of await declarationsOf(root)) {
    if (!snn.has(line)) lines.push(`. ${line}`);
    else lines.push(`. and ./snn ${line}`);
    snn.delete(line);
  }
  for (const [subpath, path] of Object.entries(subpaths)) {
    const own = subpath === "./snn" ? snn : await declarationsOf(path);
    for (const line of own) lines.push(`${subpath} ${line}`);
  }
  for (const [name, { load }] of COMMANDS) {
    const { operands, flags } = (await load()).default;
    lines.push(["neuroloom", name, ...operands].join(" "));
    for (const [flag, { value = "" }] of Object.entries(flags)) {
      lines.push(`neuroloom ${name} --${flag} ${value}`.trim());
    }
  }
  return [...new Set(lines)];
}

if (import.meta.main) {
  await writeFile(SNAPSHOT, `${(await listApi()).join("\n")}\n`);
}
