"""The `Trace`, through which a user sees what the run showed."""

from collections.abc import Callable, Mapping
from os import PathLike
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.costs.profile import LineStat, WarpStat
from threadviz.analysis.costs.totals import Cost
from threadviz.analysis.reruns.activity import ThreadStats, thread_stats
from threadviz.analysis.result import Result
from threadviz.analysis.wording.report import report
from threadviz.api.accesses import Accesses, find_accesses, find_view, linear_index, selected_threads
from threadviz.api.array_trace import ArrayTrace
from threadviz.api.fixes import Fix, find_fixes
from threadviz.api.origins import find_destinations, find_origins
from threadviz.api.problem_spec import ProblemSpec
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding
from threadviz.model.kernel import Space
from threadviz.model.launch import Dim3

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch


class Trace:
    """One run of a kernel. `trace` makes it.

    >>> import threadviz as tv
    >>> t = tv.examples["comma-dim3"].trace()
    >>> t.ok, t.threads, t.findings[0].kind, t.findings[0].count
    (False, 1, 'unwritten', 9)
    """

    def __init__(self, result: Result, problem: Callable[[], ProblemSpec] | None = None) -> None:
        """`problem` gives the problem whose run this is, for patches. An exercise's trace has none."""
        self._result, self._problem = result, problem
        self._arrays = {name: ArrayTrace(array) for name, array in result.arrays.items()}

    @property
    def backend(self) -> str:
        """Where it ran: `"cpu"` or `"cuda"`; or `"python"`, if that was asked for."""
        return self._result.backend

    @property
    def grid(self) -> Dim3:
        """The launch's grid, in blocks."""
        return self._result.launch.grid

    @property
    def block(self) -> Dim3:
        """The launch's block, in threads."""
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
        """What the run found, worst first."""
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
        return MappingProxyType({array.name: self._arrays[array.name] for array in self._result.global_arrays})

    def __getitem__(self, name: str) -> ArrayTrace:
        """A global array, or block 0's copy of a shared one."""
        if name not in self._arrays:
            raise KeyError(f"There is no array {name!r}. The trace has: {', '.join(self._arrays) or 'none'}.")
        return self._arrays[name]

    def shared(self, name: str, block: int | tuple[int, ...] = 0) -> ArrayTrace:
        """One block's copy of a shared array. `block` is a linear index or (x, y, z). This runs the kernel again."""
        view, number = find_view(self._result.recording, name), linear_index(block, self.grid, "block")
        if view.array.space != Space.SHARED:
            raise KernelError(f"`{name}` is not a shared array.")
        return self[name] if number == 0 else ArrayTrace(self._result.array_in_block(name, number))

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

    def origins(self, array: str, index: int | tuple[int, ...]) -> dict[str, NDArray[np.bool_]]:
        """The elements of the array arguments whose starting values flowed into this element's last value.

        Only data counts, and no index or condition. An array with no such element is left out. `index` is as in
        `accesses`. This runs the kernel again, on the CPU.

        >>> import numpy as np, threadviz as tv
        >>> from numba import cuda
        >>> def pairs(a, out):
        ...     i = cuda.grid(1)
        ...     out[i] = a[2 * i] + a[2 * i + 1]
        >>> tv.trace(pairs, 1, 2, (np.ones(4), np.zeros(2))).origins("out", 1)
        {'a': array([False, False,  True,  True])}
        """
        return find_origins(self._result, array, index)

    def destinations(self, array: str, index: int | tuple[int, ...]) -> dict[str, NDArray[np.bool_]]:
        """The elements whose last values this element's starting value flowed into: `origins`, the other way round.

        The element itself counts only if it was stored to.

        >>> import numpy as np, threadviz as tv
        >>> from numba import cuda
        >>> def pairs(a, out):
        ...     i = cuda.grid(1)
        ...     out[i] = a[2 * i] + a[2 * i + 1]
        >>> tv.trace(pairs, 1, 2, (np.ones(4), np.zeros(2))).destinations("a", 1)
        {'out': array([ True, False])}
        """
        return find_destinations(self._result, array, index)

    def cost(self) -> Cost:
        """The launch's totals: sectors, wavefronts, operations and more. This runs the kernel again, on the CPU.

        >>> import threadviz as tv
        >>> cost = tv.examples["array-of-structs"].trace().cost()
        >>> cost.sectors, cost.bytes_moved, cost.bytes_wanted
        (35, 1120, 448)
        """
        return self._result.cost

    def warp_stats(self) -> list[WarpStat]:
        """What each access in the source costs, in sectors or wavefronts. This runs the kernel again, on the CPU.

        >>> import threadviz as tv
        >>> [(stat.array, stat.requests, stat.sectors) for stat in tv.examples["index-1d"].trace().warp_stats()]
        [('out', 3, 3)]
        """
        return list(self._result.profile.accesses)

    def line_stats(self) -> list[LineStat]:
        """For each line, the threads and warps that ran it. This runs the kernel again, on the CPU."""
        return list(self._result.profile.lines)

    def thread_stats(self) -> ThreadStats:
        """Each thread's reads and writes of global memory, as arrays by thread ID. This runs the kernel again."""
        return thread_stats(self._result)

    def fixes(self) -> list[Fix]:
        """Other launches that were run, came out clean and do all the work, best first. This runs the kernel again.

        >>> import threadviz as tv
        >>> tv.examples["grid-rounded-down"].trace().fixes()[0].description
        'Round the grid up: 3 blocks of 8 threads.'
        """
        return find_fixes(self._result)

    def patches(self) -> list["Patch"]:
        """Small edits of the kernel that were run, came out clean and do all the work, best first.

        The search takes at most `limits.patch_seconds`. Where the launch is at fault, ask `fixes`.

        >>> import threadviz as tv
        >>> print(tv.examples["missing-guard"].trace().patches()[0].source)
        @cuda.jit
        def squares(out):
            i = cuda.grid(1)
            if i < out.size:
                out[i] = i * i
        """
        from threadviz.api.patches import find_patches  # slow to import, and most traces never ask

        return find_patches(self._result, self._problem()) if self._problem else []

    def save(  # noqa: PLR0913 - all but the path are keywords
        self,
        path: str | PathLike[str],
        *,
        array: str | None = None,
        color: str = "block",
        show: str | None = None,
        thread: int | tuple[int, ...] | None = None,
        warp: int | None = None,
        block: int | tuple[int, ...] | None = None,
        slide: bool = False,
    ) -> None:
        """Write a `.png`, `.svg`, `.html` or `.json` file, by its suffix. A save that fails leaves an old file whole.

        Args:
            path: The file. Its folder must exist.
            array: The array to draw. By default, the one with the worst fault, or else one that was written.
            color: `"block"`, `"thread"`, `"warp"`, `"global"`, `"count"` or `"value"`.
            show: `"writes"` or `"reads"`. By default, the writes of an array that has any.
            thread: A thread, as in `accesses`. A picture then shows what it reads and writes in all arrays, side by
                side; or in `array`, if that is given. This runs the kernel again.
            warp: The same for a warp, by its number in its block.
            block: The block of that thread or warp, by default the first. Alone, it is the same for a whole block.
            slide: Make a 16:9 picture with few words, whose labels are at least 14 pt when it fills a slide.

        >>> import tempfile, threadviz as tv
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tv.examples["border-fill"].trace().save(f"{folder}/border.svg", color="warp")
        """
        from threadviz.export.saving import save_result  # tracing needs none of the libraries that draw

        is_selection = any(each is not None for each in (thread, warp, block))
        selected = selected_threads(self._result.launch, thread, warp, block) if is_selection else None
        save_result(self._result, path, selected, slide=slide, array=array, color=color, show=show)

    def assert_ok(self) -> None:
        """Raise `AssertionError`, with the report, unless the run is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(report(self._result))

    def __repr__(self) -> str:
        return report(self._result)

    def _repr_mimebundle_(self, **_: Any) -> Any:
        try:
            from threadviz.export.notebook import result_bundle

            return result_bundle(self._result)
        except ImportError:  # with only NumPy and Numba, the report stands alone
            return {"text/plain": repr(self)}
