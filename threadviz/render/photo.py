"""An array as the image that it holds, with its holes and races hatched."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording.words import counted
from threadviz.model.kernel import Space
from threadviz.model.launch import rank
from threadviz.model.marks import Mark, has
from threadviz.render import palette
from threadviz.render.array_sheets import natural_width
from threadviz.render.coloring import number_text
from threadviz.render.fault_styles import FaultStyle, LegendKey, stencil
from threadviz.render.faults import Layer, hole_style, severity_of
from threadviz.render.pixel_grid import grown

_COLOR_CHANNELS = (3, 4)
_CHANNEL_NAMES = {1: "grey", 3: "RGB", 4: "RGBA, alpha not shown"}
_FEWEST_ELEMENTS, _SHORTEST_MATRIX_SIDE = 4, 4  # of an array that is worth showing as an image
_COMPARED_ROWS = 64  # to tell which width makes a smooth image

_RATIO = 2  # pixels to the point
_SIDE, _SHORTEST_SIDE = 360 * _RATIO, 8  # pixels
_VISIBLE_ZOOM = 3  # pixels to one of the image's, below which a marked one is enlarged
_BRIGHTEST = 255


@dataclass(frozen=True)
class PhotoFormat:
    """How an array's elements make pixels."""

    width: int
    channels: int
    planar: bool = False
    """Whether each channel is an image of its own, and not interleaved."""

    def pixels(self, values: NDArray[Any]) -> NDArray[Any]:
        """The values in the shape (height, width, channels). A last row that is not full is padded with zeros."""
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
    """Whether an array's type and shape, or for a flat one the launch, suggest an image."""
    shape = array.shape
    if array.space != Space.GLOBAL or array.dtype.kind not in "biuf" or math.prod(shape) < _FEWEST_ELEMENTS:
        return False
    if len(shape) == 1:
        return bool(array.width) or array.dtype == np.uint8 or _launch_axes(result) == 2
    if len(shape) == 2:
        return min(shape) >= _SHORTEST_MATRIX_SIDE
    return len(shape) == 3 and (shape[2] in _CHANNEL_NAMES or shape[0] in _COLOR_CHANNELS)


