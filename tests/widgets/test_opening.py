"""What the gallery's first picture waits for. `python -m benchmarks start_up` times it."""

import json
import subprocess
import sys

import pytest

OPEN_THE_GALLERY = """
import gc, json, sys
import threadviz as tv

full_collections = gc.get_stats()[2]["collections"]
open_gallery = tv.explore
full_collections = gc.get_stats()[2]["collections"] - full_collections

import ipywidgets

made = []
ipywidgets.Widget.on_widget_constructed(made.append)
explorer = open_gallery(backend="cpu")
explorer._repr_mimebundle_()
print(json.dumps({"modules": list(sys.modules), "widgets": len(made), "full_collections": full_collections}))
explorer.close()
"""

NOT_NEEDED_YET = (
    "clang",
    "jinja2",
    "matplotlib",
    "rich",
    "threadviz.course",
    "threadviz.export.payload",
    "threadviz.frontends.cuda_c.tree",
    "threadviz.guessing",
    "threadviz.programs.contained",
    "threadviz.programs.emulate",
    "threadviz.widgets.program_explorer",
    *(
        f"threadviz.widgets.tabs.{tab}_view"
        for tab in ("edit", "picture", "program", "schedule", "sweep", "time", "warp")
    ),
)


@pytest.fixture(scope="module")
def opened():
    pytest.importorskip("bqplot")
    return json.loads(subprocess.check_output([sys.executable, "-c", OPEN_THE_GALLERY]))


def test_the_gallery_opens_without_what_only_a_later_click_needs(opened):
    assert [name for name in NOT_NEEDED_YET if name in opened["modules"]] == []


def test_the_gallery_opens_with_few_widgets(opened):
    assert opened["widgets"] <= 160


def test_importing_the_explorer_waits_for_no_full_collection(opened):
    assert opened["full_collections"] == 0
