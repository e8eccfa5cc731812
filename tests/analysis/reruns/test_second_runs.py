"""The analyses that run a kernel again: arithmetic, thread activity, touches and other schedules."""

import numpy as np
from numba import cuda

import threadviz as tv
from threadviz.analysis.reruns.activity import thread_activity
from threadviz.analysis.reruns.arithmetic import explain_access, explain_thread, thread_steps
from threadviz.analysis.reruns.schedules import other_schedules
from threadviz.analysis.reruns.touches import touches
from threadviz.api.unwrapping import result_of
from threadviz.model.marks import Deed, has

BORDER = tv.examples["border-fill"]


def test_an_index_is_worked_out_back_to_the_thread(backend):
    steps, whole = thread_steps(result_of(BORDER.trace(backend=backend)).recording, 16)
    assert whole
    assert [step.text for step in explain_access(steps, "m", (7,))] == [
        "x = blockIdx.x * blockDim.x + threadIdx.x = 0 * 16 + 0 = 0",
        "y = blockIdx.y * blockDim.y + threadIdx.y = 0 * 16 + 1 = 1",
        "at = x + y * cols = 0 + 1 * 7 = 7",
        "writes -2 to m[7]",
    ]
    assert explain_access(steps, "m", (8,)) == []


def test_an_idle_thread_shows_its_guard(backend):
    result = result_of(BORDER.variants["fixed"].trace(backend=backend))
    assert thread_activity(result).idle.sum() == 512 - 119
    last = explain_thread(thread_steps(result.recording, 9)[0])[-1]
    assert last.text == "x < cols and y < rows → 9 < 7 and 0 < 17 → false"


def test_each_threads_deeds(backend):
    activity = thread_activity(result_of(BORDER.trace(backend=backend)))
    y, x = np.divmod(np.arange(512), 16)
    at = x + 7 * y
    np.testing.assert_array_equal(has(activity.deeds, Deed.OVERRAN), at >= 119)
    np.testing.assert_array_equal(activity.writes, at < 119)
    np.testing.assert_array_equal(has(activity.deeds, Deed.RACED), (at < 119) & (at >= 7) & (at % 7 == 0))


def test_touches_of_an_element_and_of_a_warp(backend):
    recording = result_of(BORDER.trace(backend=backend)).recording
    seven = touches(recording, range(512), ("m", (7,)))[0]["m"]
    assert (seven.thread.tolist(), seven.value.tolist()) == ([7, 16], [0, -2])
    warp = touches(recording, range(224, 256))[0]["m"]
    assert warp.index[:, 0].tolist() == [*range(98, 114), *range(105, 121)]
    assert warp.in_bounds.sum() == 30


def lost_updates(count):
    count[0] += 1


def test_schedules_lose_different_updates(backend):
    recording = result_of(tv.trace(lost_updates, 16, 32, (np.zeros(1, int),), backend=backend)).recording

    def counts(seed):
        return [outcome.values["count"].item() for outcome in other_schedules(recording, seed)]

    assert counts(0)[:4] == [512, 16, 16, 1]
    assert counts(5) == counts(5)
    assert len({counts(seed)[4] for seed in range(10)}) > 1


def test_a_correct_kernel_gives_one_result_under_every_schedule():
    t = tv.examples["tree-reduction"].variants["fixed"].trace(backend="cpu")
    for outcome in other_schedules(result_of(t).recording):
        np.testing.assert_array_equal(outcome.values["sums"], t["sums"].values, outcome.title)


def only_waiting(out):
    cuda.syncthreads()


def test_other_schedules_of_a_kernel_whose_builds_have_one_source():
    outcomes = other_schedules(result_of(tv.trace(only_waiting, 2, 4, (np.zeros(1),), backend="cpu")).recording)
    assert [(outcome.complete, outcome.values) for outcome in outcomes] == [(True, {})] * 5


def test_c_assignments_name_their_variable_once_and_updates_are_spelt_out():
    source = """
    #define AT(a, b) ((a) * 8 + (b))
    __global__ void k(int *out) {
        int i = blockIdx.x * blockDim.x + threadIdx.x, j(2);
        j = i + 1;
        j *= i - 1;
        j -= i;
        j++;
        int k = AT(i, j);
        out[0] = k;
    }"""
    t = tv.trace(tv.cuda_c(source)["k"], 2, 2, (np.zeros(1, np.int32),))
    assert [step.text for step in thread_steps(result_of(t).recording, 3).steps if step.op == "assign"] == [
        "i = blockIdx.x * blockDim.x + threadIdx.x = 1 * 2 + 1 = 3",
        "j = 2",
        "j = i + 1 = 3 + 1 = 4",
        "j = j * (i - 1) = 4 * (3 - 1) = 8",
        "j = j - i = 8 - 3 = 5",
        "j = j + 1 = 5 + 1 = 6",
        "k = AT(i, j) = AT(3, 6) = 30",
    ]
