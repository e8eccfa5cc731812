"""`warp_stats` beside Nsight Compute's counters, on a machine with nvcc and ncu."""

import csv
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import threadviz as tv

SOURCE = Path(__file__).with_name("patterns.cu").read_text(encoding="utf-8")
FLOATS = 4 * 128 * 128
METRICS = {
    "load sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "load requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "store sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "store requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "load wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "store wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
}


def counted(kernel):
    counts = defaultdict(int)
    arrays = tuple(np.zeros((2, FLOATS), np.float32))
    for stat in tv.trace(kernel, (4, 4), (32, 32), arrays, backend="cpu").warp_stats():
        op = "load" if stat.op == "read" else "store"
        counts[f"{op} sectors"] += stat.sectors or 0
        counts[f"{op} requests"] += stat.requests if stat.sectors else 0
        counts[f"{op} wavefronts"] += stat.wavefronts or 0
    return counts


def measured(names):
    launches = "".join(f"{name}<<<dim3(4, 4), dim3(32, 32)>>>(out, in);" for name in names)
    allocations = "".join(f"float *{name}; cudaMalloc(&{name}, {4 * FLOATS});" for name in ("out", "in"))
    with TemporaryDirectory() as folder:
        Path(folder, "a.cu").write_text(f"{SOURCE}\nint main() {{ {allocations} {launches} cudaDeviceSynchronize(); }}")
        subprocess.run(["nvcc", "-w", "-arch=native", "a.cu", "-o", "a"], cwd=folder, check=True)
        command = ["ncu", "--csv", "--clock-control", "none", "--metrics", ",".join(METRICS.values()), "./a"]
        output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    values = {(names[int(row["ID"])], row["Metric Name"]): int(row["Metric Value"].replace(",", "")) for row in rows}
    return {name: {label: values[name, metric] for label, metric in METRICS.items()} for name in names}


def columns(counts):
    per_request = [counts[f"{op} sectors"] / counts[f"{op} requests"] for op in ("load", "store")]
    return [*per_request, counts["load wavefronts"] + counts["store wavefronts"]]


def main():
    if not (shutil.which("nvcc") and shutil.which("ncu")):
        print("nvcc and ncu are not both installed")
        return
    kernels = tv.cuda_c(SOURCE)
    print("| Kernel | Sectors a load | Sectors a store | Shared wavefronts |\n|---|---|---|---|")
    for name, theirs in measured(list(kernels)).items():
        pairs = zip(columns(counted(kernels[name])), columns(theirs), strict=True)
        print(f"| `{name}` |", " | ".join(f"{ours:,.6g} / {ncu:,.6g}" for ours, ncu in pairs), "|")
