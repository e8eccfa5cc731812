"""The ways to colour cells: by the thread that touched them, or by a number."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from threadviz.model.launch import WARP_SIZE, Dim3, Launch, rank
from threadviz.render import palette
from threadviz.render.cells import Labels
from threadviz.render.fault_styles import LegendKey
from threadviz.render.palette import CATEGORIES, Pixels
from threadviz.render.sheet import Ints

Color = Literal["block", "thread", "warp", "global", "count", "value"]
COLORS: dict[Color, str] = {
    "block": "block",
    "thread": "thread",
    "warp": "warp",
    "global": "global ID",
    "count": "write count",
    "value": "value",
}

_FINEST_PATCH = 8  # points; smaller patches of colour blur to grey
_MOST_TABLED = 2**22  # blocks


def by_thread(ids: Ints, color: Color, launch: Launch, step: tuple[float, float]) -> tuple[Pixels, list[LegendKey]]:
    """Colours for a grid of thread IDs. The caller paints over those that are -1."""
    if color == "block":
        return _by_block(ids // launch.block_threads, launch, step)
    if color == "global":
        return by_number(ids.astype(np.float64), 0, launch.threads - 1, "global ID")
    threads = ids % launch.block_threads
    if color == "thread":
        last = launch.block_threads - 1
        colors = palette.ramp(np.arange(last + 1.0), 0, last)
        names = launch.thread_label(0) + (f" to {launch.thread_label(last)}" if last else "")
        return colors[threads], [LegendKey(f"thread {names} of its block", palette.RAMP if last else (int(colors[0]),))]
    warps = -(-launch.block_threads // WARP_SIZE)
    if warps <= len(CATEGORIES):
        keys = [LegendKey(f"warp {warp}", (CATEGORIES[warp],)) for warp in range(warps)]
    else:
        keys = [LegendKey(f"warp 0 to {warps - 1} of its block (colours repeat)", CATEGORIES)]
    return _category(threads // WARP_SIZE), keys


def by_number(numbers: NDArray[np.float64], low: float, high: float, what: str) -> tuple[Pixels, list[LegendKey]]:
    colors = palette.ramp(numbers, low, high)
    if low == high:
        keys = [LegendKey(f"{what} {number_text(low)}", (int(palette.ramp(np.array([low]), low, high)[0]),))]
    else:
        keys = [LegendKey(f"{what} {number_text(low)} to {number_text(high)}", palette.RAMP)]
    if (colors == palette.NOT_A_NUMBER).any():
        keys.append(LegendKey("NaN or infinite", (palette.NOT_A_NUMBER,)))
    return colors, keys


def thread_labels(ids: Ints, color: Color, launch: Launch, role: str) -> Labels:
    """The text for cells that `by_thread` colours. `role` is what the thread did, such as "wrote"."""
    threads = ids.tolist()
    if color == "global":
        return Labels([str(id_) if id_ >= 0 else "" for id_ in threads], f"global ID of the thread that {role} it")
    size, of_thread, of_block = launch.block_threads, cache(launch.thread_label), cache(launch.block_label)
    if color == "warp":
        main = [str(id_ % size // WARP_SIZE) if id_ >= 0 else "" for id_ in threads]
    else:
        main = [of_thread(id_ % size).strip("()") if id_ >= 0 else "" for id_ in threads]
    blocks = [of_block(id_ // size).strip("()") if id_ >= 0 else "" for id_ in threads]
    what = "warp" if color == "warp" else "`threadIdx`"
    minor = [block and f"block {block}" for block in blocks]
    return Labels(main, f"{what} of the thread that {role} it", minor, "warp " if color == "warp" else "thread ")


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Values of any dtype as something to colour by."""
    if values.dtype.names:
        values = values[values.dtype.names[0]]
    with np.errstate(invalid="ignore", over="ignore"):
        return (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float64)


def number_text(number: float) -> str:
    return f"{int(number):,}" if float(number).is_integer() and abs(number) < 1e15 else f"{number:.4g}"


def value_text(value: Any) -> str:
    """An element's value, short enough for a cell."""
    if value.dtype.kind == "f":
        return str(int(value)) if abs(float(value)) < 1e7 and value == int(value) else f"{value:.4g}"
    return f"{value:.2g}" if value.dtype.kind == "c" else str(value)


def _category(numbers: Ints) -> Pixels:
    return (CATEGORIES[0] + numbers % len(CATEGORIES)).astype(np.uint8)


def _by_block(blocks: Ints, launch: Launch, step: tuple[float, float]) -> tuple[Pixels, list[LegendKey]]:
    grid = launch.grid
    if launch.blocks <= len(CATEGORIES):
        keys = [LegendKey(f"block {launch.block_label(block)}", (CATEGORIES[block],)) for block in range(launch.blocks)]
        return _category(blocks), keys

    side = _patch_side(blocks, grid, step) if min(step) < _FINEST_PATCH else 1
    if side == 1:
        label = f"one colour per block ({launch.blocks:,} blocks, so colours repeat)"
    else:
        group = " \N{MULTIPLICATION SIGN} ".join(f"{min(side, extent):,}" for extent in grid[: rank(grid)])
        label = f"one colour per {group} blocks (zoom in for single blocks)"
    if launch.blocks > _MOST_TABLED:
        return _category(_patches(_coordinates(blocks, grid), side)), [LegendKey(label, CATEGORIES)]
    x, y, z = (np.arange(extent) for extent in grid)  # a table is quicker than dividing for every pixel
    rows = _category(np.add.outer(np.arange(len(CATEGORIES)), _patches((x, 0, 0), side)))
    table = rows[_patches((0, y, z[:, None]), side) % len(CATEGORIES)]
    return table.take(blocks), [LegendKey(label, CATEGORIES)]


def _coordinates(blocks: NDArray[Any], grid: Dim3) -> tuple[Any, Any, Any]:
    rest = blocks // grid.x
    z = rest // grid.y if grid.z > 1 else 0
    return blocks - rest * grid.x, rest - z * grid.y, z


def _patches(coordinates: tuple[Any, Any, Any], side: int) -> Ints:
    """A number for each cube of blocks. Neighbours along x, y and z all get different ones, modulo nine."""
    x, y, z = coordinates
    return np.asarray(x // side + 3 * (y // side) + 4 * (z // side))


def _patch_side(blocks: Ints, grid: Dim3, step: tuple[float, float]) -> int:
    """How many blocks along each axis must share a colour, for the patches to be told apart."""
    side, axes = 1, []
    for lines, length in ((blocks, step[0]), (blocks.T, step[1])):
        some = lines[:: max(1, len(lines) // 16)]
        both = (some[:, 1:] >= 0) & (some[:, :-1] >= 0)
        room, changed = length * np.count_nonzero(both), both & (some[:, 1:] != some[:, :-1])
        pairs = np.stack([some[:, 1:][changed], some[:, :-1][changed]])
        axes.append((room, _coordinates(pairs.astype(np.int32), grid)))  # no run has more than 2**31 threads
    while side * 4 <= max(grid) and any(
        room < _FINEST_PATCH * np.count_nonzero(np.not_equal(*_patches(pairs, side))) for room, pairs in axes
    ):
        side *= 2
    return side
