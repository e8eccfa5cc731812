"""The one list of the kinds of finding."""

import pkgutil
from importlib import import_module

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis import checks
from threadviz.analysis.checks.check import Check
from threadviz.model.finding import Finding


def test_every_check_is_in_the_list_once_and_in_a_file_named_after_its_kind():
    modules = {
        each.name: import_module(f"{checks.__name__}.{each.name}") for each in pkgutil.iter_modules(checks.__path__)
    }
    written = {name: module.CHECK for name, module in modules.items() if hasattr(module, "CHECK")}
    assert written == {check.kind.replace("-", "_"): check for check in checks.CHECKS if check.find}
    assert len(set(checks.KINDS)) == len(checks.CHECKS)


def spin(out, trips):
    step = 0
    while step != trips:
        step += 1
    out[cuda.grid(1)] = step


@pytest.mark.parametrize(
    ("on_stopped_runs", "trips", "found"), [(False, 1, True), (False, -1, False), (True, -1, True)]
)
def test_a_check_sees_a_stopped_run_only_if_it_asks_to(on_stopped_runs, trips, found, monkeypatch):
    def find(evidence):
        yield Finding("unread", "note", None, 1, None, f"`{evidence.kernel.name}` was checked.")

    monkeypatch.setattr(checks, "CHECKS", (Check("unread", find, on_stopped_runs),))
    monkeypatch.setattr(tv.limits, "loop_steps", 1000)
    t = tv.trace(spin, 1, 2, (np.zeros(2), trips), backend="cpu")
    assert [finding.message for finding in t.findings] == (["`spin` was checked."] if found else [])
