import json
from pathlib import Path

import numpy as np
import pytest

import threadviz as tv


def saved(subject, **ranges):
    subject.save("data.json", **ranges)
    return json.loads(Path("data.json").read_text(), parse_constant=pytest.fail)


def test_the_file_holds_what_the_trace_does(backend):
    t = tv.examples["border-fill"].trace(backend=backend)
    document = saved(t)
    (launch,) = document["launches"]
    m = launch["arrays"]["m"]
    assert (launch["grid"], launch["block"], launch["threads"]) == ([1, 2, 1], [16, 16, 1], 512)
    assert (launch["backend"], launch["ok"]) == (backend, False)
    for name in ("values", "writes", "reads", "writer", "reader"):
        assert m[name] == getattr(t["m"], name).tolist()
    assert (m["unwritten"], m["duplicated"], m["oob_writes"]) == (0, 112, 251)
    assert m["marked"]["race_error"] == list(range(7, 119, 7))
    assert sum(place["writes"] for place in m["outside"]) == 251
    assert [found["message"] for found in document["findings"]] == [found.message for found in t.findings]


def test_version_1_keeps_its_keys(border):
    document = saved(border)
    launch = document["launches"][0]
    m = launch["arrays"]["m"]
    assert (document["format"], document["version"]) == ("threadviz", 1)
    for entry, keys in [
        (document, "format version name output findings launches"),
        (document["findings"][0], "launch kind severity array count line message hint"),
        (launch, "variant sizes chosen error kernel language source grid block shared_bytes backend threads"),
        (launch, "ok complete verdict output arrays shared"),
        (launch["source"][0], "name first_line text"),
        (m, "shape dtype unwritten duplicated oob_writes oob_reads values writes reads writer reader marked outside"),
        (m["marked"], "duplicated race_error race_warning uninitialized wrong unset spoiled lost not_a_number"),
        (m["outside"][0], "index writer writes"),
    ]:
        assert set(keys.split()) <= entry.keys()


def test_values_that_json_has_no_number_for():
    def touch(real, pairs, empty):
        real[0, 0] = 0.5

    real = np.asfortranarray([[0, np.nan], [np.inf, -np.inf]])
    t = tv.trace(touch, 1, 1, (real, np.array([1 + 2j]), np.zeros((0, 3), np.bool_)))
    arrays = saved(t)["launches"][0]["arrays"]
    assert arrays["real"]["values"] == [0.5, "NaN", "Infinity", "-Infinity"]
    assert arrays["pairs"]["values"] == [[1, 2]]
    assert (arrays["empty"]["shape"], arrays["empty"]["values"]) == ([0, 3], [])
    for name in ("real", "pairs", "empty"):
        t.save("map.html", array=name, color="value")
        t.save("map.svg", array=name, color="value")
    assert "has no elements" in Path("map.svg").read_text(encoding="utf-8")


def test_a_set_keeps_the_message_of_a_launch_that_cannot_run():
    document = saved(tv.examples["border-fill"], block=[(8, 8), (64, 64)], cols=5)
    assert [
        (launch["variant"], launch["chosen"]["block"], launch["error"] is None) for launch in document["launches"]
    ] == [
        (None, [8, 8, 1], True),
        (None, [64, 64, 1], False),
        ("fixed", [8, 8, 1], True),
        ("fixed", [64, 64, 1], False),
    ]
    assert "at most 1024 threads" in document["launches"][1]["error"]
    assert document["launches"][2]["sizes"] == {"cols": 5, "rows": 17}
    assert {found["launch"] for found in document["findings"]} == {0}


def test_a_shared_array_is_that_of_a_block_with_the_fault():
    from numba import cuda

    def late(out):
        tile = cuda.shared.array(4, np.int32)
        tile[0 if cuda.blockIdx.x == 2 else cuda.threadIdx.x] = cuda.threadIdx.x

    tile = saved(tv.trace(late, 3, 4, (np.zeros(1),)))["launches"][0]["shared"]["tile"]
    assert (tile["block"], tile["marked"]["race_error"], tile["writer"]) == (2, [0], [8, -1, -1, -1])
