"""dask_peer.py N: a chain of N steps on Dask's threaded scheduler. Prints its own seconds."""

import sys
import time

from dask.threaded import get

size = int(sys.argv[1])
start = time.perf_counter()
tasks = {f"n{index + 1}": (str.upper, f"n{index}") for index in range(size)}
result = get({"n0": "hello", **tasks}, f"n{size}", num_workers=8)
print(time.perf_counter() - start)
assert result == "HELLO"
