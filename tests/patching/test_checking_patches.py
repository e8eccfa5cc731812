"""Only proposals that hold become patches. The proposals here are the tests' own, and the runs are real."""

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.backends.progress import watching_launches
from threadviz.patching import proposals
from threadviz.patching.edits import Edit, Proposal


def written(trial, changes):
    document = trial.documents[0]
    for old, new, effect in changes:
        if (start := document.text.find(old)) >= 0:
            yield Proposal("Change it", f"Write `{new}`.", document, (Edit(start, start + len(old), new),), effect)


@pytest.fixture
def propose(monkeypatch):
    """Sets the proposals for any fault and the guesses, each as (old text, new text, effect)."""

    def set_proposals(*changes, guesses=()):
        monkeypatch.setattr(proposals, "for_causes", lambda trial: [(trial.faults[0], list(written(trial, changes)))])
        monkeypatch.setattr(proposals, "guesses", lambda trial: list(written(trial, guesses)))

    return set_proposals


def copy(out, a):
    i = cuda.grid(1)
    if i < 99:
        out[i] = a[i]


def copying(**options):
    def args(n):
        return np.zeros(n), np.arange(n, dtype=float)

    return tv.Problem(copy, lambda n: (n + 3) // 4, 4, args, sizes={"n": 6}, **options)


def test_a_patch_says_what_was_checked(propose):
    propose(("99", "out.size", "narrows"))
    (patch,) = copying().trace().patches()
    assert patch.description == (
        "Write `out.size`. Checked: it runs with no error or warning, and leaves no work undone, "
        "also with `n` = 3, 5, 7 and 15. Values were not checked."
    )
    (patch,) = copying(expect=lambda n: {"out": np.arange(n)}).trace().patches()
    assert patch.description.endswith("The values of `out` are right.")
    assert patch.problem.trace(n=9)["out"].values.tolist() == list(range(9))


def test_a_diff_counts_lines_as_the_file_does(propose):
    propose(("99", "out.size", "narrows"))
    (patch,) = copying().trace().patches()
    line = copy.__code__.co_firstlineno
    assert patch.file == __file__
    assert patch.diff.split("\n")[2:7] == [
        f"@@ -{line},4 +{line},4 @@",
        " def copy(out, a):",
        "     i = cuda.grid(1)",
        "-    if i < 99:",
        "+    if i < out.size:",
    ]


def test_a_patch_for_one_size_is_not_offered_where_sizes_are_known(propose):
    propose(("99", "6", "narrows"))
    assert copying().trace().patches() == []
    assert len(tv.trace(copy, 2, 4, (np.zeros(6), np.ones(6))).patches()) == 1


def test_a_patch_keeps_the_sizes_and_the_launch_of_its_trace(propose):
    propose(("99", "out.size", "narrows"))
    again = copying().trace(block=8, grid=2, n=11).patches()[0].problem.trace()
    assert (again.ok, again.grid.x, again.block.x, again["out"].values.size) == (True, 2, 8, 11)


def test_a_patch_with_wrong_values_is_not_offered(propose):
    propose(("99", "out.size", "narrows"))
    assert copying(expect={"out": -1}).trace().patches() == []


def test_a_guard_that_hides_a_slip_in_the_index_is_not_offered(propose):
    def total(out, a):
        i = cuda.grid(1)
        for k in range(4):
            out[i] += a[i * 5 + k]

    propose(("out[i] +=", "if i * 5 + k < a.size: out[i] +=", "narrows"), ("i * 5", "i * 4", "changes"))
    (patch,) = tv.trace(total, 1, 3, (np.zeros(3), np.ones(12))).patches()
    assert "a[i * 4 + k]" in patch.source


def test_one_thread_doing_less_is_no_patch(propose):
    def last(out, a):
        out[0] = a[cuda.grid(1)]

    propose(("out[0] =", "if cuda.grid(1) == 0: out[0] =", "narrows"))
    assert tv.trace(last, 1, 4, (np.zeros(1), np.arange(4.0))).patches() == []


def test_proposals_that_each_mend_a_part_make_one_patch(propose):
    def two(a, b):
        i = cuda.grid(1)
        a[i + 1] = 1
        b[i + 2] = 1

    propose(("i + 1", "i", "changes"), ("i + 2", "i", "changes"))
    (patch,) = tv.trace(two, 1, 4, (np.zeros(4), np.zeros(4))).patches()
    assert patch.source.endswith("a[i] = 1\n    b[i] = 1")


def test_guesses_that_disagree_need_expect(propose):
    def shifted(out, a):
        i = cuda.grid(1)
        out[i] = a[i + 1]

    propose(guesses=[("i + 1", "3 - i", "changes"), ("i + 1", "i", "changes")])
    args = np.zeros(4), np.arange(4.0)
    assert tv.trace(shifted, 1, 4, args).patches() == []
    assert tv.trace(shifted, 1, 4, args, expect={"out": np.arange(4)}).patches()[0].source.endswith("a[i]")


def test_text_that_cannot_be_run_is_passed_over(propose):
    propose(("99", "(", "changes"), ("99", "nowhere", "changes"), ("99", "a.size", "narrows"))
    assert [patch.source.count("a.size") for patch in copying().trace().patches()] == [1]


def test_nothing_is_run_once_the_time_is_spent(propose, monkeypatch):
    propose(("99", "out.size", "narrows"))
    monkeypatch.setattr(tv.limits, "patch_seconds", 0)
    assert copying().trace().patches() == []


def test_a_watcher_can_stop_the_search(propose):
    def stop(*_):
        raise tv.ThreadvizError("Stopped.")

    propose(("99", "out.size", "narrows"))
    t = copying().trace()
    with watching_launches(stop), pytest.raises(tv.ThreadvizError, match="Stopped"):
        t.patches()


def test_a_right_kernel_has_no_patch(propose):
    propose(("99", "out.size", "narrows"))
    assert copying().trace(n=8).patches() == []


@cuda.jit(device=True)
def fetch(a, i):
    return a[i + 1]


def test_a_patch_of_a_device_function_has_both_texts(monkeypatch):
    def through(out, a):
        i = cuda.grid(1)
        out[i] = fetch(a, i)

    def in_the_callee(trial):
        callee = trial.documents[1]
        start = callee.text.index(" + 1")
        return [(trial.faults[0], [Proposal("Change it", "Do.", callee, (Edit(start, start + 4, ""),))])]

    monkeypatch.setattr(proposals, "for_causes", in_the_callee)
    (patch,) = tv.trace(through, 1, 4, (np.zeros(4), np.arange(4.0))).patches()
    assert "return a[i]\n\n\ndef through" in patch.source
    assert patch.problem.trace()["out"].values.tolist() == [0, 1, 2, 3]
