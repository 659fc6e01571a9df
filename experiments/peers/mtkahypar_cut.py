"""Partitions a METIS graph with Mt-KaHyPar on one thread, minimising the cut."""
import json
import sys
import time

import mtkahypar

request = json.loads(sys.argv[1])
clusters = request["clusters"]

library = mtkahypar.initialize(1, False)
mtkahypar.set_seed(request["seed"])
context = library.context_from_preset(getattr(mtkahypar.PresetType, request["preset"]))
context.set_partitioning_parameters(clusters, 0.03, mtkahypar.Objective.CUT)
context.set_individual_target_block_weights([request["capacity"]] * clusters)
context.logging = False
graph = library.graph_from_file(request["graph"], context)

start = time.process_time()
result = graph.partition(context)
seconds = time.process_time() - start
with open(request["output"], "w") as file:
    file.writelines(f"{result.block_id(v)}\n" for v in range(graph.num_nodes()))
print(json.dumps({"seconds": seconds}))
