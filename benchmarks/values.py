"""Following the values of a tiled 256 x 256 matrix product on the CPU, once it is compiled."""

import threadviz as tv
from benchmarks import kernels
from benchmarks.measuring import goal, in_turns, median_seconds

ROUNDS, SIDE = 5, 256


def trace_seconds(followed_accesses):
    tv.limits.followed_accesses, usual = followed_accesses, tv.limits.followed_accesses
    seconds = median_seconds(lambda: tv.trace(*kernels.matmul_launch(SIDE), backend="cpu").assert_ok(), 1)
    tv.limits.followed_accesses = usual
    return seconds


def main():
    t = tv.trace(*kernels.matmul_launch(SIDE), backend="cpu")
    assert [int(mask.sum()) for mask in t.origins("c", (200, 100)).values()] == [SIDE, SIDE]
    origins, destinations, plain, followed = in_turns(
        ROUNDS,
        lambda: median_seconds(lambda: t.origins("c", (200, 100)), 1),
        lambda: median_seconds(lambda: t.destinations("a", (200, 100)), 1),
        lambda: trace_seconds(0),
        lambda: trace_seconds(tv.limits.flow_accesses),
    )
    print(f"the origins of one element: {origins * 1e3:.0f} ms", goal(origins < 1, "1 s"))
    print(f"the destinations of one element: {destinations * 1e3:.0f} ms", goal(destinations < 1, "1 s"))
    print(f"a trace that follows all values: {followed * 1e3:.0f} ms, {followed / plain:.1f} times one that does not")
