"""Cells that several threads wrote: who is named, in which colours, and what is said where that is not known."""

import re

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.backends.cpu.device import CPU
from threadviz.backends.replay import Replay
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells
from threadviz.render.frame import draw
from threadviz.render.viewport import Viewport


def scatter(out, where):
    i = cuda.grid(1)
    if i < where.size:
        out[where[i]] = i


def scattered(size, where, block=4, **options):
    args = np.zeros(size, np.int32), np.array(where, np.int64)
    return tv.trace(scatter, -(-len(where) // block), block, args, **options)


def cells_of(trace, name="out", block=0, **options):
    result = result_of(trace)
    return ArrayCells(result, result.array_in_block(name, block), **options)


def close_up(cells, *index, scale=60):
    """A frame that shows only one cell in full."""
    x, y = cells.cell_of(index)
    return draw(cells, Viewport(0, 0, scale, scale, 70 + scale, 58 + scale).centered(x + 0.5, y + 0.5))


def parts(frame):
    """The text of each part, and the colour under it."""
    return [(text, frame.pixels[int(y), int(x)]) for texts in frame.split_labels for x, y, text, _ in texts.items]


def hover(cells, *index):
    return "\n".join(cells.describe(*cells.cell_of(index)))


def named(cells, *index):
    lines = cells.describe(*cells.cell_of(index))
    return [int(found[1]) for line in lines if (found := re.fullmatch(r"thread .* global ID (\d+)", line))]


@pytest.fixture
def reruns(monkeypatch):
    """The second runs that have looked for writers."""
    calls, writes_to = [], Replay.writes_to
    monkeypatch.setattr(Replay, "writes_to", lambda *args: calls.append(args) or writes_to(*args))
    return calls


def test_two_writers_get_their_colours_and_ids_inside_the_faults_frame():
    cells = cells_of(scattered(5, [1, 0, 2, 3, 4, 4, 0]))
    frame = close_up(cells, 0)
    assert parts(frame) == [("1", palette.CATEGORIES[0]), ("2", palette.CATEGORIES[1])]
    assert named(cells, 0) == [1, 6]
    assert {palette.STRONG["error"], palette.TINT["error"]} <= set(np.unique(frame.pixels))
    assert [key.label for key in frame.legend if not key.is_remark] == ["race: order decides (2)", "block 0", "block 1"]


def test_of_many_writers_the_ends_are_shown_and_the_rest_counted():
    cells = cells_of(scattered(1, [0] * 11), color="global")
    assert [text for text, _ in parts(close_up(cells, 0))] == ["0", "10", "9 more"]
    assert "other writers" in [key.label for key in close_up(cells, 0).legend]
    assert named(cells, 0) == [0, 1, 2, 10]
    assert "by 11 threads" in hover(cells, 0)
    assert "and 7 more" in hover(cells, 0)


@pytest.mark.parametrize("size", [40, 40_000])
def test_hover_names_the_threads_that_aimed_at_each_place_inside_the_array_or_out(size, backend):
    where = np.random.default_rng(0).integers(0, size + 10, 2 * size)
    cells = cells_of(scattered(size, where, block=32, backend=backend))
    for index in [*range(0, size, size // 40), *range(size, size + 10)]:
        ids = np.flatnonzero(where == index).tolist()
        if len(ids) > 1:
            assert named(cells, index) == (ids if len(ids) <= 4 else [*ids[:3], ids[-1]])


def test_one_thread_that_stores_twice_meets_nobody():
    def twice(out):
        for n in range(4):
            out[n % 2] = n

    cells = cells_of(tv.trace(twice, 1, 1, (np.zeros(1),)))
    assert [parts(close_up(cells, index)) for index in (0, 1)] == [[], []]


def test_each_block_has_its_own_writers_of_shared_memory(backend):
    def crowd(out):
        tile = cuda.shared.array(2, np.int32)
        tile[cuda.threadIdx.x // (cuda.blockIdx.x + 2)] = 1

    trace = tv.trace(crowd, 2, 6, (np.zeros(1),), backend=backend)
    assert named(cells_of(trace, "tile"), 1) == [2, 3]
    assert named(cells_of(trace, "tile"), 2) == [4, 5]
    assert named(cells_of(trace, "tile", block=1), 1) == [9, 10, 11]
    labels = [key.label for key in close_up(cells_of(trace, "tile"), 1).legend]
    assert "race: same value (2 in this block)" in labels


def test_a_writer_is_found_under_another_name_and_in_another_layout():
    def both(out, turned):
        if cuda.threadIdx.x:
            turned[2, 1] = 1
        else:
            out[1, 2] = 2

    out = np.zeros((3, 4))
    trace = tv.trace(both, 1, 2, (out, out.T))
    assert named(cells_of(trace), 1, 2) == named(cells_of(trace, "turned"), 2, 1) == [0, 1]


def test_a_wide_store_is_a_write_to_each_element_that_it_covers():
    source = (
        "__global__ void k(float *out) { if (threadIdx.x) out[3] = 1; else *(float4 *)out = make_float4(0,0,0,0); }"
    )
    assert named(cells_of(tv.trace(tv.cuda_c(source)["k"], 1, 2, (np.zeros(4, np.float32),))), 3) == [0, 1]


def test_writers_that_the_log_cannot_hold_are_not_counted(monkeypatch, reruns):
    monkeypatch.setattr(tv.limits, "log_length", 5)
    cells = cells_of(scattered(1, [0] * 8 + [1] * 8))
    assert [text for text, _ in parts(close_up(cells, 0))] == ["0", "\N{HORIZONTAL ELLIPSIS}"]
    assert "Written 8 times by different threads, among them thread 0 of block 0" in hover(cells, 0)
    assert "by different threads" in hover(cells, 1)
    assert reruns == []


def test_a_stopped_run_is_not_run_again(monkeypatch, reruns):
    def endless(out):
        out[0] = cuda.threadIdx.x
        cuda.syncthreads()
        while out[1] == 0:
            pass

    monkeypatch.setattr(tv.limits, "loop_steps", 100)
    assert "by different threads" in hover(cells_of(tv.trace(endless, 1, 2, (np.zeros(2),))), 0)
    assert reruns == []


def test_a_second_run_that_goes_otherwise_is_not_believed(monkeypatch):
    cells = cells_of(scattered(1, [0, 0, 0]))
    monkeypatch.setattr(Replay, "writes_to", lambda *_: (np.array([0, 0]), np.array([0, 2])))
    assert "by different threads" in hover(cells, 0)


@pytest.mark.usefixtures("compiled")
def test_the_second_run_waits_for_large_cells_is_made_once_and_compiles_nothing(reruns, monkeypatch):
    cells = cells_of(scattered(4000, np.arange(8000) // 2, block=32))
    monkeypatch.setattr(CPU.compiled, "_make", lambda _: pytest.fail("it compiled"))
    draw(cells, Viewport.fit(cells.sheet.bounds, 510, 310))
    assert reruns == []
    assert parts(close_up(cells, 5))
    assert named(cells, 3000) == [6000, 6001]
    assert len(reruns) == 1


@pytest.mark.parametrize("scale", [4, 8, 11, 13, 18, 24, 36, 60, 120])
def test_at_any_zoom_much_of_a_split_cell_has_the_faults_colours(scale):
    cells = cells_of(scattered(1, [0, 0]))
    pixels = close_up(cells, 0, scale=scale).pixels
    assert np.isin(pixels, (palette.STRONG["error"], palette.TINT["error"])).sum() > 0.45 * scale**2


def test_a_value_that_all_writers_store_is_not_in_doubt():
    cells = cells_of(tv.examples["border-fill"].trace(), "m", color="value")
    assert hover(cells, 46).startswith("m[46] = 0\nWritten twice in all, by 2 threads:")
    assert "schedule" not in hover(cells, 46)
    assert [close_up(cells, index).labels.items[0].text[-1] for index in (46, 7)] == ["0", "?"]

    def flag(out):
        out[0] = 1

    assert cells_of(tv.trace(flag, 2, 2, (np.zeros(1, np.int32),))).title.endswith("whose value is 1")


def test_a_race_that_a_lock_may_order_leaves_its_value_in_doubt():
    def fenced(out, tickets):
        while cuda.atomic.cas(tickets, 0, 0, 1):
            pass
        out[0] = cuda.blockIdx.x
        cuda.threadfence()
        cuda.atomic.exch(tickets, 0, 0)

    cells = cells_of(tv.trace(fenced, 2, 1, (np.zeros(1), np.zeros(1, np.int32))))
    assert [(style.label, style.severity) for style in cells.styles] == [("race: may be harmless (1)", "warning")]
    assert "may depend on the schedule" in hover(cells, 0)
