"""What can be selected: an element, or a thread, alone or with its warp or its block."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadviz.analysis.result import Result
from threadviz.analysis.selected_threads import Scope, Threads
from threadviz.analysis.shared_regions import element_name
from threadviz.api.accesses import linear_index, selected_threads
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding, example_of
from threadviz.model.kernel import Space
from threadviz.model.launch import WARP_SIZE, linear, position, whole_number

_FARTHEST = 2**31  # an index may lie outside its array, as a faulty access does, but its offset must fit 64 bits
# The keys that a selection may have as a dict.
_FORMS = (
    {"array", "index"},
    {"array", "index", "block"},
    {"thread"},
    {"block", "thread"},
    {"block", "warp"},
    {"block"},
)


@dataclass(frozen=True)
class Element:
    """One element of an array. That of a shared array is in the copy that is on show."""

    array: str
    index: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.array}[{', '.join(map(str, self.index)) or '()'}]"

    def name_in(self, result: Result) -> str:
        """Its name, by its region if it lies in one of dynamic shared memory."""
        return element_name(result.recording, result.arrays[self.array].view, self.index).strip("`")

    def is_inside(self, result: Result) -> bool:
        """Whether the run has this array, and the index lies within it."""
        array = result.arrays.get(self.array)
        if array is None or len(array.shape) != len(self.index):
            return False
        return all(0 <= along < extent for along, extent in zip(self.index, array.shape, strict=True))


Selection = Element | Threads


def example_selection(result: Result, finding: Finding) -> Selection | None:
    """The element that is a finding's example, or else its first thread. None if it has neither."""
    example = example_of(finding)
    array = result.arrays.get(finding.array or "")
    if array and example.index is not None and len(example.index) == len(array.shape):
        return Element(array.name, example.index)
    return Threads(*result.launch.locate(example.threads[0])) if example.threads else None


def as_dict(selection: Selection, result: Result, shared_block: int) -> dict[str, Any]:
    """A selection in its public form, whose keys are those of `Trace.accesses`."""
    if isinstance(selection, Element):
        shared = result.arrays[selection.array].space == Space.SHARED
        owner = {"block": position(shared_block, result.launch.grid)} if shared else {}
        return {"array": selection.array, "index": selection.index, **owner}
    warp = linear(selection.thread, result.launch.block) // WARP_SIZE
    within: dict[Scope, dict[str, Any]] = {"thread": {"thread": selection.thread}, "warp": {"warp": warp}, "block": {}}
    return {"block": selection.block, **within[selection.scope]}


def from_dict(given: Any, result: Result) -> tuple[Selection, int | None]:
    """The inverse of `as_dict`, with the number of the block that was named, if one was."""
    if not isinstance(given, Mapping) or set(given) not in _FORMS or any(value is None for value in given.values()):
        raise ThreadvizError(
            'A selection is None, or a dict such as {"array": "m", "index": 7}, {"block": 0, "thread": (3, 1)}, '
            f'{{"block": 0, "warp": 1}} or {{"block": 0}}, not {given!r}.'
        )
    block = linear_index(given["block"], result.launch.grid, "block") if "block" in given else None
    if "array" in given:
        return _element(result, given["array"], given["index"]), block
    return selected_threads(result.launch, **given), block


def _element(result: Result, name: Any, index: Any) -> Element:
    """The element that a user names, by a flat index or by one number for each axis."""
    if not isinstance(name, str) or name not in result.arrays:
        known = ", ".join(f"`{known}`" for known in result.arrays) or "none"
        raise ThreadvizError(f"There is no array called `{name}`. This run has: {known}.")
    shape, flat = result.arrays[name].shape, whole_number(index)
    if flat is not None and len(shape) != 1 and 0 <= flat < np.prod(shape):
        index = np.unravel_index(flat, shape)
    coordinates = [whole_number(along) for along in (index if isinstance(index, tuple | list) else [index])]
    numbers = tuple(along for along in coordinates if along is not None and abs(along) <= _FARTHEST)
    if not len(numbers) == len(coordinates) == len(shape):
        raise ThreadvizError(f"`{name}` has the shape {shape}, so {index!r} is no index into it.")
    return Element(name, numbers)
