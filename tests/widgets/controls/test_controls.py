import pytest

pytest.importorskip("ipywidgets")

from threadviz.analysis.wording.launches import launch_code
from threadviz.model.launch import Launch


@pytest.mark.parametrize(
    ("language", "launch", "code"),
    [
        ("python", (3, 8), "k[3, 8]"),
        ("python", (1, (16, 16), 64), "k[(1, 1), (16, 16), 0, 64]"),
        ("c", (3, 8, 64), "k<<<3, 8, 64>>>"),
        ("c", ((1, 2), (4, 4, 2)), "k<<<dim3(1, 2, 1), dim3(4, 4, 2)>>>"),
    ],
)
def test_the_launch_is_written_in_the_kernels_language(language, launch, code):
    assert launch_code("k", language, Launch.checked(*launch)) == code
