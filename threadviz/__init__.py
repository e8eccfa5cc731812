"""See what CUDA threads do. The names in `__all__` are the public API; the modules under them are not."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from threadviz.model.collector import making_lasting_objects
from threadviz.model.halves import bfloat16

with making_lasting_objects():
    from threadviz.api.accesses import Access
    from threadviz.api.array_trace import ArrayTrace
    from threadviz.api.fixes import Fix
    from threadviz.api.problem import Problem
    from threadviz.api.trace import Trace
    from threadviz.api.tracing import trace
    from threadviz.model.errors import (
        BackendError,
        KernelError,
        LaunchError,
        LimitError,
        ThreadvizError,
        UnsupportedError,
    )
    from threadviz.model.finding import Finding
    from threadviz.model.launch import Dim3
    from threadviz.model.limits import Limits, limits
    from threadviz.sweeps import Sweep, sweep

if TYPE_CHECKING:
    from threadviz.api.comparison import Comparison, compare
    from threadviz.course.builtin import exercises
    from threadviz.course.exercise import Exercise
    from threadviz.gallery import examples
    from threadviz.gallery.programs import example_programs
    from threadviz.patching.patch import Patch
    from threadviz.programs.c_module import cuda_c
    from threadviz.programs.emulate.emulation import emulate
    from threadviz.programs.run import Run
    from threadviz.programs.run_file import run
    from threadviz.widgets.opening import explore

__all__ = [
    "Access",
    "ArrayTrace",
    "BackendError",
    "Comparison",
    "Dim3",
    "Exercise",
    "Finding",
    "Fix",
    "KernelError",
    "LaunchError",
    "LimitError",
    "Limits",
    "Patch",
    "Problem",
    "Run",
    "Sweep",
    "ThreadvizError",
    "Trace",
    "UnsupportedError",
    "bfloat16",
    "compare",
    "cuda_c",
    "emulate",
    "example_programs",
    "examples",
    "exercises",
    "explore",
    "limits",
    "run",
    "sweep",
    "trace",
]

# Imported on first use, so that tracing needs only NumPy and Numba.
_LAZY = {
    "Comparison": "api.comparison",
    "Exercise": "course.exercise",
    "Patch": "patching.patch",
    "Run": "programs.run",
    "compare": "api.comparison",
    "cuda_c": "programs.c_module",
    "emulate": "programs.emulate.emulation",
    "example_programs": "gallery.programs",
    "examples": "gallery",
    "exercises": "course.builtin",
    "explore": "widgets.opening",
    "run": "programs.run_file",
}


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext threadviz`, which adds `%%threadviz`, and `%%cuda` and `nvcc` if it must."""
    import_module("threadviz.magic").register(shell)
    import_module("threadviz.nvcc_magics").register(shell)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'threadviz' has no attribute {name!r}")
    with making_lasting_objects():
        value = getattr(import_module(f"threadviz.{_LAZY[name]}"), name)
    globals()[name] = value  # so that later uses leave the collector alone
    return value


def __dir__() -> list[str]:
    return __all__
