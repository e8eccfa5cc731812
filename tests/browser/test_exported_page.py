"""Saved pages, opened from disk with the network off. The viewer is held to what the explorer's own map says."""

import re
from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest

import threadviz as tv
from threadviz.api.trace import result_of

Image = pytest.importorskip("PIL.Image")
from threadviz.render import palette  # noqa: E402 - these need Pillow
from threadviz.render.array_cells import ArrayCells  # noqa: E402
from threadviz.render.frame import draw  # noqa: E402
from threadviz.render.viewport import Viewport  # noqa: E402

BORDER = tv.examples["border-fill"]


class Export:
    """One export, in a page or a frame."""

    def __init__(self, page, root):
        self.page, self.root, self.canvas = page, root, root.locator(".plot canvas")
        root.locator(".map[data-frames]").wait_for()

    def redrawn(self, action):
        frames = self.root.locator(".map").get_attribute("data-frames")
        action()
        self.root.locator(f".map:not([data-frames='{frames}'])").wait_for()

    def slide(self, name, key):
        self.redrawn(lambda: self.root.get_by_role("slider", name=name, exact=True).press(key))

    def click(self, name):
        self.redrawn(self.root.get_by_role("button", name=name, exact=True).first.click)

    def text(self, selector):
        return " ".join(self.root.locator(selector).all_inner_texts())

    def view(self, cells):
        return Viewport.fit(cells.sheet.bounds, round(self.canvas.bounding_box()["width"]), 480)

    def hover(self, x, y):
        self.canvas.hover(position={"x": x, "y": y}, force=True)
        return self.root.locator(".tooltip:visible > div").all_inner_texts()

    def hover_cell(self, cells, x, y):
        return self.hover(*self.view(cells).to_page(x + 0.5, y + 0.5))

    def pixels(self):
        url = self.canvas.evaluate("canvas => canvas.toDataURL()")
        return np.asarray(Image.open(BytesIO(b64decode(url.partition(",")[2]))), int)


@pytest.fixture
def page(_lab):
    """A page with no network. The test fails if it asks for anything but a file, or shows an error or a dialog."""
    context = _lab.page.context.browser.new_context(offline=True, viewport={"width": 1100, "height": 1000})
    page, problems = context.new_page(), []
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))
    yield page
    context.close()
    assert problems == []


@pytest.fixture
def opened(page, tmp_path):
    def opened(subject, **options):
        subject.save(tmp_path / "export.html", **options)
        page.goto((tmp_path / "export.html").as_uri())
        return Export(page, page)

    return opened


def cells_of(t, name, color="block", show=None):
    return ArrayCells(result_of(t), result_of(t).arrays[name], color, show)


def global_id(lines):
    return int(re.search(r"global ID (\d+)", " ".join(lines))[1])


