import itertools

import numpy as np
import pytest

from threadviz.analysis.checks import KINDS
from threadviz.model.finding import Finding
from threadviz.render.case_cells import CaseCells


def fault(kind="race", severity="error"):
    return Finding(kind, severity, "m", 1, 1, f"A fault in `m`: {kind}.")


@pytest.mark.parametrize(
    "axes",
    [
        {},
        {"n": range(5, 45)},
        {"tile": [4], "rows": [3, 5], "cols": [2, 4, 6]},
        {"rows": [3, 5], "cols": [2, 4, 6], "block": [(2, 2), (4, 4)], "grid": [1, 2]},
    ],
)
def test_each_case_has_its_own_cell_and_verdict(axes):
    cases = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    findings = [fault() if number % 3 == 0 else None for number in range(len(cases))]
    cells = CaseCells(axes, findings)
    for case, finding in zip(cases, findings, strict=True):
        x, y = cells.cell_of(case)
        assert cells.case(x, y) == case
        assert bool(cells.flags[y, x]) == bool(finding)
        assert cells.describe(x, y)[1] == ("A fault in m: race." if finding else "No faults found.")
    assert cells.case(-1, 0) is None


def test_the_axes_show_values_and_not_places():
    cells = CaseCells({"rows": [3, 5], "block": [(2, 2), (4, 4, 1)]}, [None] * 4)
    assert cells.axis_titles() == ("block", "rows")
    assert (cells.tick(0, 1), cells.tick(1, 1)) == ("4\N{MULTIPLICATION SIGN}4", "5")


def test_every_kind_of_fault_fits_on_one_map():
    findings = [fault(kind, severity) for kind in KINDS for severity in ("error", "warning")]
    cells = CaseCells({"n": range(len(findings))}, findings)
    assert np.count_nonzero(cells.flags) == len(findings)
