"""A map's pixels as a Pillow image, or as a PNG file."""

from io import BytesIO

from PIL import Image

from threadviz.render.palette import RGBA, Pixels


def to_image(pixels: Pixels) -> Image.Image:
    """The image of indices into the palette, or of rows of RGB."""
    image = Image.fromarray(pixels)
    if pixels.ndim == 2:
        image.putpalette(RGBA.tobytes(), "RGBA")
    return image


def to_png(pixels: Pixels) -> bytes:
    file = BytesIO()
    to_image(pixels).save(file, "png", compress_level=2)
    return file.getvalue()
