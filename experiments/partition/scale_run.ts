/**
 * One run of the scale study, in a process of its own so that the peak memory
 * is its own. Takes a family and a number of neurons, and prints a row.
 */
import process from "node:process";
import {
  plantedNetwork,
  reservoirNetwork,
} from "../../lib/snn/generators/mod.ts";
import { partition } from "../../lib/snn/partition/mod.ts";

const [family, size, seed] = Deno.args;
const neurons = Number(size);
// Both have about 100 synapses a neuron, and are numbered at random.
const network = family === "planted"
  ? plantedNetwork({
    neurons,
    clusterSize: 1000,
    inside: 0.08,
    outside: 20 / neurons,
  })
  : reservoirNetwork({ neurons, fanOut: 107 });
const result = await partition(network, {
  capacity: 1024,
  effort: "fast",
  threads: 1,
  seed: Number(seed),
});
const synapses = network.targets.length;
console.log(JSON.stringify({
  neurons,
  synapses,
  cut: result.cutSynapses,
  seconds: result.seconds,
  bytesPerSynapse: 1024 * process.resourceUsage().maxRSS / synapses,
}));
