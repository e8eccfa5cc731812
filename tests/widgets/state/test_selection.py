import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.widgets.map.array_map import ArrayMap
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.saving import OpenTab, download
from threadviz.widgets.state.selection import Element, from_dict


def selected(problem, backend, selection):
    state = State([tv.examples[problem] if isinstance(problem, str) else problem], backend)
    state.select(*from_dict(selection, state.drawn))
    return state


def lines(state):
    return [[step.text for step in thread.steps] for thread in state.explanation().threads]


def lit(state, name=None):
    cells = state.cells(name)
    found = state.highlights(cells)
    return {h.outline: {cells.index_at(x, y) for x, y in zip(h.x, h.y, strict=True)} for h in found if len(h.x)}


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ({"array": "image", "index": 15}, {"array": "image", "index": (1, 1)}),
        ({"array": "image", "index": (-1, 99)}, {"array": "image", "index": (-1, 99)}),
        ({"thread": 21}, {"block": (1, 0, 0), "thread": (1, 1, 0)}),
        ({"block": (1, 2), "thread": 5}, {"block": (1, 2, 0), "thread": (1, 1, 0)}),
        ({"block": 4, "warp": 0}, {"block": (0, 1, 0), "warp": 0}),
        ({"block": 4}, {"block": (0, 1, 0)}),
        (None, None),
    ],
)
def test_python_sets_and_reads_it(explore, given, read):
    explorer = explore(tv.examples["index-2d"])
    explorer.selection = given
    assert explorer.selection == read
    explorer.selection = explorer.selection
    assert explorer.selection == read


def test_a_bad_selection_is_refused_and_changes_nothing(explore):
    explorer = explore(tv.examples["index-2d"])
    explorer.selection = {"block": 1}
    bad = [3, {}, {"warp": 0}, {"block": 99}, {"block": 0, "warp": 1}, {"thread": -1}, {"array": "q", "index": 0}]
    for selection in bad + [{"array": "image", "index": index} for index in (140, (1,), (1.5, 2), (2**70, 0), "1")]:
        with pytest.raises(tv.ThreadvizError):
            explorer.selection = selection
        assert explorer.selection == {"block": (1, 0, 0)}


def test_it_stays_while_the_launch_has_it(explore):
    explorer = explore(tv.examples["index-2d"])
    explorer.selection = {"block": (1, 2), "thread": (3, 0)}
    explorer.grid = (2, 3)
    assert explorer.selection == {"block": (1, 2, 0), "thread": (3, 0, 0)}
    explorer.grid = (2, 2)
    assert explorer.selection is None


def test_a_race_of_one_value_is_explained_without_doubt(backend):
    state = selected("border-fill", backend, {"array": "m", "index": 46})
    assert state.explanation().summary.endswith("it ends as 0 in any order.")


def test_a_race_shows_both_threads_with_their_numbers(backend):
    first, second = lines(selected("border-fill", backend, {"array": "m", "index": 7}))
    assert first[-2:] == ["at = x + y * cols = 7 + 0 * 7 = 7", "writes 0 to m[7]"]
    assert second[-2:] == ["at = x + y * cols = 0 + 1 * 7 = 7", "writes -2 to m[7]"]


def test_an_idle_thread_shows_its_guard(backend):
    state = selected("index-2d", backend, {"block": (3, 0), "thread": (2, 1)})
    assert "idle" in state.explanation().summary
    assert lines(state)[0][-1].endswith("1 < 10 and 14 < 14 \N{RIGHTWARDS ARROW} false")
    assert lit(state) == {}


def test_a_hole_is_compared_with_its_neighbour(backend):
    state = State([tv.examples["index-2d"]], backend, grid=(4, 2))
    state.set_focus(state.drawn.findings[0])
    assert state.selection == Element("image", (8, 0))
    assert state.explanation().summary.startswith("No thread touches it.")
    assert lines(state)[0][-1] == "writes 7 to image[7, 0]"


def test_a_block_lights_up_what_it_touches_in_every_array(backend):
    state = selected("tiled-matmul", backend, {"block": (1, 2)})
    rows, columns, tile = range(8, 12), range(4, 8), {(y, x) for y in range(4) for x in range(4)}
    assert lit(state, "a") == {"dashed": {(y, x) for y in rows for x in range(12)}}
    assert lit(state, "b") == {"dashed": {(y, x) for y in range(12) for x in columns}}
    assert lit(state, "c") == {"solid": {(y, x) for y in rows for x in columns}}
    assert lit(state, "a_tile") == {"dashed": tile, "solid": tile}
    state.set_shared_block(0)
    assert lit(state, "a_tile") == {}


def test_a_warp_ends_with_its_block(backend):
    state = State([tv.examples["index-1d"]], backend, grid=2, block=40)
    state.set_sizes({"n": 80})
    state.select(*from_dict({"block": 0, "warp": 1}, state.drawn))
    assert lit(state) == {"solid": {(at,) for at in range(32, 40)}}


def test_reads_outside_an_array_are_drawn_and_selected(backend):
    def shift(out, a):
        i = cuda.grid(1)
        out[i] = a[i + 2]

    state = State([tv.Problem(shift, 1, 8, (np.zeros(8), np.zeros(8)))], backend)
    state.set_focus(state.drawn.findings[0])
    cells = state.cells()
    assert state.selection == Element("a", (8,))
    assert "Read once by thread 7" in cells.describe(*cells.cell_of((9,)))[1]
    assert lines(state)[0][-1] == "reads a[8], which is out of bounds"


def test_threads_at_different_barriers_show_where_they_part(backend):
    def split(out):
        if cuda.threadIdx.x < 2:
            cuda.syncthreads()
        else:
            cuda.syncthreads()
        out[cuda.threadIdx.x] = 1

    state = State([tv.Problem(split, 1, 4, (np.zeros(4),))], backend)
    state.set_focus(state.drawn.findings[0])
    assert {steps[-1].split()[-1] for steps in lines(state)} == {"true", "false"}


def test_a_runaway_is_not_run_again(monkeypatch):
    def spin(out):
        while out[0] == 0:
            pass

    monkeypatch.setattr(tv.limits, "loop_steps", 100)
    state = selected(tv.Problem(spin, 1, 1, (np.zeros(1),)), "cpu", {"thread": 0})
    assert "does not end" in state.explanation().summary


def test_selected_threads_turn_the_map_to_all_arrays_where_a_click_selects_others():
    state = selected("tiled-matmul", "python", {"block": (1, 2), "warp": 0})
    view = ArrayMap(state)
    board = view.all_maps
    assert [panel.cells.array.name for panel in board.panels] == list(state.drawn.arrays)
    assert b"warp 0 of block (1,2) touches" in download(state, "svg", OpenTab("", lambda: None)).content

    panel = next(panel for panel in board.panels if panel.cells.array.name == "c")
    board._on_message({"click": np.add(panel.origin, panel.view.to_page(9.5, 0.5)).tolist()})
    assert state.selection.name(state.drawn.launch) == "warp 0 of block (2,0)"
    board._on_message({"key": "ArrowDown"})
    assert state.selection.name(state.drawn.launch) == "warp 0 of block (2,1)"
    board._on_message({"click": [panel.left + 2, panel.top + 2]})
    assert (state.shows_all_arrays, state.array, len(view.map.cells.highlights)) == (False, "c", 1)

    state.select(None)
    state.show_all_arrays()
    assert len(board.maps) == len(state.drawn.arrays)
    state.select(Element("a", (0, 0)))
    assert not board.maps
    view.close()
