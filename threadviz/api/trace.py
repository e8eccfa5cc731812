"""Runs a kernel, and holds what the run showed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from threadviz.analysis.costs import LineStat, Profile, WarpStat, profile
from threadviz.analysis.options import Allowed, Options
from threadviz.analysis.reruns.activity import ThreadStats, thread_activity
from threadviz.analysis.result import Result
from threadviz.analysis.verdict import analyse, array_result
from threadviz.analysis.wording.report import report
from threadviz.api.accesses import Accesses, find_accesses, find_view, linear_index
from threadviz.api.array_trace import ArrayTrace, array_of
from threadviz.backends.arguments import read_arguments
from threadviz.backends.choice import choose
from threadviz.backends.progress import Running, Stage, announce
from threadviz.backends.recording import Recording
from threadviz.backends.runner import Runner
from threadviz.frontends.python import read_python
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding
from threadviz.model.kernel import ArgumentType, KernelSource, Space
from threadviz.model.launch import Dim3, Launch

if TYPE_CHECKING:
    from threadviz.api.fixes import Fix

__all__ = ["ArrayTrace", "Trace", "array_of", "read_kernel", "result_of", "run_launch", "trace"]


@dataclass(frozen=True)
class TraceRequest:
    """What was asked for, but for the launch and the arrays' contents, which the recording keeps."""

    source: KernelSource
    types: tuple[ArgumentType, ...]
    scalars: tuple[Any, ...]
    scalar_names: tuple[str, ...]
    constants: Mapping[str, Any]
    options: Options


class Trace:
    """One run of a kernel. `trace` makes it.

    >>> import threadviz as tv
    >>> t = tv.examples["comma-dim3"].trace()
    >>> t.ok, t.threads, t.findings[0].kind, t.findings[0].count
    (False, 1, 'unwritten', 9)
    """

    def __init__(self, result: Result, request: TraceRequest) -> None:
        self._result, self._request = result, request
        self._arrays = {name: ArrayTrace(array) for name, array in result.arrays.items()}

    @property
    def backend(self) -> str:
        """Where it ran: `"cpu"` or `"cuda"`."""
        return self._result.backend

    @property
    def grid(self) -> Dim3:
        return self._result.launch.grid

    @property
    def block(self) -> Dim3:
        return self._result.launch.block

    @property
    def threads(self) -> int:
        """How many threads ran, counted by the run itself."""
        return self._result.threads

    @property
    def output(self) -> str:
        """What the threads printed: by block, then barrier phase, then thread."""
        return self._result.output

    @property
    def findings(self) -> list[Finding]:
        """Worst first."""
        return list(self._result.findings)

    @property
    def ok(self) -> bool:
        """Whether there is no error and no warning."""
        return self._result.ok

    @property
    def complete(self) -> bool:
        """False if a runaway loop stopped the run."""
        return self._result.complete

    @property
    def arrays(self) -> Mapping[str, ArrayTrace]:
        """The global arrays, by name."""
        return MappingProxyType({n: a for n, a in self._arrays.items() if array_of(a).space == Space.GLOBAL})

    def __getitem__(self, name: str) -> ArrayTrace:
        """A global array, or block 0's copy of a shared one."""
        if name not in self._arrays:
            raise KeyError(f"There is no array {name!r}. The trace has: {', '.join(self._arrays) or 'none'}.")
        return self._arrays[name]

    def shared(self, name: str, block: int | tuple[int, ...] = 0) -> ArrayTrace:
        """One block's copy of a shared array. `block` is a linear index or (x, y, z). This runs the kernel again."""
        recording = self._result.recording
        view, number = find_view(recording, name), linear_index(block, self.grid, "block")
        if view.array.space != Space.SHARED:
            raise KernelError(f"`{name}` is not a shared array.")
        if number == 0:
            return self[name]
        again = Recording(recording.runner, recording.runner.run(shown_block=number))
        return ArrayTrace(array_result(again, view, self._request.options))

    def accesses(
        self,
        array: str | None = None,
        index: int | tuple[int, ...] | None = None,
        thread: int | tuple[int, ...] | None = None,
        block: int | tuple[int, ...] | None = None,
    ) -> Accesses:
        """Every access that matches, by block, barrier phase and thread. This runs the kernel again.

        An int `index` is flat, in C order. `thread` and `block` are (x, y, z) or a linear index; an int `thread` with
        no `block` is a thread ID, as in `ArrayTrace.writer`.

        >>> import threadviz as tv
        >>> t = tv.examples["border-fill"].trace()
        >>> [(tuple(access.thread), access.value) for access in t.accesses("m", 7)]
        [((7, 0, 0), 0), ((0, 1, 0), -2)]
        """
        return find_accesses(self._result.recording, array, index, thread, block)

    def warp_stats(self) -> list[WarpStat]:
        """What each access in the source costs, in sectors or wavefronts. This runs the kernel again, on the CPU.

        >>> import threadviz as tv
        >>> [(stat.array, stat.requests, stat.sectors) for stat in tv.examples["index-1d"].trace().warp_stats()]
        [('out', 3, 3)]
        """
        return list(self._profile.accesses)

    def line_stats(self) -> list[LineStat]:
        """For each line, the threads and warps that ran it. This runs the kernel again, on the CPU."""
        return list(self._profile.lines)

    def thread_stats(self) -> ThreadStats:
        """Each thread's reads and writes of global memory, as arrays by thread ID. This runs the kernel again."""
        activity = thread_activity(self._result)
        return ThreadStats(activity.reads.astype(np.int64), activity.writes.astype(np.int64))

    @cached_property
    def _profile(self) -> Profile:
        return profile(self._result.recording)

    def fixes(self) -> list["Fix"]:
        """Other launches that were run, came out clean and do all the work, best first. This runs the kernel again.

        >>> import threadviz as tv
        >>> tv.examples["grid-rounded-down"].trace().fixes()[0].description
        'Round the grid up: 3 blocks of 8 threads.'
        """
        from threadviz.api.fixes import find_fixes  # it makes traces, so it imports this module

        return find_fixes(self)

    def save(
        self, path: str | PathLike[str], *, array: str | None = None, color: str = "block", show: str | None = None
    ) -> None:
        """Write a `.png`, `.svg`, `.html` or `.json` file, by its suffix. A save that fails leaves an old file whole.

        Args:
            path: The file. Its folder must exist.
            array: The array to draw. By default, the one with the worst fault, or else one that was written.
            color: `"block"`, `"thread"`, `"warp"`, `"global"`, `"count"` or `"value"`.
            show: `"writes"` or `"reads"`. By default, the writes of an array that has any.

        >>> import tempfile, threadviz as tv
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tv.examples["border-fill"].trace().save(f"{folder}/border.svg", color="warp")
        """
        from threadviz.api.saving import save_trace  # tracing needs none of the libraries that draw

        save_trace(self, path, array=array, color=color, show=show)

    def assert_ok(self) -> None:
        """Raise `AssertionError`, with the report, unless the run is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(report(self._result))

    def __repr__(self) -> str:
        return report(self._result)

    def _repr_mimebundle_(self, **_: Any) -> Any:
        try:
            from threadviz.api.saving import trace_bundle

            return trace_bundle(self)
        except ImportError:  # with only NumPy and Numba, the report stands alone
            return {"text/plain": repr(self)}


def result_of(traced: Trace) -> Result:
    """For threadviz's own views."""
    return traced._result


