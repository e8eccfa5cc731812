"""`threadviz grade` on 100 submissions of a tiled matrix product, on two cores and with an empty compile cache.

They are of twelve kinds. Each has a test that no thread passes, so each is a kernel that nothing has seen.
"""

import csv
import os
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ROOT, goal

SUBMISSIONS, CORES, GOAL_SECONDS = 100, 2, 180

PARAMETERS = "const float *A, const float *B, float *C, int M, int K, int N"
TASK = f"""
import numpy as np
import threadviz as tv

def data(M, K, N):
    random = np.random.default_rng(1)
    return random.random((M, K), "f"), random.random((K, N), "f")

problem = tv.Problem(
    tv.cuda_c("__global__ void matmul({PARAMETERS}) {{}}")["matmul"],
    grid=lambda M, N: (-(-N // 16), -(-M // 16)),
    block=(16, 16),
    args=lambda M, K, N: (*data(M, K, N), np.zeros((M, N), "f"), M, K, N),
    sizes={{"M": 20, "K": 40, "N": 24}},
    expect=lambda M, K, N: {{"C": np.matmul(*data(M, K, N))}},
)
sizes = {{"M": [16, 33], "K": [16, 40], "N": [16, 24]}}
exercise = tv.Exercise(problem, sizes=sizes, unset=["C"], require=["shared"])
"""
START = f"""#define T 16
__global__ void matmul({PARAMETERS}) {{
    if (threadIdx.x == UNREACHED) return;
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;
    float sum = 0;"""
TILED = f"""{START}
    __shared__ float a[T][T], b[T][T];
    for (int p = 0; p < (K + T - 1) / T; p++) {{
        a[ty][tx] = row < M && p * T + tx < K ? A[row * K + p * T + tx] : 0;
        b[ty][tx] = col < N && p * T + ty < K ? B[(p * T + ty) * N + col] : 0;
        __syncthreads();
        for (int k = 0; k < T; k++) sum += a[ty][k] * b[k][tx];
        __syncthreads(); // before the next tile
    }}
    if (row < M && col < N) C[row * N + col] = sum;
}}
"""
UNTILED = f"""{START}
    if (row >= M || col >= N) return;
    for (int k = 0; k < K; k++) sum += A[row * K + k] * B[k * N + col];
    C[row * N + col] = sum;
}}
"""
STATIC = "__shared__ float a[T][T], b[T][T];"
DYNAMIC = "extern __shared__ float s[]; float (*a)[T] = (float (*)[T])s, (*b)[T] = a + T;"


def launcher(grid="(N + T - 1) / T, (M + T - 1) / T", shared="0"):
    return f"void launch({PARAMETERS}) {{ matmul<<<dim3({grid}), dim3(T, T), {shared}>>>(A, B, C, M, K, N); }}\n"


RIGHT = [
    TILED,
    TILED.replace("T 16", "T 32") + launcher(),
    TILED.replace(STATIC, DYNAMIC) + launcher(shared="2 * T * T * sizeof(float)"),
    f"__global__ void naive({PARAMETERS}) {{ C[0] = 0; }}\n{TILED}",
]
WRONG = [
    TILED.replace("__syncthreads(); //", "//"),
    TILED.replace("float sum", "if (row >= M || col >= N) return;\n    float sum"),
    TILED.replace("(K + T - 1) / T", "K / T"),
    TILED.replace("ty) * N + col", "ty) * K + col"),
    UNTILED,
    TILED.replace("sum", "sum[0]").replace("sum[0] = 0", "sum[1]"),
    TILED.replace("col] = sum", "col] += sum"),
    TILED + launcher(grid="N / T, M / T"),
]


def main():
    with TemporaryDirectory() as temporary:
        task, folder, out, cache = (Path(temporary, name) for name in ("task.py", "class", "marks", "cache"))
        task.write_text(TASK)
        folder.mkdir()
        deserved = {}
        for number, text in zip(range(SUBMISSIONS), cycle(RIGHT + WRONG)):
            (folder / f"{number:03}.cu").write_text(text.replace("UNREACHED", str(2000 + number)))
            deserved[f"{number:03}.cu"] = "yes" if text in RIGHT else "no"
        command = [sys.executable, "-m", "threadviz", "grade", task, folder, "--out", out, "--jobs", str(CORES)]
        environment = os.environ | {"THREADVIZ_CACHE_DIR": str(cache)}
        began, before = time.perf_counter(), os.times()
        subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL, check=True)
        seconds, processor = time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])
        with (out / "marks.csv").open(newline="") as file:
            assert {row["submission"]: row["ok"] for row in csv.DictReader(file)} == deserved
    said = f"{SUBMISSIONS} submissions: {seconds:.0f} s, and {processor:.0f} s of processor time"
    print(said, goal(seconds < GOAL_SECONDS, f"{GOAL_SECONDS} s"))
