"""What `Trace.origins` and `Trace.destinations` give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.questions import slice_back, slice_forward
from threadviz.analysis.result import Result
from threadviz.api.accesses import element_index, find_view
from threadviz.backends.placed_array import Index
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Space

Masks = dict[str, NDArray[np.bool_]]


def find_origins(result: Result, name: str, index: Any) -> Masks:
    counts = slice_back(result, name, _global_element(result, name, index)).counts
    return {own: np.asarray(each != 0) for own, each in counts.items() if result.arrays[own].view.array.data is None}


def find_destinations(result: Result, name: str, index: Any) -> Masks:
    counts = slice_forward(result, name, _global_element(result, name, index)).counts
    return {own: np.asarray(each != 0) for own, each in counts.items()}


def _global_element(result: Result, name: str, index: Any) -> Index:
    view = find_view(result.recording, name)
    if view.array.space != Space.GLOBAL:
        raise KernelError(f"`{name}` is in {view.array.space.name.lower()} memory. Ask about a global array.")
    element = element_index(view, index)
    if not view.contains(element):
        raise KernelError(f"`{name}` has the shape {view.shape}, so {index!r} is outside it.")
    return element
