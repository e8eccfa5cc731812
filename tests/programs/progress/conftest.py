from types import SimpleNamespace

import pytest

from threadviz.backends.progress import Running
from threadviz.model.launch import Launch


@pytest.fixture
def running():
    """Makes what a trace announces of the kernel `k`. A tuple is the shape of an array, and a number an argument."""

    def make(grid, block, **given):
        shapes = {name: value for name, value in given.items() if isinstance(value, tuple)}
        integers = {name: value for name, value in given.items() if name not in shapes}
        return Running(SimpleNamespace(name="k", body=""), Launch.checked(grid, block), integers, shapes)

    return make
