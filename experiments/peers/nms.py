"""Times torchvision and ONNX Runtime, one thread each, on boxes in raw files."""

import json
import os
import signal
import sys
import time

import numpy as np
import onnxruntime
import torch
import torchvision
from onnx import TensorProto, helper

request = json.loads(sys.argv[1])


def load(folder):
    boxes = np.fromfile(f"{folder}/boxes", np.float32).reshape(-1, 4)
    scores = np.fromfile(f"{folder}/scores", np.float32)
    return boxes, scores, np.fromfile(f"{folder}/classes", np.int32).astype(np.int64)


def torchvision_jobs(boxes, scores, classes, threshold, batched):
    torch.set_num_threads(1)
    b, s, c = map(torch.from_numpy, (boxes, scores, classes))
    if batched:
        return [lambda: torchvision.ops.batched_nms(b, s, c, threshold)]
    return [lambda: torchvision.ops.nms(b, s, threshold)]


def onnx_session(most, threshold):
    node = helper.make_node("NonMaxSuppression", ["b", "s", "n", "t", "z"], ["k"])
    graph = helper.make_graph(
        [node],
        "nms",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, None) for n in "bs"],
        [helper.make_tensor_value_info("k", TensorProto.INT64, None)],
        [
            helper.make_tensor("n", TensorProto.INT64, [1], [most]),
            helper.make_tensor("t", TensorProto.FLOAT, [1], [threshold]),
            helper.make_tensor("z", TensorProto.FLOAT, [1], [-1.0]),
        ],
    )
    opsets = [helper.make_opsetid("", 11)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def onnxruntime_jobs(boxes, scores, classes, threshold, batched):
    """ONNX has no labels, so classes go in two ways, prepared off the clock."""
    session = onnx_session(len(scores), threshold)

    def select(b, s):
        return session.run(None, {"b": b, "s": s})[0][:, 2]

    if not batched:
        b, s = boxes[None], scores[None, None]
        return [lambda: select(b, s)]
    groups = [np.flatnonzero(classes == c) for c in np.unique(classes)]
    parts = [(g, boxes[g][None], scores[g][None, None]) for g in groups]
    jobs = [lambda: np.concatenate([g[select(b, s)] for g, b, s in parts])]
    if len(scores) <= 10_000:
        matrix = np.full((1, len(groups), len(scores)), -2, np.float32)
        for row, g in enumerate(groups):
            matrix[0, row, g] = scores[g]
        jobs.append(lambda: select(boxes[None], matrix))
    return jobs


def best_time(job):
    """The shortest of repeated calls. A slow call runs once, on the CPU clock."""
    start = time.process_time()
    keep = job()
    first = time.process_time() - start
    if 1000 * first > request["slowMs"]:
        return 1000 * first, np.asarray(keep).tolist()
    best, runs, end = float("inf"), 0, time.perf_counter() + 0.2
    while runs < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        job()
        best = min(best, time.perf_counter() - start)
        runs += 1
    return best * 1000, np.asarray(keep).tolist()


def measure(make_jobs, case, batched):
    """Runs in a child, since only a signal can stop a native call."""
    path = case["folder"] + "/reply"
    child = os.fork()
    if child == 0:
        jobs = make_jobs(*load(case["folder"]), case["iouThreshold"], batched)
        signal.setitimer(signal.ITIMER_PROF, request["limitSeconds"])
        ms, keep = min(best_time(job) for job in jobs)
        with open(path, "w") as file:
            json.dump({"ms": ms, "keep": keep}, file)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == -signal.SIGPROF:
        return None
    if code != 0:
        sys.exit(f"{make_jobs.__name__} exited with {code}")
    with open(path) as file:
        return json.load(file)


PEERS = {"torchvision": torchvision_jobs, "onnxruntime": onnxruntime_jobs}
replies = [{name: {} for name in case["operators"]} for case in request["cases"]]
for spell in range(2):
    for case, reply in zip(request["cases"], replies):
        for operator, by_peer in reply.items():
            for peer, jobs in PEERS.items():
                first = by_peer.get(peer)
                if spell and (first is None or first["ms"] > request["slowMs"]):
                    continue
                result = measure(jobs, case, operator == "batchedNms")
                if first is None or result["ms"] < first["ms"]:
                    by_peer[peer] = result
print(json.dumps(replies))
