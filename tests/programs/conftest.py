import pytest

import threadviz as tv


@pytest.fixture
def run():
    with tv.emulate() as emulation:
        yield emulation
