"""Runs the CUBA benchmark (Brette et al. 2007) in Brian2's C++ standalone mode.

Saves the wiring, the initial potentials and the spikes as .npy files, and
replies with the time of each run, which leaves out building and wiring.
"""

import json
import os
import sys

import brian2 as b2
import numpy as np

request = json.loads(sys.argv[1])
folder, n, cuba = request["folder"], request["neurons"], request["cuba"]
excitatory = round(n * cuba["excitatoryShare"])

b2.set_device("cpp_standalone", build_on_run=False)
b2.defaultclock.dt = cuba["dt"] * b2.second
b2.seed(request["seed"])

constants = {
    "tau_m": cuba["tauMembrane"] * b2.second,
    "tau_e": cuba["tauExcitatory"] * b2.second,
    "tau_i": cuba["tauInhibitory"] * b2.second,
    **{
        name: cuba[name] * b2.volt
        for name in ("rest", "threshold", "reset", "excitation", "inhibition")
    },
}
cells = b2.NeuronGroup(
    n,
    """
    dv/dt = (rest - v + ge + gi) / tau_m : volt (unless refractory)
    dge/dt = -ge / tau_e : volt
    dgi/dt = -gi / tau_i : volt
    """,
    threshold="v > threshold",
    reset="v = reset",
    refractory=cuba["refractory"] * b2.second,
    method="exact",
    namespace=constants,
)
initial = np.random.default_rng(request["seed"]).uniform(
    cuba["reset"], cuba["threshold"], n
)
cells.v = initial * b2.volt

pathways = {}
for name, effect, senders in (
    ("excitatory", "ge += excitation", f"i < {excitatory}"),
    ("inhibitory", "gi += inhibition", f"i >= {excitatory}"),
):
    pathways[name] = b2.Synapses(cells, cells, on_pre=effect, namespace=constants)
    pathways[name].connect(senders, p=cuba["inDegree"] / n)
monitor = b2.SpikeMonitor(cells)
network = b2.Network(cells, monitor, *pathways.values())
network.run(request["steps"] * b2.defaultclock.dt, namespace={})

b2.prefs.devices.cpp_standalone.extra_make_args_unix = [f"-j{os.cpu_count()}"]
b2.device.build(directory=os.path.join(folder, "build"), run=False, with_output=False)
seconds = []
for _ in range(request["runs"]):
    b2.device.run(with_output=False)
    seconds.append(b2.device._last_run_time)

arrays = {
    "initial": initial,
    "spike_steps": np.rint(monitor.t_[:] / cuba["dt"]).astype(np.uint32),
    "spike_neurons": monitor.i[:].astype(np.uint32),
}
for name, synapses in pathways.items():
    arrays[f"{name}_sources"] = synapses.i[:].astype(np.uint32)
    arrays[f"{name}_targets"] = synapses.j[:].astype(np.uint32)
for name, array in arrays.items():
    np.save(os.path.join(folder, f"{name}.npy"), array)
print(json.dumps({"version": b2.__version__, "seconds": seconds}))
