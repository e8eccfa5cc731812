"""A file from the explorer shows what the screen did."""

import json
import re
import zlib
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from widget_tree import find

import threadviz as tv

pytest.importorskip("bqplot")
from threadviz.widgets import TimeView
from threadviz.widgets.state.saving import download

PIECES = """
from numba import cuda

@cuda.jit
def fill(out, first):
    out[first + cuda.grid(1)] = 1

out = cuda.device_array(6)
for first in (0, 2):
    fill[1, 2](out, first)
print("copied", out.copy_to_host().size)
"""


def saved(explorer, kind):
    return download(explorer._state, kind, explorer._open_tab())


def words(explorer, kind="svg"):
    root = ElementTree.fromstring(saved(explorer, kind).content)
    return " ".join("".join(text.itertext()).strip() for text in root.iterfind(".//{*}text"))


def page_data(explorer, kind):
    packed = re.search(rb'<data value="(.*?)"', saved(explorer, kind).content)[1]
    return json.loads(zlib.decompress(b64decode(packed), wbits=47))


def turn_to(explorer, tab):
    find(explorer, f"tv-tab-{tab}").click()


def test_a_file_has_the_variant_the_sizes_and_the_colours_on_show(explore):
    explorer = explore(tv.examples["border-fill"])
    assert saved(explorer, "json").name == "border-fill-faulty.json"
    explorer.problem, explorer.sizes, explorer.color = "fixed", {"cols": 5}, "warp"
    name, content, notice = saved(explorer, "json")
    (launch,) = json.loads(content)["launches"]
    assert (name, notice) == ("border-fill-fixed.json", "")
    assert (launch["variant"], launch["sizes"]) == ("fixed", {"cols": 5, "rows": 17})
    assert all(each in words(explorer) for each in ("Border fill (fixed)", "warps 0 to 7"))
    find(explorer, "tv-zoom-in").click()
    assert "elements, in part" in words(explorer)


@pytest.mark.parametrize(
    ("slug", "tab", "said"),
    [
        ("index-2d", "threads", "The launch: 192 threads"),
        ("dropped-term", "flow", "4 elements of values never arrive"),
        ("index-2d", "picture", "image after the run"),
        ("tree-reduction", "time", "read in this step"),
        ("histogram", "schedules", "depending on the order of threads"),
        ("index-1d", "warps", "8 active lanes"),
        ("index-1d", "edit", "out[i] = i"),
    ],
)
def test_a_picture_is_of_the_open_tab_and_a_page_says_that_it_is_not(explore, slug, tab, said):
    explorer = explore(tv.examples[slug])
    turn_to(explorer, tab)
    assert said in words(explorer)
    name, content, _ = saved(explorer, "slide-svg")
    root = ElementTree.fromstring(content)
    assert (name.endswith(f"-{tab}-slide.svg"), root.get("viewBox")) == (True, "0 0 720 405")
    assert min(float(text.get("font-size")) for text in root.iterfind(".//{*}text")) >= 10.5  # which is 14 pt
    assert f"without the {tab.title()} tab" in saved(explorer, "json").notice


def test_a_sweep_is_saved_once_it_has_run(explore):
    explorer = explore(tv.examples["grid-rounded-down"])
    turn_to(explorer, "sweep")
    with pytest.raises(tv.ThreadvizError, match="No cases have been tried"):
        saved(explorer, "png")
    find(explorer, "tv-to").value = 10
    find(explorer, "tv-primary").click()
    assert "2 of 3 cases failed" in words(explorer)


def test_a_view_that_stands_alone_keeps_its_own_picture(monkeypatch):
    monkeypatch.setenv("THREADVIZ_STATIC", "html")
    view = TimeView(tv.examples["grid-stride"])
    before = view._repr_mimebundle_()[0]
    view.step = 1
    assert before.keys() == {"image/png", "text/plain"}
    assert view._repr_mimebundle_()[0] != before
    view.close()


def test_a_page_with_sliders_keeps_the_shared_block_and_the_edit(explore, monkeypatch):
    monkeypatch.setattr("threadviz.api.launch_set._FEW_LAUNCHES", 6)
    explorer = explore(tv.examples["tree-reduction"])
    state = explorer._state
    shared = next(name for name, array in state.current.arrays.items() if array.block is not None)
    explorer.array = shared
    state.set_shared_block(1)
    state.drafts.run(state.drafts.current.text + "\n    pass\n")
    data = page_data(explorer, "sliders")
    blocks = {
        (run["grid"]["x"], array["block"])
        for run in data["launches"]
        for array in run["arrays"]
        if array["name"] == shared
    }
    assert {block for grid, block in blocks if grid > 1} == {1}
    assert data["sliders"][0]["values"] == ["faulty", "fixed"]
    assert data["launches"][0]["story"] == "This kernel was edited."
    assert data["launches"][-1]["story"] == tv.examples["tree-reduction"].variants["fixed"].story
    assert saved(explorer, "svg").name.endswith("-faulty-edited.svg")


def test_a_programs_picture_has_its_verdict_until_a_slider_makes_the_launch_another(explore, tmp_path):
    (tmp_path / "pieces.py").write_text(PIECES)
    explorer = explore(tv.run(tmp_path / "pieces.py"))
    said = words(explorer)
    assert all(each in said for each in ("No launch writes 2 elements", "Launch 2: fill[1, 2]", "copied 6"))
    assert "No faults found" not in said + explorer._repr_mimebundle_()[0]["text/plain"]
    assert page_data(explorer, "html")["launches"][0]["program"]["output"] == "copied 6\n"
    explorer.block = 1
    assert "The program as it is written: 2 launches. 1 warning." in words(explorer)
