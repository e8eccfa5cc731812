"""The runs that follow one launch's values."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from threadviz.backends.flow import slicing
from threadviz.backends.flow.checking import CheckRequest, ValueCheck, check_values
from threadviz.backends.flow.slicing import Slice
from threadviz.backends.handover import ask, on_host
from threadviz.backends.placed_array import Index, PlacedArray
from threadviz.backends.runner import Runner
from threadviz.instrument.flow.tagging import TaggedKernel, tagged_kernel

T = TypeVar("T")


class ValueRuns:
    """Each question runs the launch again, on the CPU, and may raise `LimitError`."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    @property
    def tagged(self) -> TaggedKernel:
        """The kernel as it is run. It also tells what a run could find."""
        return tagged_kernel(self._runner.plan.program.kernel, watches_floats=False)

    def check(self, request: CheckRequest) -> ValueCheck:
        tagged = tagged_kernel(self._runner.plan.program.kernel, watches_floats=request.watches_floats)
        return self._ask(tagged, partial(check_values, request=request))

    def origins(self, view: PlacedArray, index: Index, block: int | None) -> Slice:
        """What feeds an element of a global array. It is quicker to say which `block` wrote it, if only one did."""
        return self._ask(self.tagged, partial(slicing.origins, handle=view.array.handle, index=index, block=block))

    def destinations(self, view: PlacedArray, index: Index) -> Slice:
        return self._ask(self.tagged, partial(slicing.destinations, handle=view.array.handle, index=index))

    def _ask(self, tagged: TaggedKernel, question: Callable[[Runner, TaggedKernel], T]) -> T:
        runner = on_host(self._runner, "followed", tagged.kernel)
        return ask(runner, lambda soonest: question(soonest, tagged))
