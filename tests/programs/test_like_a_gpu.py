"""A program prints here what it printed on an H100, built with nvcc 13.0."""

import sys
from pathlib import Path

import pytest

import threadviz as tv

FOLDER = Path(__file__).parent / "from_a_gpu"


@pytest.mark.parametrize("native", [False, True])
def test_halves_and_the_words_of_a_warp(native):
    if native and sys.platform == "win32":
        pytest.skip("native host code needs Linux or macOS")
    run = tv.run(FOLDER / "words.cu", native=native)
    assert [each for each in run.findings if each.severity != "note"] == []
    assert run.output == (FOLDER / "words.out").read_text(encoding="utf-8")
