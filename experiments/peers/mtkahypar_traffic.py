"""Partitions a hypergraph with Mt-KaHyPar, minimising connectivity."""
import json
import sys
import time

import mtkahypar

request = json.loads(sys.argv[1])
with open(request["file"]) as file:
    nets = json.load(file)
size, clusters = request["size"], request["clusters"]

library = mtkahypar.initialize(1, False)
mtkahypar.set_seed(request["seed"])
context = library.context_from_preset(mtkahypar.PresetType.QUALITY)
context.set_partitioning_parameters(clusters, 0.03, mtkahypar.Objective.KM1)
context.set_individual_target_block_weights([request["capacity"]] * clusters)
context.logging = False
hypergraph = library.create_hypergraph(context, size, len(nets), nets)

start = time.process_time()
result = hypergraph.partition(context)
seconds = time.process_time() - start
print(json.dumps({
    "seconds": seconds,
    "km1": result.km1(),
    "clusterOf": [result.block_id(v) for v in range(size)],
}))
