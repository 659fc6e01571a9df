import { match, ok, strictEqual } from "node:assert";
import { join } from "node:path";
import { COMMANDS } from "../../lib/cli/commands.ts";
import { finished, runCli, scratch } from "../support/cli.ts";
import { ROOT } from "../support/needs.ts";

Deno.test("every command has help", async () => {
  for (const name of COMMANDS.keys()) {
    const { code, stdout } = await runCli([name, "--help"]);
    strictEqual(code, 0);
    match(stdout, new RegExp(`^Usage: neuroloom ${name}[^]*--json`));
  }
});

Deno.test("a bad command line exits 2 without a stack trace", async () => {
  const cases: [string[], RegExp][] = [
    [["constructor"], /Unknown command "constructor"/],
    [["partition"], /FILE is missing/],
    [["partition", "a", "b"], /Unexpected "b"/],
    [["partition", "a", "--capasity", "2"], /no flag --capasity/],
    [["partition", "a", "--capacity", "--json"], /--capacity needs a value/],
    [["partition", "a", "--capacity", "x"], /--capacity is "x"/],
    [["partition", "a", "--capacity", "2"], /Cannot read a: no such file/],
  ];
  for (const [args, message] of cases) {
    const { code, stdout, stderr } = await runCli(args);
    strictEqual(code, 2, stderr);
    match(stderr, message);
    ok(stdout === "" && !/^\s+at /m.test(stderr));
  }
});

Deno.test("under a task, paths resolve from the user's folder", async () => {
  await using folder = await scratch();
  await folder.write("net.csv", "a,b,c\nx,y,S\ny,x,S\ny,z,R\n");
  const task = ["task", "--config", join(ROOT, "deno.json"), "partition"];
  const flags = ["--capacity", "2", "--where", "c=S", "--json"];
  const child = new Deno.Command(Deno.execPath(), {
    args: [...task, "net.csv", ...flags],
    cwd: folder.path,
    env: { INIT_CWD: folder.path },
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const { stdout, stderr } = await finished(child);
  strictEqual(JSON.parse(stdout).quality, 0.5);
  match(stderr, /net.csv: 2 neurons, 2 synapses/);
});
