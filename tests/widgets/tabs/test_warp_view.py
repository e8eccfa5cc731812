import numpy as np
import pytest
from widget_tree import find, text

import threadviz as tv

pytest.importorskip("bqplot")


def warps(explorer):
    find(explorer, "tv-tab-warps").click()
    return find(explorer, "tv-warps")


def test_a_strided_read_is_drawn_on_its_sectors_with_the_idle_lanes(explore):
    view = warps(explore(tv.examples["array-of-structs"]))
    assert "tv-note" in find(view, "tv-answer").value
    assert "Not coalesced" in text(view, "tv-answer")
    assert "32 active lanes, 16 sectors. 512 bytes moved, 128 wanted" in text(view, "tv-warp-picture")
    find(view, "tv-warp-block").value = 1
    picture = find(view, "tv-warp-picture").value
    assert [picture.count(f'"tv-w-{kind}"') for kind in ("on", "idle", "sector")] == [24, 8, 12]
    assert "out[i] = points[i, 1]1 of 2" in text(view, "tv-divergence")


def test_the_picture_follows_the_variant(explore):
    explorer = explore(tv.examples["bank-conflicts"])
    view = warps(explorer)
    assert "32 active lanes, 32 wavefronts." in text(view, "tv-warp-picture")
    explorer.problem = "padded"
    assert find(view, "tv-warp-access").label.startswith("read tile[tx, ty]")
    assert "32 active lanes, 1 wavefront." in text(view, "tv-warp-picture")
    assert "No warp diverges" in text(view, "tv-divergence")


def test_source_stays_text_and_each_trip_of_a_loop_is_a_request(explore):
    source = """__global__ void fill(int *out) {
        if (threadIdx.x < 3)
            for (int i = 0; i < 2; i++) out[threadIdx.x /* <img src=x> */ + 3 * i] = 1;
    }"""
    problem = tv.Problem(tv.cuda_c(source)["fill"], 1, 40, lambda: (np.zeros(6, np.int32),))
    view = warps(explore(problem))
    assert "<img src=x>" in text(view, "tv-divergence"), text(view, "tv-answer")
    assert not any("<img" in find(view, part).value for part in ("tv-answer", "tv-costs", "tv-divergence"))
    assert find(view, "tv-warp-request").max == 2
    find(view, "tv-warp-number").value = 1
    assert "No lane of warp 1" in text(view, "tv-warp-picture")
