from pathlib import Path

import numpy as np
import pytest

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.cu"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program_gives_what_gpp_gives(path, same_as_gpp):
    same_as_gpp(path.read_text(encoding="utf-8"), np.random.default_rng(0).integers(-70_000, 70_000, (32, 8)))
