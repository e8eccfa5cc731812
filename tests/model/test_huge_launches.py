"""Python refuses to write out a number of thousands of digits, and a message must not try to."""

from dataclasses import replace

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.analysis.causes.launch.refusals import invalid_launch
from threadviz.api.running import read_kernel
from threadviz.backends.arguments import read_arguments
from threadviz.model.launch import Launch
from threadviz.model.resources import require_resources

HUGE = 10**5000


def fill(out):
    out[cuda.grid(1)] = 1


@pytest.mark.parametrize("name", ["grid", "block", "shared_bytes"])
@pytest.mark.parametrize("size", [HUGE, -HUGE, (1, HUGE), [[HUGE]], range(HUGE)], ids=range(5))
def test_a_huge_size_is_refused_by_name_on_every_route(name, size):
    launch = {"grid": 1, "block": 1, "shared_bytes": 0, name: size}
    with pytest.raises(tv.LaunchError, match=name):
        tv.trace(fill, args=(np.zeros(1),), **launch)
    problem = tv.Problem(fill, args=lambda block: (np.zeros(block.x),), **launch)
    with pytest.raises(tv.LaunchError, match=name):
        problem.trace()
    assert [name in failure.finding.message for failure in tv.sweep(problem).failures] == [True]
    with tv.emulate(), pytest.raises(tv.LaunchError, match=name):
        cuda.jit(fill)[launch["grid"], launch["block"], 0, launch["shared_bytes"]](np.zeros(1))


def test_a_block_over_the_launch_bound_is_told_to_shrink():
    source = read_kernel(fill)
    kernel = source.lower(read_arguments("fill", source.parameters, (np.zeros(1),)).types, {})
    with pytest.raises(tv.LaunchError, match="allow 128 threads in a block, and this one has 256") as caught:
        require_resources(replace(kernel, launch_bound=128), Launch.checked(64, 256))
    assert invalid_launch(caught.value, 64, 256).hint == "Use a smaller block and more blocks, or raise the bound."


def test_a_huge_grid_is_named_in_a_sweep_and_refused_in_a_saved_page(tmp_path):
    problem = tv.examples["index-1d"]
    assert "about 10**5000" in repr(tv.sweep(problem, grid=[10**5000]))
    with pytest.raises(tv.ThreadvizError, match="must fit in 64 bits"):
        problem.save(tmp_path / "page.html", grid=[1, 10**5000])
