"""What following the values has shown is on the maps, in the colour of its finding, and in saved files."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.export.document import to_json
from threadviz.export.subject import ExportedRun
from threadviz.model.marks import ValueMark
from threadviz.render.array_cells import ArrayCells


def styles(result, name):
    return [(style.label, style.severity) for style in ArrayCells(result, result.arrays[name]).styles]


def marked(result, name):
    return json.loads(to_json([ExportedRun(result)], None))["launches"][0]["arrays"][name]["marked"]


def add_odd(out, a):
    i = cuda.grid(1)
    out[i] = a[i] if i % 2 else 0


def test_unset_elements_and_the_results_that_they_spoil():
    result = result_of(tv.trace(add_odd, 1, 4, (np.zeros(4), np.zeros(4)), unset=["a"]))
    assert styles(result, "a") == [("read while unset (2)", "error")]
    assert styles(result, "out") == [("spoiled by garbage (2)", "error")]
    assert ArrayCells(result, result.arrays["out"]).describe(1, 0)[-1].startswith("Spoiled")
    assert (marked(result, "a")["unset"], marked(result, "out")["spoiled"]) == ([1, 3], [1, 3])


@pytest.mark.parametrize(("allow", "severity"), [((), "warning"), (["lost-value"], "note")])
def test_lost_inputs_are_a_fault_unless_that_is_allowed(allow, severity):
    result = result_of(replace(tv.examples["dropped-term"], allow=allow).trace())
    assert styles(result, "values") == [("reaches no result (8)", severity)]
    assert styles(result, "sums") == []
    assert marked(result, "values")["lost"] == list(range(2, 24, 3))


def test_a_nan_is_marked_where_it_ends():
    def ratio(out, a):
        i = cuda.grid(1)
        out[i] = a[i] / a[i]

    result = result_of(tv.trace(ratio, 1, 4, (np.zeros(4), np.array([1.0, 0, 2, 3]))))
    assert styles(result, "out") == [("NaN or infinity (1)", "warning")]
    assert marked(result, "out")["not_a_number"] == [1]


def test_a_map_with_every_mark_keeps_its_flags_in_one_byte():
    result = result_of(replace(tv.examples["border-fill"], copied_bytes={"m": 8}, expect={"m": 7}).trace())
    array = result.arrays["m"]
    every = replace(array, value_marks=np.full(array.shape, sum(ValueMark), np.uint8))
    assert len(ArrayCells(result, every).styles) <= 8
