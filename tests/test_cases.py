"""Faults that people have reported, each with its fix. A folder in cases/ holds the kernels and what each must give."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import threadviz as tv

CASES = sorted((Path(__file__).parent / "cases").glob("*/case.json"))
JUDGED = {"unwritten", "out-of-bounds", "race", "uninitialized-read", "barrier-divergence", "negative-index"}
MEASURES = {
    "unwritten": lambda array: array.unwritten.sum(),
    "multi_writer": lambda array: array.duplicated.sum(),
    "oob_writes": lambda array: array.oob_writes,
    "oob_reads": lambda array: array.oob_reads,
}


def make_argument(description):
    if "value" in description:
        return np.array(description["value"], description["dtype"])[()]
    shape, (fill, _, period) = description["shape"], description["fill"].partition("%")
    counting = np.arange(np.prod(shape)).reshape(shape)
    data = counting % int(period or counting.size) if fill == "arange" else getattr(np, fill)(shape)
    return data.astype(description["dtype"])


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.parent.name)
def test_case(path, backend):
    case = json.loads(path.read_text(encoding="utf-8"))
    source = path.with_name(case["source"])
    kernels = runpy.run_path(str(source)) if source.suffix == ".py" else tv.cuda_c(source.read_text(encoding="utf-8"))
    for run in case["runs"]:
        launch = kernels[run["kernel"]], tuple(run["grid"]), tuple(run["block"]), tuple(map(make_argument, run["args"]))
        options, expected = {"shared_bytes": run["shared_bytes"], "backend": backend}, run["expect"]
        if expected["launch_error"]:
            with pytest.raises(tv.LaunchError):
                tv.trace(*launch, **options)
            continue
        t = tv.trace(*launch, **options)
        kinds = {finding.kind for finding in t.findings if finding.severity != "note"}
        assert kinds & JUDGED == set(expected["kinds"]), run["kernel"]
        counts = {name: {key: MEASURES[key](t[name]) for key in keys} for name, keys in expected["arrays"].items()}
        assert counts == expected["arrays"], run["kernel"]
