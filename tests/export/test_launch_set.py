import itertools
from dataclasses import replace
from pathlib import Path

import pytest

import threadviz as tv
from threadviz.api.launch_set import LaunchSet, PlannedLaunch
from threadviz.backends import progress

BORDER, FILL = tv.examples["border-fill"], tv.examples["short-copy"]


def sliders(launches):
    return {slider.name: (slider.values, slider.values[slider.start]) for slider in launches.sliders}


def test_sliders_start_nearest_to_the_defaults():
    launches = LaunchSet(BORDER, {"cols": [4, 6, 6, 12], "rows": 5, "block": itertools.product((8, 16), (16, 4))})
    assert sliders(launches) == {
        "variant": (("faulty", "fixed"), "faulty"),
        "cols": ((4, 6, 12), 6),
        "block x": ((8, 16), 16),
        "block y": ((16, 4), 16),
    }
    assert len(launches) == len(list(launches)) == 24


def test_blocks_that_are_not_all_combinations_share_a_slider():
    assert sliders(LaunchSet(BORDER, {"block": [(8, 8), (16, 16)]}))["block"] == (((8, 8), (16, 16)), (16, 16))
    assert [member.block for member in LaunchSet(BORDER, {"block": (8, 4)})] == [(8, 4, 1)] * 2


@pytest.mark.parametrize("slug", tv.examples)
def test_a_set_that_nobody_chose_opens_on_the_problem_and_is_small(slug):
    problem = tv.examples[slug]
    launches = LaunchSet.around(problem)
    assert 1 < len(launches) <= 200
    for name, (_, start) in sliders(launches).items():
        assert start == problem.sizes.get(name, start)


def test_a_grid_with_a_rule_gets_a_slider_that_starts_on_the_rule():
    launches = LaunchSet.around(tv.examples["index-1d"])
    assert sliders(launches)["grid x"] == (((1,), (2,), None, (4,)), None)
    assert sliders(LaunchSet.around(tv.examples["index-2d"]))["grid"] == (((1, 1), (3, 2), None, (5, 4)), None)


def test_a_grid_that_was_set_keeps_the_variants_and_their_own_rules():
    found = sliders(LaunchSet.around(tv.examples["grid-rounded-down"], {"grid": (1, 1, 1)}))
    assert found["variant"] == (("faulty", "fixed"), "faulty")
    assert found["grid x"] == (((1,), (2,), None), (1,))


@pytest.mark.parametrize(
    ("ranges", "said"),
    [
        ({"cols": range(1, 101), "rows": range(1, 101)}, r"20,000 launches \(100 of cols x 100 of rows x 2 of"),
        ({"cols": range(10**30)}, "2,000,000,000,000,000,000,000,000,000,000 launches"),
        ({"cols": itertools.count(1)}, "at least 1,001 launches"),
        ({"cols": range(4000, 4100), "rows": 4096}, "200 launches. 2 of them already hold 33,574,912 elements"),
        ({"grid": [(n, 1000) for n in range(1000, 1100)]}, "200 launches. 4 of them already run .* threads"),
    ],
)
def test_too_large_a_set_is_refused_with_its_size_before_anything_runs(monkeypatch, ranges, said):
    monkeypatch.setattr(PlannedLaunch, "run", lambda *_, **__: pytest.fail("it ran"))
    with pytest.raises(tv.LimitError, match=said):
        FILL.save("set.html", **ranges)
    assert not list(Path().iterdir())


def test_a_trace_past_a_limit_is_refused_and_its_picture_is_not(border, monkeypatch):
    monkeypatch.setattr(tv.limits, "json_elements", 100)
    with pytest.raises(tv.LimitError, match=r"119 elements.*json_elements"):
        border.save("data.json")
    border.save("map.svg")
    assert [path.name for path in Path().iterdir()] == ["map.svg"]


@pytest.mark.parametrize(
    ("name", "ranges", "said"),
    [
        ("set.html", {"n": [1]}, "nothing called 'n'.*cols, rows, grid, block"),
        ("set.html", {"cols": []}, "no values for cols"),
        ("set.html", {"cols": [2.5]}, "whole number, not 2.5"),
        ("set.html", {"block": [(1, 1, 1, 1)]}, "1 to 3 whole numbers"),
        ("set.html", {"block": [2000, 3000]}, "at most 1024 threads"),
        ("set.png", {"cols": [4, 5]}, "one launch, and this set has 2"),
    ],
)
def test_a_set_that_makes_no_sense_is_explained(name, ranges, said):
    with pytest.raises(tv.ThreadvizError, match=said):
        BORDER.save(name, **ranges)


def test_a_stopped_export_saves_nothing():
    def stop(_):
        raise tv.ThreadvizError("stopped")

    Path("set.html").write_text("old")
    with progress.watching(stop), pytest.raises(tv.ThreadvizError, match="stopped"):
        BORDER.save("set.html", cols=[4, 5])
    assert Path("set.html").read_text() == "old"


def test_the_688_square_fill_is_under_100_kb():
    FILL.trace().save("trace.html")
    FILL.save("problem.html")
    assert Path("trace.html").stat().st_size < Path("problem.html").stat().st_size < 100_000


def test_the_same_set_gives_the_same_file():
    for name in ("one.html", "two.html"):
        replace(BORDER.variants["fixed"]).save(name, cols=[4, 5])
    assert Path("one.html").read_bytes() == Path("two.html").read_bytes()
