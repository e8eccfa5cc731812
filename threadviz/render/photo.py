"""An array as the image that it holds, with its holes and races hatched."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from threadviz.analysis.result import ArrayResult, Result
from threadviz.model.kernel import Space
from threadviz.model.launch import rank
from threadviz.model.marks import Mark, has
from threadviz.render import palette
from threadviz.render.array_cells import natural_width
from threadviz.render.coloring import number_text
from threadviz.render.fault_styles import FaultStyle, LegendKey, stencil
from threadviz.render.faults import severity_of
from threadviz.render.highlight import grown

_COLOR_CHANNELS = (3, 4)
_SIDE = 720  # pixels: twice the points that it is shown at


@dataclass(frozen=True)
class PhotoFormat:
    """How an array's elements make pixels."""

    width: int
    channels: int
    planar: bool = False
    """Whether each channel is an image of its own, and not interleaved."""

    def pixels(self, values: NDArray[Any]) -> NDArray[Any]:
        """Shape (height, width, channels). A last row that is not full is padded with zeros."""
        if self.planar:
            return np.moveaxis(values, 0, -1)
        flat = values.reshape(-1)
        if short := -flat.size % (self.width * self.channels):
            flat = np.pad(flat, (0, short))
        return flat.reshape(-1, self.width, self.channels)


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    caption: str
    keys: tuple[LegendKey, ...]


def may_be_image(array: ArrayResult, result: Result) -> bool:
    shape = array.shape
    if array.space != Space.GLOBAL or array.dtype.kind not in "biuf" or math.prod(shape) < 4:
        return False
    if len(shape) == 1:
        return (
            bool(array.width)
            or array.dtype == np.uint8
            or max(map(rank, (result.launch.grid, result.launch.block))) == 2
        )
    return (len(shape) == 2 and min(shape) >= 4) or (
        len(shape) == 3 and (shape[2] in (1, *_COLOR_CHANNELS) or shape[0] in _COLOR_CHANNELS)
    )


def guess_format(array: ArrayResult, result: Result) -> PhotoFormat:
    """A flat array does not say how it is laid out, so the launch and its arguments are asked."""
    shape, size = array.shape, math.prod(array.shape)
    if len(shape) == 3:
        return (
            PhotoFormat(shape[1], shape[2])
            if shape[2] in (1, *_COLOR_CHANNELS)
            else PhotoFormat(shape[2], shape[0], True)
        )
    channels = _channels(array, result)
    if len(shape) == 2:
        return (
            PhotoFormat(shape[1], 1)
            if shape[1] % channels or shape[1] == channels
            else PhotoFormat(shape[1] // channels, channels)
        )
    row = natural_width(array, result.launch)
    laid_out = array.width or max(rank(result.launch.grid), rank(result.launch.block)) > 1
    if laid_out and size % row == 0 and row % channels == 0:
        return PhotoFormat(row // channels, channels)
    count = size // channels
    sides = [side for side in (*_whole_arguments(result), math.isqrt(count)) if 1 < side < count and count % side == 0]
    values = array.records.values()

    def roughness(side: int) -> float:
        """In a real image, each row is much like the next."""
        head = np.nan_to_num(values[: 64 * side * channels].astype(np.float64))
        return float(np.abs(head[side * channels :] - head[: -side * channels]).mean())

    return PhotoFormat(min(sides, key=roughness, default=max(row // channels, 1)), channels)


def _whole_arguments(result: Result) -> list[int]:
    return [int(scalar) for scalar in result.recording.runner.plan.scalars if scalar.dtype.kind in "iu"]


def _channels(array: ArrayResult, result: Result) -> int:
    size, sides = math.prod(array.shape), _whole_arguments(result)
    areas = {width * height for at, width in enumerate(sides) for height in sides[:at]}
    if size in areas:
        return 1
    if array.dtype == np.uint8 or len(array.shape) == 1:
        areas |= {math.prod(other.shape) for other in result.arrays.values() if other.space == Space.GLOBAL}
    for channels in _COLOR_CHANNELS:
        if size % channels == 0 and size // channels in areas:
            return channels
    if array.dtype != np.uint8:
        return 1
    sample = array.sample(np.arange(min(size, 5)))
    ids = sample.writer if array.stored else sample.reader
    run = int(np.argmax(ids != ids[0]))  # a thread that handles one pixel touches its channels and no more
    return run if run in _COLOR_CHANNELS and size % run == 0 else 1


def photo(result: Result, array: ArrayResult, layout: PhotoFormat, before: NDArray[Any] | None = None) -> Photo:
    """The array after the run, or with `before`, those values and no marks."""
    pixels = layout.pixels(array.records.values() if before is None else before)
    height, width = pixels.shape[:2]
    zoom = _SIDE / max(height, width)
    zoom = math.floor(zoom) if zoom > 1 else zoom
    rows, columns = (np.arange(count := max(round(side * zoom), 8)) * side // count for side in (height, width))
    levels, scale = _levels(pixels[..., :3], pixels[np.ix_(rows, columns)][..., :3])
    canvas = np.array(np.broadcast_to(levels, (len(rows), len(columns), 3)))
    keys = []
    for sign, marked in _marks(result, array) if before is None else ():
        where = layout.pixels(marked).any(axis=2)
        pooled = np.logical_or.reduceat(np.logical_or.reduceat(where, rows, axis=0), columns, axis=1)
        pooled = grown(pooled, 2) if zoom < 3 else pooled  # one pixel among millions must stay visible
        rim = pooled & grown(np.pad(~pooled, 1, constant_values=True), 2)[1:-1, 1:-1]
        ink = rim | pooled & stencil(sign.pattern, *pooled.shape, 2)
        canvas[ink] = ImageColor.getrgb(palette.css(palette.STRONG[sign.severity]))
        count = np.count_nonzero(where)
        keys.append(LegendKey(f"{sign.label} ({count:,} pixel{'s' * (int(count) != 1)})", sign=sign))
    kind = {1: "grey", 3: "RGB", 4: "RGBA, alpha not shown"}[layout.channels]
    return Photo(Image.fromarray(canvas), f"{width:,} wide, {height:,} high, {kind}. {scale}", tuple(keys))


def _marks(result: Result, array: ArrayResult) -> list[tuple[FaultStyle, NDArray[np.bool_]]]:
    found = []
    if array.stored and array.count(Mark.WRITTEN) < math.prod(array.shape):
        label = "never written" if result.complete else "not written when the run was stopped"
        sign = FaultStyle(label, severity_of(result, array, "unwritten"), "rising", "hollow")
        found.append((sign, ~has(array.marks, Mark.WRITTEN)))
    if array.count(Mark.RACE_ERROR):
        sign = FaultStyle("race: depends on the schedule", severity_of(result, array, "race"), "crossed", "hollow")
        found.append((sign, has(array.marks, Mark.RACE_ERROR)))
    return found


def _levels(everything: NDArray[Any], shown: NDArray[Any]) -> tuple[NDArray[np.uint8], str]:
    """Brightness from 0 to 255, and a sentence that says how it was scaled."""
    low, high = 0.0, 255.0
    if everything.dtype != np.uint8:
        finite = everything[np.isfinite(everything)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        if low >= 0:  # the usual ranges of images are kept, so that an output can be compared with its input
            low, high = 0.0, 1.0 if high <= 1 else 255.0 if 127 < high <= 255 else high
    share = (np.nan_to_num(shown.astype(np.float64), nan=low).clip(low, high) / 2 - low / 2) / (high / 2 - low / 2 or 1)
    return np.rint(share * 255).astype(np.uint8), f"Black is {number_text(low)}, and brightest is {number_text(high)}."
