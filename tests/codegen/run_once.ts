/** Runs a parallel kernel on the back end in the first argument, or the default. */
import { type Backend, compileKernel } from "../../lib/codegen/mod.ts";
import { isScaled, ramp, scaleRows } from "./kernels.ts";

const backend = Deno.args[0] as Backend | undefined;
// It is not disposed: the process must end all the same.
const kernel = await compileKernel(scaleRows(8, 100), { backend, threads: 2 });
const [a, out] = [ramp(800), new Float32Array(800)];
kernel.run([a, out], [2]);
console.log(`${kernel.backend} ${isScaled(out, a, 100, 2)}`);