def test_after_a_slider_moves_hover_gives_the_ids_of_that_trace(opened):
    export = opened(BORDER, cols=range(6, 10), block=[(4, 4), (16, 16), (64, 64)])
    export.slide("cols", "ArrowRight")
    export.slide("block", "ArrowLeft")
    export.click("fixed")
    t = BORDER.variants["fixed"].trace(block=(4, 4), cols=8)
    assert export.text(".launch-line code") == "fill_guarded[(2, 5), (4, 4)]"
    for at in (0, 13, 70, 135):
        lines = export.hover_cell(cells_of(t, "m"), at % 8, at // 8)
        assert (lines[0], global_id(lines)) == (f"m[{at}] = {t['m'].values[at]}", t["m"].writer[at])

    export.slide("block", "End")
    assert "at most 1024 threads" in export.text(".verdict")
    assert not export.canvas.is_visible()
    export.slide("block", "Home")
    assert export.canvas.is_visible()


@pytest.mark.parametrize(
    ("slug", "name", "color", "show"),
    [
        ("border-fill", "m", "block", "writes"),
        ("border-fill", "m", "value", "writes"),
        ("border-fill", "m", "count", "writes"),
        ("swapped-xy", "image", "warp", "writes"),
        ("index-3d", "volume", "thread", "writes"),
        ("histogram", None, "global", "reads"),
        ("short-copy", "c", "block", "writes"),
    ],
)
def test_the_map_is_the_explorers_own(opened, slug, name, color, show):
    t = tv.examples[slug].trace()
    name = name or next(iter(t.arrays))
    export, cells = opened(t, array=name, color=color, show=show), cells_of(t, name, color, show)
    view, bounds = export.view(cells), cells.sheet.bounds
    frame = draw(cells, view)
    assert export.text(".legend > *") == " ".join(key.label.replace("`", "") for key in frame.legend)

    wanted = np.asarray(palette.to_image(frame.pixels).convert("RGBA"), int)
    same = np.abs(export.pixels() - wanted).max(axis=2) < 8
    for texts in frame.texts:  # which the browser draws in its own typeface
        for x, y, text, _ in texts.items:
            half = len(text) * texts.size * (0.7 if texts.align == "end" else 0.4) + 2
            same[max(0, int(y - texts.size)) : int(y + texts.size), max(0, int(x - half)) : int(x + half)] = True
    assert same.mean() > 0.995

    for share_x, share_y in [(0, 0), (0.1, 0.3), (0.95, 0.4), (0.3, 0.9)] * (view.scale > 3):
        cell = bounds.left + int(share_x * bounds.width), bounds.top + int(share_y * bounds.height)
        assert export.hover_cell(cells, *cell) == cells.describe(*cell)


def test_zooming_in_on_a_large_map_gives_exact_ids(opened):
    t = tv.examples["short-copy"].trace()
    export = opened(t)

    def element_at(x, y):
        lines = export.hover(x, y)
        at = int(re.match(r"c\[(\d+)\]", lines[0])[1])
        assert global_id(lines) == t["c"].writer[at]
        return at

    whole = element_at(300, 100)
    for _ in range(6):
        export.redrawn(lambda: export.page.mouse.wheel(0, -200))
    assert "In each cell" in export.text(".legend")
    near = element_at(300, 100)
    assert element_at(300 + 64 * export.view(cells_of(t, "c")).scale, 100) == near + 1
    export.page.mouse.down()
    export.redrawn(lambda: export.hover(200, 300))
    export.page.mouse.up()
    assert element_at(300, 100) < near - 688
    export.click("Show")
    assert export.root.locator(".spot").is_visible()
    export.click("Whole map")
    assert element_at(300, 100) == whole


def test_markup_in_names_stories_and_source_stays_text(opened):
    def fill(out):
        out[0] = 1  # </script></template><img src=x onerror=alert(1)> <!--
        print("</script><img src=x onerror=alert(2)>")

    text = "</script></title><img src=x onerror=alert(3)>"
    variants = {text: tv.Problem(fill, 1, 2, (np.zeros(1),))}
    problem = tv.Problem(fill, 1, 1, (np.zeros(1),), sizes={text: 1}, name=text, story=f"`{text}`", variants=variants)
    export = opened(problem)
    assert export.page.title() == export.text(".name") == export.text(".story") == text
    assert (export.text(".variants > :last-child"), export.text(".sliders span").count(text)) == (text, 1)
    assert "# </script></template><img src=x onerror=alert(1)> <!--" in export.text(".source")
    assert "<img src=x onerror=alert(2)>" in export.root.locator(".output pre").text_content()
    assert (export.page.locator("img").count(), export.page.locator("script").count()) == (0, 1)


def test_exports_share_a_page_pasted_or_in_frames(page, tmp_path):
    replace(BORDER, variants=None).save(tmp_path / "one.html", cols=[7, 8])
    tv.examples["index-3d"].trace().save(tmp_path / "two.html")
    one, two = ((tmp_path / name).read_text(encoding="utf-8") for name in ("one.html", "two.html"))
    frame = '<iframe sandbox="allow-scripts" src="one.html?theme=dark" width="900" height="900"></iframe>'
    (tmp_path / "site.html").write_text(f"<!doctype html>{frame}{one}{two}{one}", encoding="utf-8")
    page.goto((tmp_path / "site.html").as_uri())
    first, second, third = (Export(page, page.locator(".threadviz-export").nth(at)) for at in range(3))
    framed = Export(page, page.frame_locator("iframe"))
    third.slide("cols", "End")
    titles = [export.text(".title") for export in (first, third, framed)]
    assert titles == ["m: 119 elements", "m: 136 elements", "m: 119 elements"]
    assert second.text(".title").startswith("volume")
    inks = [export.canvas.evaluate("canvas => getComputedStyle(canvas).color") for export in (first, framed)]
    assert inks == ["rgb(0, 0, 0)", "rgb(255, 255, 255)"]


def test_the_explorers_menu_downloads_a_page_that_opens_on_its_launch(notebook, page, tmp_path):
    notebook.run("saved = tv.explore(tv.examples['border-fill'])\nsaved.sizes = {'cols': 5, 'rows': 4}\nsaved")
    with notebook.page.expect_download() as download:
        notebook.page.get_by_label("Save as").last.select_option("sliders")
    assert download.value.suggested_filename == "border-fill.html"
    download.value.save_as(tmp_path / "download.html")
    notebook.python("saved.close()")
    page.goto((tmp_path / "download.html").as_uri())
    export = Export(page, page)
    assert export.text(".title") == "m: 20 elements"
    export.slide("rows", "End")
    assert export.text(".title") == "m: 25 elements"
