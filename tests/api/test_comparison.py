"""`tv.compare`: its labels, its table, its picture, and what it refuses."""

import re
import subprocess
import sys
from base64 import b64decode
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from numba import cuda

import threadviz as tv

EVIL = "<script>\x1b[2J"
A = np.arange(256, dtype=np.float32)


def in_order(out, a):
    i = cuda.grid(1)
    out[i] = 2 * a[i]


def strided(source, doubled):
    i = cuda.grid(1)
    doubled[i % 32, i // 32] = 2 * source[i % 32, i // 32]


def run(kernel, *args, grid=4, block=64):
    return tv.trace(kernel, grid, block, args, backend="python")


@pytest.fixture(scope="module")
def good():
    return run(in_order, np.zeros_like(A), A)


@pytest.fixture(scope="module")
def poor():
    return run(strided, A.reshape(32, 8), np.zeros((32, 8), np.float32))


def test_the_table_has_the_totals_and_the_worst_accesses_and_no_time(good, poor):
    both = tv.compare(good, poor)
    assert (both.agree, both.costs) == (True, {"in_order": good.cost(), "strided": poor.cost()})
    table = repr(both)
    assert re.search(r"^Sectors +64 +512  fewer is better$", table, re.MULTILINE)
    assert re.search(r"strided: line \d+, read `source\[i % 32, i // 32\]`. Not coalesced", table)
    assert "counts, not times" in table
    assert "Registers are unknown" in table
    assert not re.search("fast|slow|speed|too small", table)
    shares = {row.label: row.shares for row in both._table.rows}
    assert (shares["Bytes moved"], shares["Bytes wanted"]) == ([1 / 8, 1], [1 / 8, 1 / 8])


def test_labels_are_given_or_told_apart(good, poor):
    def labels(*versions, **named):
        return [version.label for version in tv.compare(*versions, **named)._versions]

    small = run(in_order, np.zeros_like(A), A, grid=8, block=32)
    assert labels(good, small, mine=poor) == ["in_order (block 64)", "in_order (block 32)", "mine"]
    assert labels([good, good]) == ["in_order (1)", "in_order (2)"]
    assert labels({"array": good, "two\n`lines`": poor}) == ["array", "two 'lines'"]
    assert len(set(labels(good, good, {"in_order (1)": poor}))) == 3


def test_the_languages_mix():
    pytest.importorskip("clang")
    from threadviz.gallery.twins import c_twin

    fixed = tv.examples["tiled-transpose"].variants["fixed"]
    both = tv.compare(fixed, c_twin(fixed))
    assert (both.agree, list(both.costs)) == (True, ["transpose_and_move (Python)", "transpose_and_move (C)"])
    assert "Each version: This launch is too small to judge" in repr(both)


def test_a_cheap_wrong_version_shows_its_verdict_and_a_stopped_one_why_it_has_no_totals(good, monkeypatch):
    def endless(out, a):
        while a[0] == 0:
            out[0] = 1

    monkeypatch.setattr(tv.limits, "loop_steps", 50)
    three = tv.compare(good, short=run(in_order, np.zeros_like(A), A, grid=2), stuck=run(endless, A * 0, A, grid=1))
    assert (three.agree, three.costs["stuck"]) == (False, None)
    assert re.search("^Verdict +no faults found +unwritten +runaway-loop$", repr(three), re.MULTILINE)
    assert "\n`short`: " in repr(three)
    assert "`stuck`: The run was stopped by a runaway loop" in repr(three)


def test_the_maps_show_one_array_under_either_name_and_wrap_it_alike(good, poor):
    def drawn(**look):
        both = tv.compare(good, poor, **look)
        return [(cells.array.name, cells.sheet.columns) for cells in both._maps(both._look)]

    assert drawn() == [("out", 8), ("doubled", 8)]
    assert drawn(array="source") == [("a", 8), ("source", 8)]


def test_an_update_in_place_is_drawn_beside_the_other_s_output(good):
    def in_place(a):
        a[cuda.grid(1)] *= 2

    both = tv.compare(run(in_place, A), good)
    assert (both.agree, [cells.array.name for cells in both._maps(both._look)]) == (True, ["a", "out"])


def test_five_versions_fit_a_laptop_and_save_with_their_labels_as_text(good, poor, tmp_path):
    image = pytest.importorskip("PIL.Image")
    five = tv.compare({EVIL: good}, b=poor, c=good, d=poor, e=good)
    data, metadata = five._repr_mimebundle_()
    width, height = image.open(BytesIO(b64decode(data["image/png"]))).size
    assert (metadata["image/png"]["width"], width) == (920, 1840)
    assert height <= 2 * 530
    assert "\x1b" not in data["text/plain"]
    for suffix in ("png", "svg", "html"):
        five.save(tmp_path / f"five.{suffix}", color="warp")
    texts = ["".join(each.itertext()) for each in ElementTree.parse(tmp_path / "five.svg").iterfind("{*}text")]
    assert {"<script>\\x1b[2J", "512", "warp 1"} <= set(texts)
    assert "<script" not in (tmp_path / "five.html").read_text(encoding="utf-8")
    with pytest.raises(tv.ThreadvizError, match=r"must end in \.png, \.svg or \.html"):
        five.save(tmp_path / "five.json")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: tv.compare(t), "was given 1"),
        (lambda t: tv.compare(t, in_order), "not a function"),
        (lambda t: tv.compare(t, color=t), "`color` is an option"),
        (lambda t: tv.compare(t, t, colour="warp"), "The options of compare are"),
        (lambda t: tv.compare(t, t, color="red"), "color is one of"),
        (lambda t: tv.compare(t, t, array="b"), "No version has an array called `b`. There are: `out`, `a`"),
        (lambda t: tv.compare(t, t, outputs=["a"]), "No version writes an array called `a`"),
    ],
)
def test_bad_input_is_refused_plainly(good, call, message):
    with pytest.raises(tv.ThreadvizError, match=message):
        call(good)


def test_the_table_needs_no_library_that_draws():
    code = """
import sys
sys.modules.update(dict.fromkeys(["PIL", "jinja2", "matplotlib", "pygments", "ipywidgets", "bqplot", "rich", "clang"]))
import threadviz as tv
p = tv.examples["index-1d"]
print(*tv.compare(p, p)._repr_mimebundle_().values())
"""
    assert "The results agree" in subprocess.check_output([sys.executable, "-c", code], text=True)
