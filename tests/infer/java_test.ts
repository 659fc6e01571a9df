import { match, ok } from "node:assert";
import { join } from "node:path";
import { finished } from "../support/cli.ts";
import { ROOT, testNeeding } from "../support/needs.ts";

testNeeding(["cc", "program:mvn"], "the JUnit tests pass", async () => {
  const maven = new Deno.Command("mvn", {
    args: [
      "-B",
      "-ntp",
      "-f",
      join(ROOT, "java/pom.xml"),
      `-Ddeno=${Deno.execPath()}`,
      "test",
    ],
    env: {
      MAVEN_OPTS: `${Deno.env.get("MAVEN_OPTS") ?? ""} -XX:TieredStopAtLevel=1`,
    },
    stdout: "piped",
    stderr: "piped",
  });
  const { code, stdout, stderr } = await finished(maven.spawn());
  ok(
    code === 0 && !stdout.includes("WARNING in native method"),
    stdout + stderr,
  );
  match(stdout, /Tests run: \d\d, Failures: 0, Errors: 0/);
});