def guess_format(array: ArrayResult, result: Result) -> PhotoFormat:
    """The likeliest layout of an array that `may_be_image`."""
    shape = array.shape
    if len(shape) == 3:
        if shape[2] in _CHANNEL_NAMES:
            return PhotoFormat(width=shape[1], channels=shape[2])
        return PhotoFormat(width=shape[2], channels=shape[0], planar=True)
    channels = _channels(array, result)
    if len(shape) == 2:
        if shape[1] % channels or shape[1] == channels:
            return PhotoFormat(width=shape[1], channels=1)
        return PhotoFormat(shape[1] // channels, channels)
    return PhotoFormat(_width_of_flat(array, result, channels), channels)


def _width_of_flat(array: ArrayResult, result: Result, channels: int) -> int:
    """The width of a flat image. The array does not say, so the launch and its arguments are asked."""
    size = math.prod(array.shape)
    row = natural_width(array, result.launch)
    laid_out = array.width or _launch_axes(result) > 1
    if laid_out and size % row == 0 and row % channels == 0:
        return row // channels
    count = size // channels
    candidates = (*_integer_arguments(result), math.isqrt(count))
    sides = [side for side in candidates if 1 < side < count and count % side == 0]
    values = array.records.values()

    def roughness(side: int) -> float:
        """How much the rows differ at this width. In a real image, each is much like the next."""
        head = np.nan_to_num(values[: _COMPARED_ROWS * side * channels].astype(np.float64))
        return float(np.abs(head[side * channels :] - head[: -side * channels]).mean())

    return min(sides, key=roughness, default=max(row // channels, 1))


def _launch_axes(result: Result) -> int:
    return max(rank(result.launch.grid), rank(result.launch.block))


def _integer_arguments(result: Result) -> list[int]:
    return [int(scalar) for scalar in result.recording.scalars if scalar.dtype.kind in "iu"]


def _channels(array: ArrayResult, result: Result) -> int:
    """How many elements make a pixel: what makes the size the product of two arguments, or another array's size."""
    size, sides = math.prod(array.shape), _integer_arguments(result)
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
    sample = array.sample(np.arange(min(size, max(_COLOR_CHANNELS) + 1)))
    ids = sample.writer if array.stored else sample.reader
    run = int(np.argmax(ids != ids[0]))  # a thread that handles one pixel touches its channels and no more
    return run if run in _COLOR_CHANNELS and size % run == 0 else 1


def photo(result: Result, array: ArrayResult, layout: PhotoFormat, before: NDArray[Any] | None = None) -> Photo:
    """The array after the run, or with `before`, those values and no marks."""
    pixels = layout.pixels(array.records.values() if before is None else before)
    height, width = pixels.shape[:2]
    zoom = _SIDE / max(height, width)
    if zoom > 1:
        zoom = math.floor(zoom)
    rows, columns = _shown_places(height, zoom), _shown_places(width, zoom)
    levels, scale = _levels(pixels[..., :3], pixels[np.ix_(rows, columns)][..., :3])
    canvas = np.array(np.broadcast_to(levels, (len(rows), len(columns), 3)))
    keys = []
    for layer in _layers(result, array) if before is None else ():
        marked = layout.pixels(layer.where).any(axis=2)
        shown = np.logical_or.reduceat(np.logical_or.reduceat(marked, rows, axis=0), columns, axis=1)
        if zoom < _VISIBLE_ZOOM:  # one pixel among millions must stay visible
            shown = grown(shown, _RATIO)
        _hatch(canvas, shown, layer.style)
        label = f"{layer.style.label} ({counted(int(np.count_nonzero(marked)), 'pixel')})"
        keys.append(LegendKey(label, style=layer.style))
    caption = f"{width:,} wide, {height:,} high, {_CHANNEL_NAMES[layout.channels]}. {scale}"
    return Photo(Image.fromarray(canvas), caption, tuple(keys))


def _shown_places(length: int, zoom: float) -> NDArray[np.int64]:
    """Along one side: which of the image's pixels each of the photo's shows."""
    count = max(round(length * zoom), _SHORTEST_SIDE)
    return np.arange(count) * length // count


def _hatch(canvas: NDArray[np.uint8], where: NDArray[np.bool_], style: FaultStyle) -> None:
    """Draw a style's pattern on some pixels, and a line of one point just inside their edge."""
    near_edge = grown(np.pad(~where, 1, constant_values=True), _RATIO)[1:-1, 1:-1]
    inked = where & (near_edge | stencil(style.pattern, *where.shape, _RATIO))
    canvas[inked] = ImageColor.getrgb(palette.css(palette.STRONG[style.severity]))


def _layers(result: Result, array: ArrayResult) -> list[Layer]:
    """The holes and the races, which are the faults that leave an image's pixels in doubt."""
    layers = []
    if array.stored and array.count(Mark.WRITTEN) < math.prod(array.shape):
        layers.append(Layer(hole_style(result, array), ~has(array.marks, Mark.WRITTEN)))
    if array.count(Mark.RACE_ERROR):
        style = FaultStyle("race: order decides", severity_of(result, array, "race"), "crossed", "hollow")
        layers.append(Layer(style, has(array.marks, Mark.RACE_ERROR)))
    return layers


def _levels(everything: NDArray[Any], shown: NDArray[Any]) -> tuple[NDArray[np.uint8], str]:
    """The brightness of the `shown` values, from 0 to 255, and a sentence that says how they were scaled."""
    low, high = _value_range(everything)
    span = high / 2 - low / 2  # halved, so that the largest floats do not overflow
    share = (np.nan_to_num(shown.astype(np.float64), nan=low).clip(low, high) / 2 - low / 2) / (span or 1)
    sentence = f"Black is {number_text(low)}, and brightest is {number_text(high)}."
    return np.rint(share * _BRIGHTEST).astype(np.uint8), sentence


def _value_range(values: NDArray[Any]) -> tuple[float, float]:
    """The values of black and of white. The usual ones are kept, so that an output can be compared with its input."""
    if values.dtype == np.uint8:
        return 0, _BRIGHTEST
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if low < 0:
        return low, high
    if high <= 1:
        return 0, 1
    return 0, _BRIGHTEST if _BRIGHTEST // 2 < high <= _BRIGHTEST else high
