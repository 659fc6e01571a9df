"""Prints tests/fixtures/nms/peers.json: what three frameworks answer.

Needs tensorflow, onnx, onnxruntime and paddlepaddle.
"""

import json

import numpy as np
import onnxruntime
import paddle
import tensorflow as tf
from onnx import TensorProto, helper

random = np.random.default_rng(1)
corner = random.integers(0, 14, (2, 60, 2))
boxes = np.concatenate([corner, corner + random.integers(-1, 16, (2, 60, 2))], 2)
boxes = boxes.astype(np.float32)
scores = (random.integers(-4, 32, (2, 3, 60)) / 32).astype(np.float32)


def tensorflow_case(**options):
    keep, final = tf.image.non_max_suppression_with_scores(
        boxes[0],
        scores[0, 0],
        options.get("maxOutput", 60),
        options.get("iouThreshold", 0.5),
        options.get("scoreThreshold", float("-inf")),
        options.get("softNmsSigma", 0.0),
    )
    return dict(options=options, keep=keep.numpy().tolist(), scores=final.numpy().tolist())


def onnx_case(**options):
    inputs = {
        "b": boxes,
        "s": scores,
        "n": np.array([options["maxOutputBoxesPerClass"]]),
        "t": np.array([options["iouThreshold"]], np.float32),
    }
    if "scoreThreshold" in options:
        inputs["z"] = np.array([options["scoreThreshold"]], np.float32)
    centred = int(options.get("centerPointBox", False))
    node = helper.make_node("NonMaxSuppression", list(inputs), ["k"], center_point_box=centred)
    types = {name: helper.np_dtype_to_tensor_dtype(v.dtype) for name, v in inputs.items()}
    graph = helper.make_graph(
        [node],
        "nms",
        [helper.make_tensor_value_info(name, t, None) for name, t in types.items()],
        [helper.make_tensor_value_info("k", TensorProto.INT64, None)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return dict(options=options, selected=session.run(None, inputs)[0].ravel().tolist())


def paddle_case(*values):
    names = "scoreThreshold nmsTopK keepTopK nmsThreshold normalized nmsEta backgroundLabel"
    tensors = paddle.to_tensor(boxes), paddle.to_tensor(scores)
    outputs = paddle._C_ops.multiclass_nms3(*tensors, None, *values)
    out, index, counts = (output.numpy().ravel().tolist() for output in outputs)
    return dict(options=dict(zip(names.split(), values)), out=out, index=index, nmsRoisNum=counts)


answers = {
    "versions": {m.__name__: m.__version__ for m in (tf, onnxruntime, paddle)},
    "boxes": boxes.ravel().tolist(),
    "scores": scores.ravel().tolist(),
    "tensorflow": [
        tensorflow_case(),
        tensorflow_case(iouThreshold=0.3, scoreThreshold=0.25),
        tensorflow_case(iouThreshold=0.0, maxOutput=5),
        tensorflow_case(softNmsSigma=0.5),
        tensorflow_case(softNmsSigma=0.1, iouThreshold=0.2, scoreThreshold=0.125),
    ],
    "onnx": [
        onnx_case(maxOutputBoxesPerClass=60, iouThreshold=0.3),
        onnx_case(maxOutputBoxesPerClass=7, iouThreshold=0.5, scoreThreshold=0.75),
        onnx_case(maxOutputBoxesPerClass=60, iouThreshold=0.4, centerPointBox=True),
        onnx_case(maxOutputBoxesPerClass=0, iouThreshold=0.5),
    ],
    "paddle": [
        paddle_case(0.25, -1, -1, 0.3, True, 1.0, 0),
        paddle_case(0.0, 30, 20, 0.45, False, 1.0, 1),
        paddle_case(0.5, -1, 40, 0.9, False, 0.8, -1),
        paddle_case(2.0, -1, -1, 0.3, True, 1.0, 0),
    ],
}
print(json.dumps(answers, separators=(",", ":")))
