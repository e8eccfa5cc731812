"""A map's pixels as a Pillow image, or as a PNG file."""

from io import BytesIO

from PIL import Image

from threadviz.render.palette import RGBA, Pixels


def to_image(pixels: Pixels) -> Image.Image:
    image = Image.fromarray(pixels)
    image.putpalette(RGBA.tobytes(), "RGBA")
    return image


def to_png(pixels: Pixels) -> bytes:
    file = BytesIO()
    to_image(pixels).save(file, "png", compress_level=2)
    return file.getvalue()
