import pytest

import threadviz as tv
from threadviz.frontends.cuda_c import children


@pytest.fixture
def spares():
    children.expect_reading()
    yield list(children._spares)
    children.end_spares()


def test_a_child_that_was_started_ahead_reads_the_next_text(spares):
    assert list(tv.cuda_c("__global__ void started_ahead() {}")) == ["started_ahead"]
    assert [child.poll() for child in spares] == [0, None]
    children.end_spares()
    assert spares[1].poll() is not None


def test_one_that_has_died_is_passed_over(spares):
    for child in spares:
        child.kill()
        child.wait()
    assert list(tv.cuda_c("__global__ void started_late() {}")) == ["started_late"]
