"""Names for the array lengths that a Numba kernel asks for. Those that one thread index runs along are one size."""

from typing import NamedTuple

from threadviz.guessing.usage import ArrayUsage, Usage

_USUAL_NAMES = {1: ("n",), 2: ("rows", "cols"), 3: ("depth", "rows", "cols")}  # by an array's number of axes
_SPARE_NAMES = ("cols", "rows", "depth")
_INNER = "inner"  # for all lengths that no thread index runs along, such as the one that a matrix product sums over


class SizeNames(NamedTuple):
    of_axes: dict[str, str]
    """The name for the size of the data along x, y and z."""
    of_lengths: dict[str, str]
    """The name for each `a.shape[k]` that the kernel mentions."""


def name_lengths(usage: Usage) -> SizeNames:
    """The names for a `Usage` in which each length is still a parameter called `a.shape[k]`."""
    of_axes: dict[str, str] = {}
    of_lengths: dict[str, str] = {}
    launch_rank = len({name[-1] for name in usage.built_ins})

    def say_in_naming(array: ArrayUsage) -> tuple[bool, int, int]:
        """An array with as many axes as the launch goes first. For a 1D launch, that with the most axes does."""
        return array.axes < launch_rank, array.axes if launch_rank > 1 else 0, -array.axes

    for array in sorted(usage.arrays.values(), key=say_in_naming):
        for array_axis in range(array.axes):
            axis, length = _launch_axis_along(usage, array, array_axis), array.declared.get(array_axis)
            if axis and axis not in of_axes and launch_rank <= array.axes and array.axes in _USUAL_NAMES:
                choices = (_USUAL_NAMES[array.axes][array_axis], *_SPARE_NAMES)
                of_axes[axis] = next(name for name in choices if name not in of_axes.values())
            if length:
                of_lengths[str(length)] = of_axes.setdefault(axis, f"n{axis}") if axis else _INNER
    only_length = set(of_lengths.values()) == {_INNER} and not of_axes
    if only_length and all(array.axes == 1 for array in usage.arrays.values()):
        of_lengths = dict.fromkeys(of_lengths, "n")
    return SizeNames(of_axes, of_lengths)


def _launch_axis_along(usage: Usage, array: ArrayUsage, array_axis: int) -> str | None:
    """The axis of the launch whose index is compared with this length of the array, or else subscripts it there."""
    length = array.declared.get(array_axis)
    indices = [index for index, limits in usage.bounds.items() if length in limits]
    indices += [subscripts[array_axis] for subscripts in array.accesses if array_axis < len(subscripts)]
    for index in indices:
        # Where the kernel has a `blockIdx` too, a `threadIdx` alone only runs along a tile.
        threads = [name for name in index.names("thread") if f"blockIdx.{name[-1]}" not in usage.built_ins]
        if leaders := index.names("block") + threads:
            return leaders[0][-1]
    return None
