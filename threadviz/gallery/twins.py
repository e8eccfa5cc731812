"""Each gallery entry in CUDA C: the `.cu` file beside its module, with the same kernels.

A C pointer does not know its length, so a twin may have more parameters at the end. They are named after sizes.
"""

import inspect
import re
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from threadviz.api.problem import Problem
from threadviz.frontends.cuda_c import cuda_c

if TYPE_CHECKING:
    from threadviz.frontends.cuda_c.kernel import CKernel

_RENAMED = {"double": "twice"}  # a keyword in C


@cache
def _kernel(entry: str, name: str) -> "CKernel":
    """One kernel of a C file, without the file's others, so that a faulty one is not listed beside its fix."""
    text = files("threadviz.gallery").joinpath(f"{entry}.cu").read_text(encoding="utf-8")
    return cuda_c(re.sub(rf"(?ms)^__global__ void (?!{name}\().*?^}}\n+", "", text).rstrip() + "\n")[name]


def has_c_twin(problem: Problem) -> bool:
    """Whether this is a Python entry of the gallery, or a variant of one. It reads no C, so it is quick."""
    function = getattr(problem.kernel, "py_func", None)
    return function is not None and function.__module__.startswith("threadviz.gallery.")


def c_twin(problem: Problem) -> Problem:
    """The same launch and story with the C kernel, and so for each of its variants."""
    function = problem.kernel.py_func
    kernel = _kernel(function.__module__.rpartition(".")[2], _RENAMED.get(function.__name__, function.__name__))
    lengths = kernel.parameters[len(inspect.signature(function).parameters) :]
    named = inspect.signature(problem.args).parameters

    def args(**sizes: int) -> tuple[Any, ...]:
        return (*problem.args(**{name: sizes[name] for name in named}), *(sizes[name] for name in lengths))

    variants = {name: c_twin(variant) for name, variant in (problem.variants or {}).items()}
    return replace(problem, kernel=kernel, args=args, variants=variants)
