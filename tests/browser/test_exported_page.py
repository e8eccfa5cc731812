"""Saved pages, opened from disk with the network off. The viewer is held to what the explorer's own map says."""

import re
from base64 import b64decode
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of

Image = pytest.importorskip("PIL.Image")
from threadviz.render import palette  # noqa: E402 - these need Pillow
from threadviz.render.array_cells import ArrayCells  # noqa: E402
from threadviz.render.frame import draw  # noqa: E402
from threadviz.render.viewport import Viewport  # noqa: E402

BORDER = tv.examples["border-fill"]
RECORD_PEN = Path(__file__).with_name("record_pen.js")
BASELINE = 0.36  # of a font's size: from the middle of a line, which a frame gives, to where a canvas writes

# A canvas keeps its colours multiplied by their alpha, so a see-through one comes back changed.
THROUGH_A_CANVAS = """(rgba) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: rgba.length, height: 1 });
    canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(rgba.flat()), rgba.length), 0, 0);
    return canvas.toDataURL();
}"""


PAGE_INK = """(canvas) => {
    const pen = document.createElement("canvas").getContext("2d");
    pen.fillStyle = getComputedStyle(canvas).color;
    return pen.fillStyle;
}"""


def decoded(url):
    return np.asarray(Image.open(BytesIO(b64decode(url.partition(",")[2]))).convert("RGBA"))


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

    def wrong_pixels(self, frame):
        """The row and column of each pixel that is not the frame's."""
        (colors,) = decoded(self.page.evaluate(THROUGH_A_CANVAS, palette.RGBA.tolist()))
        painted = decoded(self.canvas.evaluate("canvas => canvas.toDataURL()"))
        return np.argwhere((painted != colors[frame.pixels]).any(axis=2)).tolist()

    def assert_shows(self, frame):
        """Hold the map to a frame: every pixel, text, ring and entry of the legend. The page must `RECORD_PEN`."""
        assert self.text(".legend > *").strip() == " ".join(key.label.replace("`", "") for key in frame.legend)
        assert self.wrong_pixels(frame) == []
        written = self.canvas.evaluate("canvas => canvas.written")
        assert written["rings"] == [pytest.approx(ring._asdict()) for ring in frame.rings]
        page_ink = self.canvas.evaluate(PAGE_INK)
        wanted = [
            {
                "text": item.text,
                "x": item.x,
                "baseline": item.y + BASELINE * texts.size,
                "size": texts.size,
                "align": "center" if texts.align == "middle" else "end",
                "color": page_ink if item.color == palette.PAGE_INK else item.color,
            }
            for texts in frame.texts
            for item in texts.items
        ]
        written["texts"].sort(key=lambda text: (text["text"], round(text["x"]), text["baseline"]))
        wanted.sort(key=lambda text: (text["text"], round(text["x"]), text["baseline"]))
        assert written["texts"] == [pytest.approx(text, abs=0.06) for text in wanted]  # a frame rounds its sizes


@pytest.fixture
def ratio():
    """The screen's pixels to a point. A test may give its own."""
    return 1


@pytest.fixture
def page(_lab, ratio):
    """A page with no network. The test fails if it asks for anything but a file, or shows an error or a dialog."""
    browser = _lab.page.context.browser
    context = browser.new_context(offline=True, viewport={"width": 1100, "height": 1000}, device_scale_factor=ratio)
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
    page.add_init_script(path=RECORD_PEN)

    def opened(subject, **options):
        subject.save(tmp_path / "export.html", **options)
        page.goto((tmp_path / "export.html").as_uri())
        return Export(page, page)

    return opened


def cells_of(t, name, color="block", show=None):
    return ArrayCells(result_of(t), result_of(t).arrays[name], color, show)


def zoomed_in(view, bounds, steps):
    """The view after so many clicks on "Zoom in"."""
    scale = min(view.scale * 2**steps, 160)
    closer = replace(view, scale_x=max(scale, view.scale_x), scale_y=max(scale, view.scale_y))
    return closer.centered(bounds.left + bounds.width / 2, bounds.top + bounds.height / 2)


