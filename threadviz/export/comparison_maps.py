"""The maps of a comparison: one array in each version, wrapped alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain

from threadviz.analysis.comparing.matching import counterparts, output_counterparts
from threadviz.analysis.comparing.versions import Version
from threadviz.analysis.result import ArrayResult, Result
from threadviz.export.subject import Look, exported_run
from threadviz.render.array_cells import ArrayCells
from threadviz.render.array_sheets import drawn_width
from threadviz.render.axes import AxisTexts
from threadviz.render.cells import Cells
from threadviz.render.fault_styles import LegendKey
from threadviz.render.frame import Frame, draw
from threadviz.render.sheet import Bounds, default_width
from threadviz.render.viewport import BOTTOM, LEFT, RIGHT, TOP, Viewport


def maps_of(versions: Sequence[Version], look: Look, output: str | None) -> list[ArrayCells | None]:
    """Each version's map of the array that `look` names, under whichever name it has there, or None if it has none.

    If `look` names none, it is the `output`, or else the array that the version would show alone.
    """
    runs = [exported_run(version.result).result or version.result for version in versions]
    if look.array is not None:
        names = counterparts(versions, look.array)
    else:
        outputs = output_counterparts(versions, output) if output else [None] * len(runs)
        names = [name or look.array_in(run) for name, run in zip(outputs, runs, strict=True)]
    arrays = {run: run.arrays[name] for run, name in zip(runs, names, strict=True) if name}
    return [
        ArrayCells(run, arrays[run], look.color, look.show, _common_width(arrays, arrays[run]))
        if run in arrays
        else None
        for run in runs
    ]


def _common_width(arrays: Mapping[Result, ArrayResult], own: ArrayResult) -> int | None:
    """Where to wrap a global array, so that it lies like the others of its size: as the first that has rows does."""
    alike = {run: array for run, array in arrays.items() if array.size == own.size and array.block is None}
    stated = (array.shape[-1] if len(array.shape) > 1 else array.width for array in alike.values())
    found = (drawn_width(run, array) for run, array in alike.items())
    widths = chain(stated, (width for width in found if width != default_width(own.size)))
    return next(filter(None, widths), None) if own.block is None else None


def thumbnail(cells: Cells, width: int, height: int, ratio: int, bounds: Bounds | None = None) -> Frame:
    """A map without axes, whose cells start at the viewport's `LEFT` and `TOP` and take at most this room.

    With `bounds`, it has only those cells.
    """
    part, bounds = bounds, bounds or cells.sheet.bounds
    view = Viewport.fit(bounds, width + LEFT + RIGHT, height + TOP + BOTTOM)
    if part:
        right, bottom = math.ceil(part.width * view.scale_x) + LEFT, math.ceil(part.height * view.scale_y) + TOP
        view = replace(view, width=right + RIGHT, height=bottom + BOTTOM)
    view = replace(view, left=bounds.left - LEFT / view.scale_x, top=bounds.top - TOP / view.scale_y)
    return replace(draw(cells, view, ratio), top_axis=AxisTexts(), left_axis=AxisTexts())


def shared_keys(frames: Sequence[Frame]) -> list[LegendKey]:
    """The keys that need saying only once: those that all the maps have, those of lines, and the remarks."""
    keys = dict.fromkeys(key for frame in frames for key in frame.legend)
    return [key for key in keys if key.is_remark or key.line or all(key in frame.legend for frame in frames)]
