/**
 * Prints the best time of `readNetwork`. It is a process of its own because
 * Deno delays workers that a worker starts.
 *
 *     deno run -A time_read.ts FILE RUNS
 */
import { readNetwork } from "../../lib/snn/formats/read.ts";

const [path, runs] = Deno.args;
let [ms, synapses] = [Infinity, 0];
for (let run = 0; run < Number(runs); run++) {
  const start = performance.now();
  synapses = (await readNetwork(path)).targets.length;
  ms = Math.min(ms, performance.now() - start);
}
console.log(JSON.stringify({ ms, synapses }));
