"""A program's report tells a slip in a launch at its line, and in its words."""

import pytest

import threadviz as tv

SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def fill(a, n):
    i = cuda.grid(1)
    if i < n:
        a[i] = i

n, m = {}, 9
a = np.zeros(20)
blocks = {}
fill[blocks, {}](a, n)
print(a.sum())
"""


def run(tmp_path, *blanks):
    path = tmp_path / "fill.py"
    path.write_text(SCRIPT.format(*blanks))
    return tv.run(path)


@pytest.mark.parametrize(
    ("blocks", "block", "told"),
    [
        ("n // 8", 8, "The grid is rounded down on line 12: `n // 8` drops the remainder, so `i` stops at 15"),
        ("n // 32", 32, "The grid is rounded down on line 12: `n // 32` drops the remainder, so there are no blocks"),
        ("(m + 7) // 8", 8, "The grid on line 12 has too few blocks: it is sized from `m` instead of `n`"),
        ("1", 8, "The grid on line 12 has too few blocks: it is fixed at 1"),
        ("n / 8", 8, "In the launch on line 13, the grid is a float"),
        ("(n + 2047) // 2048", 2048, "In the launch on line 13, the block is too large"),
    ],
)
def test_the_slip_is_told_and_patched(tmp_path, blocks, block, told):
    faulty = run(tmp_path, 20, blocks, block)
    assert faulty.findings[0].hint.startswith(told)
    (tmp_path / "patched.py").write_text(faulty.patches()[0].source)
    assert tv.run(tmp_path / "patched.py").output == "190.0\n"


@pytest.mark.parametrize("n", [0, -5])
def test_an_empty_size_is_not_told_to_round_up(tmp_path, n):
    faulty = run(tmp_path, n, "(n + 7) // 8", 8)
    assert faulty.findings[0].hint.startswith(f"The launch on line 13 fails because of its size: `n` is {n}")
    assert faulty.patches() == []


def test_a_comma_list_is_one_story_with_its_holes():
    faulty = tv.run(tv.example_programs["comma-dim3"])
    assert len({finding.hint for finding in faulty.findings}) == 1
    assert "    dim3 block(1, 10, 1);" in faulty.patches()[0].source
