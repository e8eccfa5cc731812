"""`warp_stats` beside Nsight Compute's counters, for many patterns of access."""

import re
from pathlib import Path

import numpy as np

import threadviz as tv
from benchmarks import nsight

SOURCE = Path(__file__).with_name("patterns.cu").read_text(encoding="utf-8")
BYTES = 32 * 128 * 128
DTYPES = {"uchar": np.uint8, "short": np.int16, "half": np.float16, "float": np.float32, "double": np.float64}


def main():
    if not nsight.is_installed():
        return
    types = dict(re.findall(r"__global__ void (\w+)\((\w+) \*out", SOURCE))
    allocations = "".join(f"void *{name}; cudaMalloc(&{name}, {BYTES});" for name in ("out", "in"))
    launches = "".join(f"{name}<<<dim3(4, 4), dim3(32, 32)>>>(({of} *)out, ({of} *)in);" for name, of in types.items())
    with nsight.built(f"{SOURCE}\nint main() {{ {allocations} {launches} cudaDeviceSynchronize(); }}") as program:
        theirs = nsight.measured(program)

    kernels, traces = tv.cuda_c(SOURCE), {}
    for name, of in types.items():
        arrays = tuple(np.zeros((2, BYTES), np.uint8).view(DTYPES[of.rstrip("234")]))
        traces[name] = tv.trace(kernels[name], (4, 4), (32, 32), arrays, backend="cpu")
    nsight.print_table(traces, theirs)
