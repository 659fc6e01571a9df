"""Runs a model with ONNX Runtime or Paddle Inference, on one thread.

The request is {"model", "input" (a .npy file), "seconds"}. The reply has the
peer's name, its best time and the values of each output.
"""
import json
import os
import sys
import time

os.environ["OMP_NUM_THREADS"] = "1"
import numpy as np

request = json.loads(sys.argv[1])
model, x = request["model"], np.load(request["input"])

if model.endswith(".onnx"):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: x}
    peer = f"ONNX Runtime {onnxruntime.__version__}"

    def run():
        return session.run(None, feed)

else:
    import paddle

    config = paddle.inference.Config(model, os.path.splitext(model)[0] + ".pdiparams")
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(1)
    predictor = paddle.inference.create_predictor(config)
    handle = predictor.get_input_handle(predictor.get_input_names()[0])
    outputs = [predictor.get_output_handle(name) for name in predictor.get_output_names()]
    peer = f"Paddle {paddle.__version__}"

    def run():
        handle.copy_from_cpu(x)
        predictor.run()
        return [output.copy_to_cpu() for output in outputs]


results = run()
best, end = float("inf"), time.perf_counter() + request["seconds"]
while (start := time.perf_counter()) < end:
    run()
    best = min(best, time.perf_counter() - start)
values = [result.ravel().tolist() for result in results]
print(json.dumps({"peer": peer, "ms": best * 1000, "outputs": values}))
