/**
 * Starts Jupyter on the notebooks with this Deno as the kernel, or executes
 * them. The kernel is registered in a temporary folder, so nothing is installed.
 *
 *     deno task jupyter [JUPYTER FLAGS]
 *     deno task notebooks [--check] [NAME...]
 */
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { writeFile } from "../lib/core/files.ts";

const NOTEBOOKS = fileURLToPath(new URL("../notebooks", import.meta.url));
const EXECUTOR = fileURLToPath(new URL("./execute.py", import.meta.url));
const PYTHON = Deno.env.get("NEUROLOOM_PYTHON") ?? "python3";

async function hasModule(name: string): Promise<boolean> {
  try {
    const args = ["-c", `import ${name}`];
    return (await new Deno.Command(PYTHON, { args }).output()).success;
  } catch {
    return false;
  }
}

async function runWithKernel(module: string, args: string[]): Promise<number> {
  if (!await hasModule(module)) {
    console.error(
      `${PYTHON} has no ${module}. Run "${PYTHON} -m pip install ${module}", ` +
        "or set NEUROLOOM_PYTHON to a Python that has it.",
    );
    return 2;
  }
  const folder = await Deno.makeTempDir({ prefix: "neuroloom-kernel-" });
  // Ctrl-C reaches Jupyter too; outlive it to remove the folder.
  Deno.addSignalListener("SIGINT", () => {});
  try {
    const kernel = {
      display_name: "Deno",
      language: "typescript",
      argv: [
        Deno.execPath(),
        "jupyter",
        "--kernel",
        "--conn",
        "{connection_file}",
      ],
    };
    const path = join(folder, "kernels", "deno", "kernel.json");
    await writeFile(path, JSON.stringify(kernel));
    const paths = [folder, Deno.env.get("JUPYTER_PATH")].filter(Boolean);
    const env = { JUPYTER_PATH: paths.join(delimiter), NO_COLOR: "1" };
    const command = new Deno.Command(PYTHON, { args, env, cwd: NOTEBOOKS });
    return (await command.spawn().status).code;
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

const [mode, ...args] = Deno.args;
Deno.exit(
  mode === "start"
    ? await runWithKernel("jupyterlab", ["-m", "jupyterlab", ...args])
    : await runWithKernel("nbclient", [EXECUTOR, ...args]),
);
