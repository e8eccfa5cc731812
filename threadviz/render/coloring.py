"""The ways to colour cells: by the thread that touched them, or by a number."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.model.launch import WARP_SIZE, Dim3, Launch, rank
from threadviz.render import palette, phrases
from threadviz.render.cells import Labels, Shading, neighbours_in_rows
from threadviz.render.fault_styles import LegendKey
from threadviz.render.palette import CATEGORIES, Pixels
from threadviz.render.sheet import Ints

Color = Literal["block", "thread", "warp", "global", "count", "value"]
COLORS: dict[Color, str] = {
    "block": "block",
    "thread": "thread",
    "warp": "warp",
    "global": phrases.GLOBAL_ID,
    "count": phrases.ACCESSES["writes"].count_coloring,
    "value": phrases.VALUE,
}

_FINEST_PATCH = 8  # points; smaller patches of colour blur to grey
_FEWEST_PATCHES = 4  # along the grid's longest axis, before patches stop growing
_MOST_KEYS = 3  # blocks or warps that get an entry each in the legend
_MOST_TABLED = 2**22  # blocks
_LARGEST_EXACT_NUMBER = 1e15  # in a legend; larger ones are rounded
_LARGEST_EXACT_VALUE = 1e7  # in a cell, which has less room


class _BlockIndex(NamedTuple):
    """The `blockIdx` of some blocks. Each coordinate is a number or an array, and they are broadcast."""

    x: Any
    y: Any
    z: Any


def by_thread(ids: Ints, color: Color, launch: Launch, step: tuple[float, float]) -> Shading:
    """Colours for a grid of thread IDs. The caller paints over those that are -1."""
    if color == "block":
        return _by_block(ids // launch.block_threads, launch, step)
    if color == "global":
        return by_number(ids.astype(np.float64), 0, launch.threads - 1, phrases.GLOBAL_ID)
    if color == "thread":
        return _by_place_in_block(ids % launch.block_threads, launch)
    return _by_warp(ids % launch.block_threads // WARP_SIZE, launch)


def by_number(numbers: NDArray[np.float64], low: float, high: float, what: str) -> Shading:
    """Colours on a scale from `low` to `high`. `what` names the numbers in the legend."""
    colors = palette.ramp(numbers, low, high)
    if low == high:
        only_color = int(palette.ramp(np.array([low]), low, high)[0])
        key = LegendKey(phrases.ONLY_NUMBER.format(what=what, number=number_text(low)), (only_color,))
    else:
        label = phrases.NUMBER_RANGE.format(what=what, low=number_text(low), high=number_text(high))
        key = LegendKey(label, palette.RAMP)
    if (colors == palette.NOT_A_NUMBER).any():
        return Shading(colors, (key, LegendKey(phrases.NOT_FINITE, (palette.NOT_A_NUMBER,))))
    return Shading(colors, (key,))


def block_key(launch: Launch, block: int) -> LegendKey:
    """The legend's entry for one block that has a colour to itself."""
    label = phrases.BLOCK.format(block=launch.block_label(block))
    return LegendKey(label, (CATEGORIES[block % len(CATEGORIES)],), series=phrases.BLOCKS)


