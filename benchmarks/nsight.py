"""Sectors and wavefronts as threadviz counts them, and as Nsight Compute does, on a machine with nvcc and ncu."""

import csv
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

METRICS = {
    ("read", "sectors"): "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    ("write", "sectors"): "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    ("read", "wavefronts"): "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    ("write", "wavefronts"): "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_st.sum",
}
ALLOWED = 0.05


def is_installed():
    if not (found := shutil.which("nvcc") and shutil.which("ncu")):
        print("nvcc and ncu are not both installed")
    return found


@contextmanager
def built(source):
    """The path of the program that nvcc makes of a source."""
    with TemporaryDirectory() as folder:
        Path(folder, "a.cu").write_text(source, encoding="utf-8")
        subprocess.run(["nvcc", "-w", "-arch=native", "a.cu", "-o", "a"], cwd=folder, check=True)
        yield str(Path(folder, "a"))


def measured(*command):
    """Nsight Compute's counts for each launch of a program."""
    ncu = ["ncu", "--csv", "--clock-control", "none", "--replay-mode", "application"]
    ncu += ["--metrics", ",".join(METRICS.values())]
    output = subprocess.run([*ncu, *command], capture_output=True, text=True, check=True).stdout
    launches = {}
    for row in csv.DictReader(line for line in output.splitlines() if line.startswith('"')):
        launches.setdefault(row["ID"], {})[row["Metric Name"]] = int(row["Metric Value"].replace(",", ""))
    return [{key: values[metric] for key, metric in METRICS.items()} for values in launches.values()]


def counted(trace):
    counts = Counter()
    for stat in trace.warp_stats():
        counts[stat.op, "sectors"] += stat.sectors or 0
        counts[stat.op, "wavefronts"] += stat.wavefronts or 0
    return counts


def print_table(traces, theirs):
    """A row for each trace, by its name, in which a count that differs is followed by Nsight Compute's."""
    print("| Kernel | Sectors loaded | Sectors stored | Wavefronts of loads | Wavefronts of stores |")
    print("|---|---|---|---|---|")
    close = 0
    for (name, trace), ncu in zip(traces.items(), theirs, strict=True):
        ours = counted(trace)
        cells = (f"{ours[key]:,}" if ours[key] == ncu[key] else f"{ours[key]:,} / {ncu[key]:,}" for key in METRICS)
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)
        close += all(abs(ours[key] - ncu[key]) <= ALLOWED * ncu[key] for key in METRICS)
    print(f"All four counts are within {ALLOWED:.0%} for {close} of {len(traces)} kernels.")
