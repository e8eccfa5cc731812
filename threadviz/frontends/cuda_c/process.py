"""Runs libclang in a child process.

A few lines of macros or templates can take clang any amount of time, memory or stack, and it cannot be interrupted.
A process can be ended, and the notebook lives on.
"""

import pickle
import subprocess
from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from threadviz.frontends.cuda_c import children
from threadviz.frontends.cuda_c.unit import KernelRequest, MainRequest, ParsedProgram, Unit
from threadviz.model.errors import BackendError, LimitError, ThreadvizError

_TIMEOUT = 60.0  # seconds; the child keeps its own, much shorter, count of processor time
_PYTHON_FAILED = 1  # the exit status after an exception that nothing caught
_UNITS_KEPT, _PROGRAMS_KEPT = 64, 8  # a unit is asked for with each value of a macro, and a program's tree is larger

_other_reader: Callable[[KernelRequest], Unit] | None = None


@lru_cache(maxsize=_UNITS_KEPT)
def read(request: KernelRequest) -> Unit:
    """The kernels of a source. The answer is shared, so an error in it must be copied before it is raised."""
    return cast("Unit", (_other_reader or _ask)(request))


def read_kernels_with(reader: Callable[[KernelRequest], Unit]) -> None:
    """From now on, `reader` answers in place of a child. A browser has no libclang, only what was read beforehand."""
    global _other_reader
    _other_reader = reader


@lru_cache(maxsize=_PROGRAMS_KEPT)
def read_main(request: MainRequest) -> ParsedProgram:
    """The host code of a source."""
    return cast("ParsedProgram", _ask(request))


def _ask(request: KernelRequest | MainRequest) -> Any:
    child = children.take()
    try:
        output, complaints = child.communicate(pickle.dumps(request), _TIMEOUT)
    except subprocess.TimeoutExpired:
        raise LimitError(f"Reading this source took over {_TIMEOUT:.0f} seconds, so it was stopped.") from None
    finally:
        children.end(child)
    if child.returncode == _PYTHON_FAILED:
        reason = complaints.decode(errors="replace").strip().rpartition("\n")[2]
        raise BackendError(f"CUDA C is read with the `libclang` package, which failed here: {reason}")
    if child.returncode:
        raise LimitError(
            "This source is too much for the compiler. Look for a macro, a template or a constant that expands "
            "without end, or for an expression that is nested thousands deep."
        )
    answer = pickle.loads(output)
    if isinstance(answer, ThreadvizError):
        raise answer
    return answer
