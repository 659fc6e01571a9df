"""Times pandas.read_csv on a file, with its default settings."""

import json
import sys
import time

import pandas

request = json.loads(sys.argv[1])
best = float("inf")
for _ in range(request["runs"]):
    start = time.perf_counter()
    rows = len(pandas.read_csv(request["path"]))
    best = min(best, time.perf_counter() - start)
print(json.dumps({"ms": 1000 * best, "rows": rows, "version": pandas.__version__}))
