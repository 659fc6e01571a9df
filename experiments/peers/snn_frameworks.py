"""Runs a small convolutional network in snnTorch or Sinabs and exports it as NIR.

Saves model.nir, input.npy, and each layer's spikes as NODE.npy, a row a step.
"""

import json
import os
import sys

import nir
import numpy as np
import torch
from torch import nn

request = json.loads(sys.argv[1])
side, steps = request["side"], request["steps"]
torch.manual_seed(request["seed"])
torch.set_num_threads(1)


def layers(neurons, pooling):
    """Two convolutions and a readout. `neurons(shape)` makes a spiking layer."""
    quarter = side // 4
    modules = [
        nn.Conv2d(2, 4, 3, padding=1),
        neurons((4, side, side)),
        pooling,
        nn.Conv2d(4, 6, 3, stride=2, padding=1),
        neurons((6, quarter, quarter)),
        nn.Flatten(),
        nn.Linear(6 * quarter * quarter, 10),
        neurons((10,)),
    ]
    # PyTorch's initial weights are too small to carry spikes to the last layer.
    for module in modules:
        if isinstance(module, (nn.Conv2d, nn.Linear)):
            module.weight.data *= 4
    return modules


def run_snntorch(frames):
    import snntorch
    from snntorch.export_nir import export_to_nir

    def neurons(shape):
        return snntorch.Leaky(
            beta=0.7 + 0.25 * torch.rand(shape),
            threshold=torch.ones(shape),
            init_hidden=True,
            **request["neuron"],
        )

    network = nn.Sequential(*layers(neurons, nn.AvgPool2d(2)))
    spikes = {}
    for frame in frames:
        x = frame[None]
        for name, module in network.named_children():
            x = module(x)
            if isinstance(module, snntorch.Leaky):
                spikes.setdefault(name, []).append(x[0])
    network[5].start_dim = 0
    graph = export_to_nir(network, frames[0])
    return snntorch.__version__, graph, {k: torch.stack(v) for k, v in spikes.items()}


def run_sinabs(frames):
    import sinabs
    import sinabs.layers

    def neurons(_shape):
        return sinabs.layers.IAFSqueeze(batch_size=1, min_v_mem=-1.0)

    network = nn.Sequential(*layers(neurons, sinabs.layers.SumPool2d(2)))
    spikes, x = {}, frames
    for name, module in network.named_children():
        x = module(x)
        if isinstance(module, sinabs.layers.IAFSqueeze):
            spikes[name] = x
    return sinabs.__version__, sinabs.to_nir(network, frames[:1]), spikes


frames = (torch.rand(steps, 2, side, side) < 0.2).float()
with torch.no_grad():
    run = {"snntorch": run_snntorch, "sinabs": run_sinabs}[request["framework"]]
    version, graph, spikes = run(frames)

graph.infer_types()
nir.write(os.path.join(request["folder"], "model.nir"), graph)
for name, values in {"input": frames, **spikes}.items():
    rows = values.reshape(steps, -1).numpy().astype(np.uint8)
    np.save(os.path.join(request["folder"], f"{name}.npy"), rows)
print(json.dumps({"version": version, "layers": list(spikes)}))
