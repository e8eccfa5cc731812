"""Loads, before the workers are forked, what each of them would otherwise load for itself."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from threadviz.course.builtin import exercises
from threadviz.course.grade import card_of
from threadviz.model.errors import BackendError
from threadviz.model.limits import limits
from threadviz.programs.build import is_script

_FAULTY = """
__global__ void swap(int *out, const int *a) {
    __shared__ int tile[4];
    int t = threadIdx.x, i = blockIdx.x * 4 + t;
    tile[t] = a[i];
    __syncthreads();
    out[i] = tile[t ^ 1];
    tile[t] = 0;
}
void launch(int *out, const int *a, int blocks) { swap<<<blocks, 4>>>(out, a); }"""


def warm_up(files: Sequence[Path]) -> None:
    """Mark an answer of our own, so that the compiler, the checks and the pictures have all run once."""
    import_module("threadviz.course.submissions.files")
    exercise = exercises["two-barriers"]
    answer = exercise.problem.kernel if all(map(is_script, files)) else _FAULTY
    with patch.object(limits, "interpret_seconds", 0), suppress(BackendError):
        card_of(exercise.check(answer, backend="cpu"))
    gc.collect()
    gc.freeze()  # or each worker's collector would go through all of it, and so copy it
