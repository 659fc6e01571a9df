"""Auto-schedules a pipeline with Halide, compiles it ahead of time and times it."""

import ctypes
import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import time

import halide as hl
import numpy as np

TYPES = {"u8": np.uint8, "u16": np.uint16, "i32": np.int32, "f32": np.float32}
VERSION = importlib.metadata.version("halide")


class Dimension(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int32) for name in ("min", "extent", "stride", "flags")]


class Buffer(ctypes.Structure):
    """halide_buffer_t"""

    _fields_ = [
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("rank", ctypes.c_int32),
        ("dimensions", ctypes.POINTER(Dimension)),
        ("padding", ctypes.c_void_p),
    ]


def aligned(dtype, shape):
    """Zeros on a 64-byte boundary, like the buffers that our side is timed on."""
    size = int(np.prod(shape)) * np.dtype(TYPES[dtype]).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(TYPES[dtype]).reshape(shape)


def describe(array):
    axes = list(zip(array.shape, array.strides))[::-1]
    dimensions = (Dimension * len(axes))(
        *(Dimension(0, extent, stride // array.itemsize, 0) for extent, stride in axes)
    )
    code = "iuf".index(array.dtype.kind)
    return Buffer(0, None, array.ctypes.data, 0, code, 8 * array.itemsize, 1, len(axes), dimensions)


def build(request):
    """The path of the compiled pipeline, which is kept between runs."""
    source = open(request["source"], encoding="utf-8").read()
    scheduler, threads = request["scheduler"], request["threads"]
    target = hl.get_host_target()
    key = json.dumps([source, scheduler, threads, str(target), VERSION])
    stem = os.path.join(request["cache"], hashlib.sha256(key.encode()).hexdigest()[:32])
    if not os.path.exists(stem + ".so"):
        defined = {}
        exec(source, defined)
        plugin = f"libautoschedule_{scheduler.lower()}.so"
        for folder, _, files in os.walk(os.path.dirname(hl.__file__)):
            if plugin in files:
                hl.load_plugin(os.path.join(folder, plugin))
        pipeline = hl.Pipeline(defined["outputs"])
        settings = hl.AutoschedulerParams(scheduler, {"parallelism": str(threads)})
        pipeline.apply_autoscheduler(target, settings)
        draft = f"{stem}.{os.getpid()}"
        arguments = defined["inputs"] + defined["params"]
        pipeline.compile_to_object(draft + ".o", arguments, "run", target)
        subprocess.run(["cc", "-shared", "-o", draft, draft + ".o", "-lpthread", "-ldl", "-lm"], check=True)
        os.remove(draft + ".o")
        os.replace(draft, stem + ".so")
    return stem + ".so"


def main(request):
    library = ctypes.CDLL(build(request))
    library.halide_set_num_threads(request["threads"])
    inputs = []
    for spec in request["inputs"]:
        array = aligned(spec["dtype"], spec["shape"])
        stored = np.fromfile(spec["path"], array.dtype)
        flat = array.reshape(-1)
        for start in range(0, flat.size, stored.size):  # A short file repeats.
            flat[start : start + stored.size] = stored[: flat.size - start]
        inputs.append(array)
    output = aligned(request["output"]["dtype"], request["output"]["shape"])
    scalars = [np.array(p["value"], TYPES[p["dtype"]]) for p in request["params"]]
    buffers = [describe(array) for array in inputs + [output]]
    addresses = [ctypes.addressof(buffer) for buffer in buffers]
    addresses[-1:-1] = [scalar.ctypes.data for scalar in scalars]
    argv = (ctypes.c_void_p * len(addresses))(*addresses)

    def run():
        start = time.perf_counter()
        if library.run_argv(argv) != 0:
            sys.exit("the pipeline failed")
        return 1000 * (time.perf_counter() - start)

    run()
    times = []
    while len(times) < request["minRuns"] or sum(times) < request["minTotalMs"]:
        times.append(run())
    output.tofile(request["output"]["path"])
    print(json.dumps({"ms": min(times), "version": VERSION}))


main(json.loads(sys.argv[1]))