def thread_labels(ids: Ints, color: Color, launch: Launch) -> Labels:
    """The text for cells that `by_thread` colours. Its meaning names the number, and not whose it is."""
    if color == "global":
        return Labels([str(id_) if id_ >= 0 else "" for id_ in ids.tolist()], phrases.GLOBAL_ID)
    axes = max(rank(launch.grid), rank(launch.block))
    blocks, threads = np.divmod(ids, launch.block_threads)
    main = list(map(str, threads // WARP_SIZE)) if color == "warp" else _coordinates(threads, launch.block, axes)
    minor = [phrases.BLOCK.format(block=block) for block in _coordinates(blocks, launch.grid, axes)]
    for at in np.flatnonzero(ids < 0).tolist():
        main[at] = minor[at] = ""
    if color == "warp":
        return Labels(main, phrases.WARP_MEANING, minor, phrases.WARP_PREFIX)
    return Labels(main, phrases.THREAD_INDEX_MEANING, minor, phrases.THREAD_PREFIX)


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Values of any dtype as something to colour by: a record's first field, or a complex number's magnitude."""
    if values.dtype.names:
        values = values[values.dtype.names[0]]
    with np.errstate(invalid="ignore", over="ignore"):
        return (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64)


def number_text(number: float) -> str:
    """An end of a colour scale, as the legend gives it."""
    if float(number).is_integer() and abs(number) < _LARGEST_EXACT_NUMBER:
        return f"{int(number):,}"
    return f"{number:.4g}"


def value_text(value: Any) -> str:
    """An element's value, short enough for a cell."""
    if value.dtype.kind == "f":
        exact = abs(float(value)) < _LARGEST_EXACT_VALUE and value == int(value)
        return str(int(value)) if exact else f"{value:.4g}"
    return f"{value:.2g}" if value.dtype.kind == "c" else str(value)


def _coordinates(linear: Ints, size: Dim3, axes: int) -> list[str]:
    """Places in a grid or a block as `Launch` labels them, but with no brackets, and many times as fast."""
    along = linear % size.x, linear // size.x % size.y, linear // (size.x * size.y)
    return list(map(",".join(["{}"] * axes).format, *(each.tolist() for each in along[:axes])))


def _category(numbers: Ints) -> Pixels:
    return (CATEGORIES[0] + numbers % len(CATEGORIES)).astype(np.uint8)


def _by_place_in_block(threads: Ints, launch: Launch) -> Shading:
    last = launch.block_threads - 1
    colors = palette.ramp(np.arange(last + 1.0), 0, last)
    if last:
        label = phrases.THREAD_RANGE.format(first=launch.thread_label(0), last=launch.thread_label(last))
        key = LegendKey(label, palette.RAMP)
    else:
        key = LegendKey(phrases.ONLY_THREAD.format(first=launch.thread_label(0)), (int(colors[0]),))
    return Shading(colors[threads], (key,))


def _by_warp(warps: Ints, launch: Launch) -> Shading:
    count = -(-launch.block_threads // WARP_SIZE)
    if count > _MOST_KEYS:
        phrase = phrases.REPEATING_WARPS if count > len(CATEGORIES) else phrases.WARP_RANGE
        return Shading(_category(warps), (LegendKey(phrase.format(last=count - 1), CATEGORIES[:count]),))
    keys = (LegendKey(phrases.WARP.format(warp=n), (CATEGORIES[n],), series=phrases.WARPS) for n in range(count))
    return Shading(_category(warps), tuple(keys))


def _by_block(blocks: Ints, launch: Launch, step: tuple[float, float]) -> Shading:
    """A colour for each block, or where blocks are too small to see, for each patch: a cube of blocks."""
    grid = launch.grid
    if launch.blocks <= _MOST_KEYS:
        return Shading(_category(blocks), tuple(block_key(launch, block) for block in range(launch.blocks)))
    if launch.blocks <= len(CATEGORIES):
        label = phrases.BLOCK_RANGE.format(first=launch.block_label(0), last=launch.block_label(launch.blocks - 1))
        return Shading(_category(blocks), (LegendKey(label, CATEGORIES[: launch.blocks]),))

    side = _patch_side(blocks, grid, step) if min(step) < _FINEST_PATCH else 1
    if side == 1:
        key = LegendKey(phrases.EACH_BLOCK.format(count=f"{launch.blocks:,}"), CATEGORIES)
    else:
        group = " \N{MULTIPLICATION SIGN} ".join(f"{min(side, extent):,}" for extent in grid[: rank(grid)])
        key = LegendKey(phrases.GROUPS_OF_BLOCKS.format(group=group), CATEGORIES)
    if launch.blocks > _MOST_TABLED:
        colors = _category(_patch_numbers(_block_index(blocks, grid), side))
    else:
        colors = _color_table(grid, side).take(blocks)
    return Shading(colors, (key,))


def _color_table(grid: Dim3, side: int) -> Pixels:
    """The colour of every block. Looking it up is quicker than dividing for every pixel."""
    x, y, z = (np.arange(extent) for extent in grid)
    possible_rows = _category(np.add.outer(np.arange(len(CATEGORIES)), _patch_numbers(_BlockIndex(x, 0, 0), side)))
    first_colors = _patch_numbers(_BlockIndex(0, y, z[:, None]), side) % len(CATEGORIES)
    return np.asarray(possible_rows[first_colors])


def _block_index(blocks: NDArray[Any], grid: Dim3) -> _BlockIndex:
    rows = blocks // grid.x
    z = rows // grid.y if grid.z > 1 else 0
    return _BlockIndex(blocks - rows * grid.x, rows - z * grid.y, z)


def _patch_numbers(index: _BlockIndex, side: int) -> Ints:
    """A number for each block's patch. Neighbours along x, y and z all get different ones, modulo nine."""
    return np.asarray(index.x // side + 3 * (index.y // side) + 4 * (index.z // side))


def _patch_side(blocks: Ints, grid: Dim3, step: tuple[float, float]) -> int:
    """How many blocks along each axis must share a colour, for the patches to be told apart."""
    step_x, step_y = step
    along_x, along_y = _BlockBorders(blocks, grid, step_x), _BlockBorders(blocks.T, grid, step_y)
    side = 1
    while side * _FEWEST_PATCHES <= max(grid) and (along_x.too_close(side) or along_y.too_close(side)):
        side *= 2
    return side


class _BlockBorders:
    """The places along the rows of a picture where the block changes. Its cells are `step` points apart."""

    def __init__(self, blocks: Ints, grid: Dim3, step: float) -> None:
        neighbours = neighbours_in_rows(blocks)
        both_sides = np.stack([neighbours.left[neighbours.differ], neighbours.right[neighbours.differ]])
        self._index = _block_index(both_sides.astype(np.int32), grid)  # no run has more than 2**31 threads
        self._length = step * neighbours.pairs

    def too_close(self, side: int) -> bool:
        """Whether the colour would change too often, on average, with patches of this side."""
        left, right = _patch_numbers(self._index, side)
        return bool(self._length < _FINEST_PATCH * np.count_nonzero(left != right))
