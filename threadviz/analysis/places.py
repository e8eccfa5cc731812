"""From the byte offsets that a run reports to the indices that a user wrote."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.plan import PlacedArray
from threadviz.model.kernel import OUTSIDE, Site

Indices = NDArray[np.int64]  # a row per place


def unravel(view: PlacedArray, flat: int) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flat, view.shape)))


def indices_at(view: PlacedArray, offsets: NDArray[np.int64]) -> Indices:
    """The elements at these offsets. Before the start and past the end, the slowest axis carries on."""
    indices = np.zeros((len(offsets), len(view.shape)), np.int64)
    moving = [axis for axis, length in enumerate(view.shape) if length > 1 and view.strides[axis]]
    if view.shape and 0 not in moving and view.strides[0] >= max(view.size, 1) * view.itemsize:
        moving.append(0)
    rest = offsets - sum(min(view.strides[axis], 0) * (view.shape[axis] - 1) for axis in moving)
    for axis in sorted(moving, key=lambda axis: -abs(view.strides[axis])):
        steps, rest = np.divmod(rest, abs(view.strides[axis]))
        indices[:, axis] = steps if view.strides[axis] > 0 else view.shape[axis] - 1 - steps
    if view.shape and not moving:
        indices[:, 0] = offsets // view.itemsize
    return indices


def index_at(view: PlacedArray, offset: int) -> tuple[int, ...]:
    return tuple(indices_at(view, np.array([offset]))[0].tolist())


def inside(view: PlacedArray, indices: Indices) -> NDArray[np.bool_]:
    return np.asarray(((indices >= 0) & (indices < view.shape)).all(axis=1))


def has_subscripts(view: PlacedArray, site: Site) -> bool:
    """Whether this site reports the subscripts that the user wrote, and not only an offset."""
    return 0 < site.axes == len(view.shape)


def landing(view: PlacedArray, subscripts: Indices) -> Indices:
    """Where Numba sends these subscripts: it adds the axis's length to a negative one, once."""
    return np.where(subscripts < 0, subscripts + np.array(view.shape), subscripts)


def landed(sites: Sequence[Site], view: PlacedArray, rows: NDArray[np.void]) -> Indices:
    """Where each logged access to `view` went, inside the array or not."""
    indices = indices_at(view, rows["offset"])
    known = np.array([has_subscripts(view, site) for site in sites], bool)[rows["site"]] & (
        rows["status"] & OUTSIDE != 0
    )
    if known.any():
        indices[known] = landing(view, rows["index"][known, : len(view.shape)])
    return indices