def scatter(out, where, values):
    i = cuda.grid(1)
    if i < where.size:
        out[where[i]] = values[i]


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
        ("histogram", "counts", "block", "writes"),
        ("forgotten-offset", "out", "global", "writes"),
        ("thread-census", "count", "block", "writes"),
        ("short-copy", "c", "block", "writes"),
    ],
)
@pytest.mark.parametrize("ratio", [1, 2])
def test_the_map_is_the_explorers_own(opened, slug, name, color, show, ratio):
    t = tv.examples[slug].trace()
    name = name or next(iter(t.arrays))
    export, cells = opened(t, array=name, color=color, show=show), cells_of(t, name, color, show)
    view, bounds = export.view(cells), cells.sheet.bounds
    export.assert_shows(draw(cells, view, ratio))

    for share_x, share_y in [(0, 0), (0.1, 0.3), (0.95, 0.4), (0.3, 0.9)] * (view.scale > 3):
        cell = bounds.left + int(share_x * bounds.width), bounds.top + int(share_y * bounds.height)
        assert export.hover_cell(cells, *cell) == cells.describe(*cell)

    for steps in (1, 2, 3):
        export.click("Zoom in")
        export.assert_shows(draw(cells, zoomed_in(view, bounds, steps), ratio))


@pytest.mark.parametrize(("ratio", "size"), [(1, 300_000), (3, 300_000), (2, 9_000)])
def test_small_faults_are_spread_and_ringed_as_in_the_explorer(opened, ratio, size):
    where = np.arange(size)
    where[[0, size // 2 + 123, -1]] = 7, size // 2 + 1000, size + 400  # holes, races and a store outside
    t = tv.trace(scatter, 2344, 128, (np.zeros(where.size), where, where / 1.0))
    export, cells = opened(t), cells_of(t, "out")
    export.assert_shows(frame := draw(cells, export.view(cells), ratio))
    assert frame.rings
    for index in (7, size // 2 + 1000):
        cell = cells.cell_of((index,))
        assert export.hover_cell(cells, *cell) == cells.describe(*cell)


def test_writers_meet_in_shared_memory_as_in_the_explorer(opened):
    def crowd(out):
        tile = cuda.shared.array(3, np.int32)
        tile[cuda.threadIdx.x % 5] = cuda.threadIdx.x

    t = tv.trace(crowd, 12, 17, (np.zeros(1),))
    export, cells = opened(t), cells_of(t, "tile")
    export.assert_shows(frame := draw(cells, export.view(cells)))
    assert frame.split_labels
    for index in range(5):
        cell = cells.cell_of((index,))
        assert export.hover_cell(cells, *cell) == cells.describe(*cell)


@pytest.mark.parametrize(("name", "ratio"), [("out", 1), ("sram", 2)])
def test_tiles_and_regions_are_the_explorers_own(opened, name, ratio):
    def tiles(out):
        sram, (x, y) = cuda.shared.array(0, np.float32), cuda.grid(2)
        t = cuda.threadIdx.y * 8 + cuda.threadIdx.x
        keys, values = sram[:256], sram[256:512]
        for at in range(4):
            keys[t * 4 + at] = values[at * 64 + t] = at
            out[2 * y + at // 2, 2 * x + at % 2 - (x == 8 and y == 4)] = at
        sram[520 + t] = 1

    t = tv.trace(tiles, (5, 2), (8, 8), (np.zeros((32, 80), np.int8),), shared_bytes=4 * 560, backend="python")
    export, cells = opened(t, array=name), cells_of(t, name)
    view = export.view(cells)
    export.assert_shows(frame := draw(cells, view, ratio))
    assert any(key.line for key in frame.legend) or name == "sram"
    cell = cells.cell_of((300,) if name == "sram" else (3, 3))
    assert export.hover_cell(cells, *cell) == cells.describe(*cell)
    for steps in (1, 2):
        export.click("Zoom in")
        export.assert_shows(draw(cells, zoomed_in(view, cells.sheet.bounds, steps), ratio))


@pytest.mark.parametrize("size", [60, 300_000])
def test_one_wrong_cell_fails_the_comparison(opened, size):
    t = tv.trace(scatter, size // 20, 20, (np.zeros(size), np.arange(size), np.zeros(size)))
    export, cells = opened(t), cells_of(t, "out")
    view = export.view(cells)
    assert export.wrong_pixels(draw(cells, view)) == []
    shade = cells.shade

    def shade_one_wrong(flat, step):
        shading = shade(flat, step)
        shading.colors[0, 1] = palette.CATEGORIES[1]
        return shading

    cells.shade = shade_one_wrong
    assert 0 < len(export.wrong_pixels(draw(cells, view))) <= max(view.scale, 1) ** 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_are_written_as_the_explorer_writes_them(opened, dtype):
    values = np.array([0.1, -0.0, 1e-5, 1e-4, 0.015625, 1234.5, 12345.5, 2e6, 3e7, 1e22, -np.inf, np.nan], dtype)
    t = tv.trace(scatter, 1, values.size, (np.zeros_like(values), np.arange(values.size), values))
    export, cells = opened(t, color="value"), cells_of(t, "out", "value")
    export.assert_shows(draw(cells, export.view(cells)))
    for x in range(values.size):
        assert export.hover_cell(cells, x, 0) == cells.describe(x, 0)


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


def test_a_browser_that_cannot_unpack_the_data_keeps_the_verdict_and_says_why(page, tmp_path):
    BORDER.trace().save(tmp_path / "export.html")
    with page.context.browser.new_context(offline=True) as context:  # in which an error is expected
        page = context.new_page()
        page.add_init_script("delete window.DecompressionStream")
        page.goto((tmp_path / "export.html").as_uri())
        assert page.locator(".failure").inner_text() == "It could not be drawn: DecompressionStream is not defined"
        assert page.get_by_role("listitem").first.is_visible()


def test_a_grid_slider_makes_holes_and_a_variant_goes_back_to_its_own_grid(page, tmp_path):
    tv.examples["grid-rounded-down"].save(tmp_path / "export.html", grid=[1, None])
    page.goto((tmp_path / "export.html").as_uri())
    export = Export(page, page)
    assert (export.text(".sliders output"), export.text(".launch-line code")) == ("auto", "double[2, 8]")
    export.slide("grid x", "Home")
    assert (export.text(".sliders output"), export.text(".launch-line code")) == ("1", "double[1, 8]")
    export.click("fixed")
    assert (export.text(".sliders output"), export.text(".launch-line code")) == ("auto", "double[3, 8]")


def test_the_manuals_iframe_shows_all_of_a_page_on_a_phone(page, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/embedding.md").read_text()
    (tmp_path / "course.html").write_text(re.search(r"```html\n(.*?)```", manual, re.DOTALL)[1])
    BORDER.save(tmp_path / "border.html", cols=[6, 7])
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto((tmp_path / "course.html").as_uri())
    export = Export(page, page.frame_locator("iframe"))
    page.wait_for_function("document.querySelector('iframe').height !== '900'")
    page.frames[1].wait_for_function("document.documentElement.scrollHeight <= innerHeight")
    box = export.canvas.bounding_box()
    assert box["y"] + box["height"] <= 667


def test_the_explorers_menu_downloads_a_page_that_opens_on_its_launch(notebook, page, tmp_path):
    notebook.run("saved = tv.explore(tv.examples['border-fill'])\nsaved.sizes = {'cols': 5, 'rows': 4}\nsaved")
    with notebook.page.expect_download() as download:
        notebook.page.get_by_label("Save as").last.select_option("sliders")
    assert download.value.suggested_filename == "border-fill-faulty-sliders.html"
    download.value.save_as(tmp_path / "download.html")
    notebook.python("saved.close()")
    page.goto((tmp_path / "download.html").as_uri())
    export = Export(page, page)
    assert export.text(".title") == "m: 20 elements"
    export.slide("rows", "End")
    assert export.text(".title") == "m: 25 elements"
