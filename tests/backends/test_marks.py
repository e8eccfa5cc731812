"""Marks that are searched where they lie give the same findings and pictures as marks that are fetched."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.backends.marks import Marks


def scatter(out, targets, values):
    i = cuda.grid(1)
    if i < targets.size:
        out[targets[i]] = values[i]


def scatter_3d(out, targets, values):
    i = cuda.grid(1)
    if i < targets.size:
        at = targets[i]
        out[at // (out.shape[1] * out.shape[2]), at // out.shape[2] % out.shape[1], at % out.shape[2]] = values[i]


def faulty_trace(shape, backend, allow=()):
    """With holes, both kinds of race and a stray store, few and far between."""
    size = int(np.prod(shape))
    targets = np.append(np.delete(np.arange(size), [size // 3, size - 1]), [size // 2, size // 5, size + 9])
    values = np.append(np.ones(size - 2, np.int32), np.int32([1, 2, 1]))
    kernel = scatter if len(shape) == 1 else scatter_3d
    arguments = np.zeros(shape, np.int32), targets, values
    return tv.trace(kernel, targets.size // 256 + 1, 256, arguments, allow=allow, backend=backend)


def drawn(trace):
    from threadviz.render.array_cells import ArrayCells
    from threadviz.render.frame import draw
    from threadviz.render.viewport import Viewport

    result = result_of(trace)
    cells = ArrayCells(result, result.arrays["out"])
    whole = Viewport.fit(cells.sheet.bounds, 200, 160)
    frames = [draw(cells, view) for view in (whole, whole.zoomed(3), whole.zoomed(40))]
    # The first line of a description has the value, which a race leaves open.
    picked = [cells.pick(whole, ring.x + 2, ring.y) for ring in frames[0].rings]
    return [(frame.pixels.tobytes(), frame.rings, frame.legend) for frame in frames], [
        cells.describe(*at)[1:] for at in picked
    ]


@pytest.mark.parametrize("allow", [(), ("out-of-bounds", "unwritten")])
@pytest.mark.parametrize("shape", [(100_003,), (7, 90, 130), (3000, 5, 4)])
def test_a_faulty_array_is_judged_and_drawn_without_fetching_its_marks(shape, allow, backend, monkeypatch):
    pytest.importorskip("PIL")
    if backend == "python":
        pytest.skip("the interpreter's marks are always at hand")
    fetched = faulty_trace(shape, "cpu", allow)
    pictures = drawn(fetched)
    assert pictures[1]
    monkeypatch.setattr(Marks, "remote", True)
    monkeypatch.setattr(Marks, "on_host", property(lambda _: pytest.fail("the marks were fetched")))
    searched = faulty_trace(shape, backend, allow)
    assert searched.findings == fetched.findings
    assert drawn(searched) == pictures


def touch_as_told(data, reads, writes, atomics):
    i = cuda.grid(1)
    total = 0
    if reads[i] >= 0:
        total = data[reads[i]]
    if writes[i] >= 0:
        data[writes[i]] = total * 0
    if atomics[i] >= 0:
        cuda.atomic.add(data, atomics[i], 0)


@pytest.mark.parametrize("usual", ["", "r", "w", "a", "rw"])
def test_one_odd_element_among_a_thousand_keeps_its_own_marks(usual, backend):
    """The CPU marks a stretch of like elements in one go, but not in an array with gaps."""
    for odd in ("", "r", "w", "a", "rw", "wR", "wW", "rW", "aA"):
        plan = {op: np.where((np.arange(1024) < 1000) & (op in usual), np.arange(1024), -1) for op in "rwa"}
        for op, targets in plan.items():
            targets[300], targets[1010] = 300 if op in odd else -1, 300 if op.upper() in odd else -1
        dense, gapped = (
            result_of(tv.trace(touch_as_told, 4, 256, (data, *plan.values()), backend=backend)).arrays["data"]
            for data in (np.zeros(1000, np.int32), np.zeros(2000, np.int32)[::2])
        )
        assert np.array_equal(dense.marks, gapped.marks)
        assert np.array_equal(dense.records.marks.histogram, np.bincount(gapped.marks, minlength=256))
        assert (dense.marks[300] == dense.marks[299]) == (odd == usual)
