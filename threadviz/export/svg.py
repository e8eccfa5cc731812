"""A drawing as an SVG file, in which text stays text."""

from base64 import b64encode

from threadviz.export import templates
from threadviz.export.drawing import BASELINE, Drawing
from threadviz.render import images


def to_svg(drawing: Drawing) -> bytes:
    encoded = [b64encode(images.to_png(bitmap.pixels)).decode() for bitmap in drawing.bitmaps]
    return templates.render("picture.svg", drawing=drawing, encoded=encoded, baseline=BASELINE).encode()
