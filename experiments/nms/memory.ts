/**
 * Run as a program on a folder of raw boxes, prints how many bytes one `nms`
 * call adds to the resident memory of a fresh process.
 */
import { join } from "node:path";
import { nms } from "../../lib/nms/mod.ts";

const [folder, threshold] = Deno.args;
const read = (name: string): Float32Array =>
  new Float32Array(Deno.readFileSync(join(folder, name)).buffer);
const [boxes, scores] = [read("boxes"), read("scores")];
// Compiling the hot loops takes memory too, so that happens first.
for (let i = 0; i < 20; i++) {
  nms(boxes.subarray(0, 8000), scores.subarray(0, 2000), Number(threshold));
}
const before = Deno.memoryUsage().rss;
nms(boxes, scores, Number(threshold));
console.log(String(Deno.memoryUsage().rss - before));
