import colorsys
from io import BytesIO

import numpy as np
from PIL import Image, ImageColor

from threadviz.render import images, palette


def test_red_and_orange_are_kept_for_faults():
    for color in (*palette.CATEGORIES, *palette.RAMP):
        hue = colorsys.rgb_to_hsv(*ImageColor.getrgb(palette.css(color)))[0] * 360
        assert 70 < hue < 290


def test_the_ramp_takes_any_float():
    most = np.finfo(float).max
    colors = palette.ramp(np.array([-most, most, np.nan, np.inf]), -most, most)
    assert colors.tolist() == [palette.RAMP[0], palette.RAMP[-1], palette.NOT_A_NUMBER, palette.NOT_A_NUMBER]


def test_a_png_lets_the_page_through():
    pixels = np.array([[palette.CLEAR, palette.STRONG["error"]]], np.uint8)
    image = Image.open(BytesIO(images.to_png(pixels))).convert("RGBA")
    assert np.asarray(image).tolist() == [[[0, 0, 0, 0], [0xD9, 0x2B, 0x3A, 255]]]


def test_text_has_contrast_on_every_colour_in_both_themes():
    for color, (*rgb, alpha) in enumerate(palette.RGBA.tolist()):
        for paper, page_ink in ((255, "#212121"), (17, "#ffffff")):
            seen = "#" + bytes(round(paper + (level - paper) * alpha / 255) for level in rgb).hex()
            ink = palette.ink_on(color)
            assert palette._contrast(page_ink if ink == palette.PAGE_INK else ink, seen) > 4.3
