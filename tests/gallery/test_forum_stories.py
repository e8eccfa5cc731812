"""The figures of the five forum questions."""

import numpy as np

import threadviz as tv


def faults(trace):
    return [(found.kind, found.severity, found.count) for found in trace.findings if found.severity != "note"]


def test_short_copy_writes_everything_but_brings_back_a_quarter(backend):
    problem = tv.examples["short-copy"]
    t = problem.trace(backend=backend)
    assert (t.grid, t.block, t.threads) == ((43, 43, 1), (16, 16, 1), 473_344)
    assert (t["c"].writes == 1).all()
    assert (t["c"].values == 10).all()
    assert faults(t) == [("partial-copy", "warning", 473_344 - 118_336)]
    last_block_seen = t["c"].writer[:118_336].max() // 256
    assert last_block_seen // 43 == 10
    assert problem.variants["fixed"].trace(backend=backend).findings == []


def test_thread_census_counts_every_thread(backend):
    t = tv.examples["thread-census"].trace(backend=backend)
    assert (t.grid.x, t.block.x) == (2000, 512)
    assert t.threads == t["count"].values[0] == 1_024_000
    assert t.ok


def test_comma_dim3_leaves_nine_of_ten_unwritten(backend):
    problem = tv.examples["comma-dim3"]
    t = problem.trace(backend=backend)
    assert (t.grid, t.block) == ((1, 1, 1), (1, 1, 1))
    assert faults(t) == [("unwritten", "warning", 9)]
    assert not problem.trace(block=(1, 10, 1), backend=backend)["out"].unwritten.any()


def test_count_blocks_races_twice_and_then_counts_sixteen(backend):
    problem = tv.examples["count-blocks"]
    for attempt, writers in ((problem, 512), (problem.variants["one per block"], 16)):
        t = attempt.trace(backend=backend)
        assert (t.grid.x, t.block.x) == (16, 32)
        assert faults(t) == [("race", "error", 1)]
        assert t["count"].writes[0] == writers
    t = problem.variants["fixed"].trace(backend=backend)
    assert t["count"].values[0] == 16
    assert t.ok


def test_border_fill_spills_into_later_rows_and_past_the_end(backend):
    problem = tv.examples["border-fill"]
    t = problem.trace(backend=backend)
    assert (t.grid, t.block, t["m"].values.size) == ((1, 2, 1), (16, 16, 1), 119)
    assert faults(t) == [("out-of-bounds", "error", 251), ("race", "error", 16), ("race", "warning", 96)]
    assert np.count_nonzero(t["m"].duplicated) == np.count_nonzero(t["m"].raced) == 112
    assert problem.variants["fixed"].trace(backend=backend).findings == []
