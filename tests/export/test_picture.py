from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import threadviz as tv

Image = pytest.importorskip("PIL.Image")
pytest.importorskip("jinja2")
from threadviz.export.drawing import length, wrapped  # noqa: E402 - it needs Pillow and Jinja
from threadviz.export.spans import prose  # noqa: E402

RED, ORANGE, FIRST_BLOCK, WHITE = (0xD9, 0x2B, 0x3A), (0xF5, 0x9A, 0x23), (0x7F, 0xB2, 0xF0), (255, 255, 255)


def svg_lines(subject, **options):
    subject.save("map.svg", **options)
    return ["".join(text.itertext()) for text in ElementTree.parse("map.svg").iterfind(".//{*}text")]


def share(image, color):
    return np.mean((np.asarray(image.convert("RGB")) == color).all(axis=2))


def test_an_svg_has_the_launch_verdict_axes_labels_and_legend_as_text(border):
    lines = svg_lines(border)
    assert lines[0].startswith("fill[(1, 2), (16, 16)]")
    assert border.findings[0].message.replace("`", "") in "".join(lines)
    assert {"m: 119 elements", "index", "112", "6,0", "block (0,0)", "outside the array (251 stores)"} <= set(lines)


def test_a_png_is_fit_for_print(border):
    border.save("map.png")
    with Image.open("map.png") as image:
        assert image.info["dpi"][0] >= 300
        assert image.width / image.info["dpi"][0] == pytest.approx(7.5, abs=0.01)
        assert border.findings[0].message in image.info["Description"]
        assert share(image, ORANGE) > max(share(image, RED), share(image, FIRST_BLOCK))
        assert min(share(image, RED), share(image, FIRST_BLOCK)) > 0.002


@pytest.mark.parametrize(("slug", "options"), [("index-2d", {}), ("border-fill", {}), ("tiled-matmul", {"block": 1})])
def test_a_slide_is_16_by_9_with_no_label_under_14_points(slug, options):
    tv.examples[slug].trace().save("slide.svg", slide=True, **options)
    root = ElementTree.parse("slide.svg").getroot()
    _, _, width, height = map(float, root.get("viewBox").split())
    texts = list(root.iterfind(".//{*}text"))
    assert width / height == pytest.approx(16 / 9)
    assert min(float(text.get("font-size")) for text in texts) * 960 / width >= 14
    assert all(0 < float(text.get("x")) < width and 0 < float(text.get("y")) < height for text in texts)


def test_a_picture_has_no_directions_to_controls():
    story = "Each thread writes `drag[i]`. Drag the grid's x down. It is right. Open the Warps tab."
    assert svg_lines(replace(tv.examples["index-1d"], story=story))[1] == "Each thread writes drag[i]. It is right."


def test_the_look_can_be_chosen(border):
    assert "warps 0 to 7" in svg_lines(border, color="warp")
    assert "not read" in svg_lines(border, show="reads")
    for wrong, said in [({"color": "pink"}, "'warp'"), ({"show": "all"}, "'reads'"), ({"array": "x"}, "has: `m`")]:
        for subject, name in ((border, "x.png"), (border, "x.html"), (tv.examples["border-fill"], "x.json")):
            with pytest.raises(tv.ThreadvizError, match=said):
                subject.save(name, **wrong)
    assert [path.name for path in Path().iterdir()] == ["map.svg"]


def test_text_stays_text_in_an_svg():
    name = "</svg><script>alert(1)</script> & $x$"
    problem = replace(tv.examples["border-fill"], name=name, story="<img src=x onerror=alert(1)> \x00 \ud800 ]]>")
    assert svg_lines(problem)[:2] == [name, r"<img src=x onerror=alert(1)> \x00 \ud800 ]]>"]
    tags = {element.tag.partition("}")[2] for element in ElementTree.parse("map.svg").iter()}
    assert tags == {"svg", "title", "desc", "rect", "image", "text", "tspan"}


@pytest.mark.parametrize("text", ["word " * 60, "W" * 300, "see `a[i]`, and " * 20])
def test_long_text_wraps_and_loses_nothing(text):
    lines = wrapped(prose(text), 12, 200, 100)
    assert "".join(run.text for line in lines for run in line) == text.replace("`", "")
    assert all(length(line, 12) < 205 and not line[0].text.startswith(",") for line in lines)
    assert wrapped(prose(text), 12, 200, 2)[-1][-1].text.endswith("\N{HORIZONTAL ELLIPSIS}")


def test_a_trace_shows_itself_as_a_picture_and_its_report(border):
    data, metadata = border._repr_mimebundle_(include=None, exclude=None)
    assert data.keys() == {"image/png", "text/plain"}
    assert data["text/plain"] == repr(border)
    image = Image.open(BytesIO(b64decode(data["image/png"])))
    assert image.width == 2 * metadata["image/png"]["width"]
    assert share(image, WHITE) > 0.3
    assert share(image, ORANGE) > 0.01
