"""Prints the best seconds of a 1024-cubed f16 `matmul` for sm_90, on one thread."""

import sys
import timeit

import numpy as np

import lanespec

SIZE = 1024

rounds = int(sys.argv[1]) if sys.argv[1:] else 5
a, b = np.random.default_rng(0).standard_normal((2, SIZE, SIZE)).astype(np.float16)
times = timeit.repeat(
    lambda: lanespec.matmul(a, b, target="sm_90", threads=1), number=1, repeat=rounds
)
print(f"{min(times):.6f}")
