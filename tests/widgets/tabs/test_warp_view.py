import numpy as np
import pytest
from widget_tree import find, text

import threadviz as tv
from threadviz.guessing.cells import proposal_for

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


def test_the_picture_goes_to_an_access_that_becomes_poor_and_the_reader_may_leave_it(explore):
    kernel = tv.cuda_c("__global__ void k(int *out, int *a, int step) { out[threadIdx.x * step] = a[threadIdx.x]; }")
    problem = tv.Problem(kernel["k"], 1, 32, lambda step: (*np.zeros((2, 256), np.int32), step), sizes={"step": 1})
    explorer = explore(problem)
    view = warps(explorer)
    access = find(view, "tv-warp-access")
    assert "takes the fewest" in text(view, "tv-answer")
    assert access.label.startswith("read")
    explorer.sizes = {"step": 8}
    assert access.label.startswith("write")
    access.value = 0
    explorer.sizes = {"step": 4}
    assert access.label.startswith("read")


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


def test_a_wide_request_is_drawn_a_quarter_warp_to_a_wavefront(explore):
    source = "__global__ void k() { __shared__ float4 s[32]; s[threadIdx.x] = make_float4(1, 2, 3, 4); }"
    view = warps(explore(tv.Problem(tv.cuda_c(source)["k"], 1, 32)))
    assert "32 active lanes, 4 wavefronts." in text(view, "tv-warp-picture")
    assert "8 lanes at a time" in text(view, "tv-warp-picture")
    assert find(view, "tv-warp-picture").value.count("tv-w-used") == 128
    assert "Shared wavefronts4" in text(view, "tv-totals")


COPY = """__global__ void copy(float *out, const float *a, int rows, int cols) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < cols && y < rows) out[INDEX] = a[INDEX];
}"""


@pytest.mark.parametrize(("index", "words"), [("y * cols + x", "Every access"), ("x * rows + y", "Not coalesced")])
def test_one_click_makes_a_guessed_launch_realistic(explore, index, words):
    explorer = explore(proposal_for(tv.cuda_c(COPY.replace("INDEX", index))["copy"]).problem())
    view = warps(explorer)
    assert "too small to judge" in text(view, "tv-answer")
    assert "Not coalesced" not in text(view, "tv-costs")
    find(view, "tv-realistic").click()
    assert (explorer.block, explorer.sizes) == ((32, 8, 1), {"rows": 64, "cols": 64})
    assert explorer.trace.ok
    assert words in text(view, "tv-answer")


def test_a_tile_takes_its_block_along_to_a_realistic_launch(explore):
    explorer = explore(tv.examples["tiled-transpose"].variants["fixed"])
    find(warps(explorer), "tv-realistic").click()
    assert explorer.block == (32, 32, 1)
    assert explorer.trace.ok


def test_a_kernel_that_suits_no_larger_launch_keeps_its_own(explore):
    kernel = tv.cuda_c("__global__ void k(int *out) { out[threadIdx.x] = 1; }")["k"]
    explorer = explore(tv.Problem(kernel, 1, 8, (np.zeros(8, np.int32),)))
    view = warps(explorer)
    find(view, "tv-realistic").click()
    assert explorer.block == (8, 1, 1)
    assert "No larger launch" in text(view, "tv-answer")