def request_of(traced: Trace) -> TraceRequest:
    """For the parts of threadviz that run a launch again, differently."""
    return traced._request


def judged_again(traced: Trace, options: Options) -> Trace:
    """The same run, with other options."""
    result, request = traced._result, replace(traced._request, options=options)
    return Trace(analyse(result.recording, options, result.backend_note, request.scalar_names), request)


def read_kernel(kernel: Any) -> KernelSource:
    if isinstance(kernel, Iterable):  # the text, or all its kernels
        raise KernelError('Give one kernel. From CUDA C, that is `tv.cuda_c(source)["name"]`.')
    return kernel if isinstance(kernel, KernelSource) else read_python(kernel)


def run_launch(
    kernel: Any, launch: Launch, args: Any, constants: Mapping[str, Any] | None, options: Options, backend: str
) -> Trace:
    source = read_kernel(kernel)
    if not isinstance(constants, Mapping | None):
        raise KernelError(f"constants must be a dict of names and values, not a {type(constants).__name__}.")
    arguments, constants = read_arguments(source.name, source.parameters, args), dict(constants or {})
    lowered = source.lower(arguments.types, constants)
    options = options.checked({array.name: array.space for array in lowered.arrays})
    device, note = choose(backend)
    names, scalars = tuple(name for name, _ in arguments.scalars), tuple(value for _, value in arguments.scalars)
    request = TraceRequest(source, arguments.types, scalars, names, constants, options)
    integers = {name: int(value) for name, value in arguments.scalars if isinstance(value, np.integer)}
    running = Running(lowered, launch, integers, {array.name: array.shape for array in arguments.arrays})
    try:
        announce(Stage.PREPARING, running)
        runner = Runner.prepare(device, lowered, launch, arguments)
        announce(Stage.RUNNING, running)
        recording = Recording(runner, runner.run())
        announce(Stage.ANALYSING, running)
        return Trace(analyse(recording, options, note, request.scalar_names), request)
    finally:
        announce(Stage.DONE, running)


def trace(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Any = (),
    *,
    shared_bytes: int = 0,
    constants: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    tolerance: float | None = None,
    allow: Allowed = (),
    backend: str = "auto",
) -> Trace:
    """Run `kernel[grid, block](*args)` on copies of the arrays, and record which thread touched each element.

    Args:
        kernel: A `@cuda.jit` kernel, a plain function, or a CUDA C kernel.
        grid: An int, or 1 to 3 ints, x first.
        block: Likewise.
        args: Scalars, NumPy arrays, CPU tensors and device arrays. They are never changed.
        shared_bytes: Dynamic shared memory for each block.
        constants: Values, by name, for Python globals, C macros and `__constant__` variables.
        expect: The right result, by array name.
        tolerance: How far a float may be from `expect`, relatively. The default follows the narrowest float that the
            kernel touches: 1e-9 for `float64`, 1e-4 for `float32` and 1e-2 for `float16`.
        allow: Kinds of finding, or `(kind, array)` pairs, that are intended. They become notes.
        backend: `"auto"`, `"cpu"` or `"cuda"`.

    >>> import numpy as np, threadviz as tv
    >>> from numba import cuda
    >>> def number(out):
    ...     out[cuda.grid(1)] = cuda.threadIdx.x
    >>> tv.trace(number, 2, 2, (np.zeros(5),))["out"].writer
    array([ 0,  1,  2,  3, -1])
    """
    options = Options({} if expect is None else expect, tolerance, allow)
    return run_launch(kernel, Launch.checked(grid, block, shared_bytes), args, constants, options, backend)
