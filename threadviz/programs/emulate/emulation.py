"""`tv.emulate()`: puts stand-ins in place of the host side of `numba.cuda`, and takes them away again."""

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import pairwise
from typing import Any, Self

from numba import cuda

from threadviz.backends.choice import gpu_problem
from threadviz.model.errors import LaunchError, UnsupportedError
from threadviz.model.finding import Finding
from threadviz.programs.emulate import arrays, device, kernels, streams
from threadviz.programs.emulate.callers import caller_is
from threadviz.programs.emulate.configuration import Configuration
from threadviz.programs.emulate.reduction import Reduce
from threadviz.programs.emulate.verdicts import VerdictPrinter
from threadviz.programs.run import Run

_NEED_THE_REAL_ONES = (
    "numba",
    *(
        f"threadviz.{part}"
        for part in (
            "frontends",
            "instrument",
            "backends",
            "api",
            "guessing",
            "course",
            "programs.emulate.transfers",
            "gallery",
        )
    ),
)

_lock = threading.RLock()
_active: list["Emulation"] = []
"""Innermost last. That one gets the launches."""
_originals: dict[str, Any] = {}
_verdicts = VerdictPrinter()


class Emulation(Run):
    """The `Run` that `emulate` gives. It grows with each launch until it is undone."""

    _in_with_block = False
    _follows_program = False
    """True for that of `tv.run`, which sees every launch even if the script calls `emulate` itself."""

    def undo(self) -> None:
        """Give `numba.cuda` its own functions back. The traces stay, and a second call does nothing."""
        with _lock:
            _forget_replaced()
            if self in _active:
                _active.remove(self)
            while _originals and not _active:
                setattr(cuda, *_originals.popitem())

    def __enter__(self) -> Self:
        self._in_with_block = True
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()

    def _launch(
        self, kernel: kernels.Dispatcher, configuration: Configuration, args: Sequence[Any]
    ) -> kernels.Launched:
        try:
            launched = kernels.run_in_place(kernel, configuration, args, "cpu")
        except LaunchError as error:
            self._add_finding(Finding("invalid-launch", "error", None, 1, None, str(error)))
            raise
        self._add_launch(launched)
        sys.stdout.write(launched.trace.output)
        _verdicts.report(launched.trace, launched.losses)
        return launched

    def _add_launch(self, launched: kernels.Launched) -> None:
        self._add_trace(launched.trace)
        for finding in launched.losses:
            self._add_finding(finding)


def emulate() -> Emulation:
    """Make ordinary Numba CUDA code run on the CPU, traced, until `.undo()` or the end of a `with` block.

    Call it before the kernels are defined. A faulty launch prints its verdict, and the program goes on.

    >>> import numpy as np
    >>> import threadviz as tv
    >>> from numba import cuda
    >>> with tv.emulate():
    ...     numbers = cuda.to_device(np.arange(4))
    ...     numbers[2:].copy_to_host()
    array([2, 3])
    """
    return begin(Emulation())


def begin(emulation: Emulation) -> Emulation:
    global _verdicts
    with _lock:
        if not _active:
            stand_ins = _stand_ins()
            _originals.update({name: getattr(cuda, name) for name in stand_ins if hasattr(cuda, name)})
            for name, original in _originals.items():
                setattr(cuda, name, _switch(original, stand_ins[name]) if callable(original) else stand_ins[name])
        _forget_replaced()
        _active.append(emulation)
        _verdicts = VerdictPrinter()
        return emulation


def _forget_replaced() -> None:
    """Running the cell `run = tv.emulate()` again replaces the emulation. Only `with` blocks nest."""
    for earlier, later in list(pairwise(_active)):
        if not earlier._in_with_block and not later._in_with_block:
            _active.remove(earlier)


def _switch(original: Callable[..., Any], stand_in: Callable[..., Any]) -> Callable[..., Any]:
    """`stand_in` for the user's code while an emulation lasts, and `original` for a real GPU run beside it."""

    @functools.wraps(original, updated=())
    def either(*args: Any, **kwargs: Any) -> Any:
        if _active and caller_is("numba.cuda.vectorizers") and gpu_problem():
            raise UnsupportedError('tv.emulate() does not cover ufuncs with target="cuda". Give them target="cpu".')
        # Numba's code for random states uses only these names, so it runs as it is and gives the same states.
        emulated = _active and (caller_is("numba.cuda.random") or not caller_is(*_NEED_THE_REAL_ONES))
        return (stand_in if emulated else original)(*args, **kwargs)

    return either


def _launch(kernel: kernels.Dispatcher, configuration: Configuration, args: Sequence[Any]) -> None:
    with _lock:
        run = _active[-1] if _active else Emulation()  # a kernel outlives the emulation that it was defined in
        runner = next((each for each in reversed(_active) if each._follows_program), run)
        launched = runner._launch(kernel, configuration, args)
        if runner is not run:
            run._add_launch(launched)


def _stand_ins() -> dict[str, Any]:
    default_stream = streams.Stream(0)
    return {
        "jit": functools.partial(kernels.jit, _launch),
        "to_device": arrays.to_device,
        "device_array": arrays.device_array,
        "device_array_like": arrays.device_array_like,
        "pinned_array": arrays.pinned_array,
        "pinned_array_like": arrays.pinned_array_like,
        "managed_array": functools.partial(arrays.shared_array, arrays.ManagedNDArray),
        "mapped_array": functools.partial(arrays.shared_array, arrays.MappedNDArray),
        "mapped_array_like": arrays.mapped_array_like,
        "mapped": arrays.mapped,
        "is_cuda_array": arrays.is_cuda_array,
        "as_cuda_array": arrays.as_cuda_array,
        "from_cuda_array_interface": arrays.from_cuda_array_interface,
        **dict.fromkeys(["reduce", "Reduce"], Reduce),
        "stream": lambda: streams.Stream(),
        "external_stream": lambda ptr: streams.Stream(ptr),
        "event": streams.Event,
        "event_elapsed_time": streams.event_elapsed_time,
        "gpus": device.GPUS,
        "list_devices": lambda: device.GPUS,
        "get_current_device": lambda: device.DEVICE,
        "select_device": device.select_device,
        "current_context": lambda devnum=None: device.CONTEXT,
        "detect": device.detect,
        "runtime": device.Runtime(),
        "require_context": lambda fn: fn,
        "is_bfloat16_supported": lambda: device.DEVICE.supports_bfloat16,
        "is_fp8_supported": lambda: device.DEVICE.supports_fp8,
        **dict.fromkeys(
            ["default_stream", "legacy_default_stream", "per_thread_default_stream"], lambda: default_stream
        ),
        **dict.fromkeys(["is_available", "is_supported_version", "is_float16_supported"], lambda: True),
        **dict.fromkeys(["synchronize", "close", "cuda_error", "profile_start", "profile_stop"], lambda: None),
        **dict.fromkeys(["pinned", "defer_cleanup", "profiling"], lambda *arrays: nullcontext()),
    }
