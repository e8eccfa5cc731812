"""The offer of a patch: for kernels in both languages, edited and guessed ones, and whole programs."""

import threading

import numpy as np
import pytest
from numba import cuda
from widget_tree import everything, find, press_in_editor, text

import threadviz as tv
from threadviz.backends import progress
from threadviz.model.source import Listing
from threadviz.programs.run_file import follow_c
from threadviz.widgets.state.patched_text import patched_text

PROGRAM = """__global__ void fill(int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i;
}
int main() {
    int n = 6, host[6], *out;
    cudaMalloc(&out, sizeof host);
    fill<<<2, 4>>>(out, n);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
}"""
SCRIPT = """import numpy as np
from numba import cuda
with open(__file__ + ".runs", "a") as runs:
    runs.write("x")

@cuda.jit
def fill(out):
    i = cuda.grid(1)
    out[i] = i

fill[2, 4](np.zeros(6))
"""


def fill(out):
    i = cuda.grid(1)
    out[i] = i


def problem(kernel=fill, **options):
    def args(n):
        return (np.zeros(n, np.int32),) if kernel is fill else (np.zeros(n, np.int32), n)

    return tv.Problem(kernel, lambda n: (n + 3) // 4, 4, args, sizes={"n": 6}, **options)


def shown(explorer, css_class):
    return any(css_class in part._dom_classes and "tv-hidden" not in part._dom_classes for part in everything(explorer))


def source(explorer):
    return find(explorer, "tv-editor").draft["text"]


def open_patch(explorer):
    find(explorer, "tv-ask").click()
    find(explorer, "tv-fix").click()


def apply_patch(explorer):
    open_patch(explorer)
    find(explorer, "tv-patch-apply").click()


def test_a_story_is_not_told_of_the_patched_kernel(explore):
    explorer = explore(problem(story="Spare threads store."))
    assert text(explorer, "tv-story") == "Spare threads store."
    apply_patch(explorer)
    assert text(explorer, "tv-story") == "Before the edit: Spare threads store."


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_patch_is_shown_applied_and_undone(explore, language):
    explorer = explore(problem(fill if language == "python" else tv.cuda_c(PROGRAM.partition("int main")[0])["fill"]))
    original, (patch, *_) = source(explorer), explorer.trace.patches()
    open_patch(explorer)
    assert "i < " in text(explorer, "tv-patch-body")
    assert "Values were not checked" in text(explorer, "tv-patch-body")
    assert (source(explorer), explorer.trace.ok) == (original, False)
    find(explorer, "tv-patch-apply").click()
    assert (source(explorer), explorer.trace.ok) == (patch.source, True)
    before, after = (text(side, "tv-patch-verdict") for side in find(explorer, "tv-patch-sides").children)
    assert "Before: 2 stores land" in before
    assert "After: No faults" in after
    explorer.sizes = {"n": 7}
    assert not shown(explorer, "tv-patch")
    assert shown(explorer, "tv-undo")
    find(explorer, "tv-undo").click()
    assert (source(explorer), explorer.trace.ok, shown(explorer, "tv-undo")) == (original, False, False)


def test_a_patch_keeps_the_rest_of_an_edit_and_never_overwrites_typing(explore):
    explorer = explore(problem())
    editor = find(explorer, "tv-editor")
    edit = "FACTOR = 3\n\n" + source(explorer).replace("= i", "= FACTOR * i")
    press_in_editor(editor, "run", edit)
    open_patch(explorer)
    editor.draft = {**editor.draft, "text": f"{edit} + 1"}
    find(explorer, "tv-patch-apply").click()
    assert (source(explorer), explorer.trace.ok) == (f"{edit} + 1", False)
    editor.draft = {**editor.draft, "text": edit}
    find(explorer, "tv-patch-apply").click()
    assert explorer.trace["out"].values.tolist() == [0, 3, 6, 9, 12, 15]
    find(explorer, "tv-patch-undo").click()
    assert source(explorer) == edit


def test_a_patch_for_an_earlier_launch_is_neither_shown_nor_applied(explore):
    explorer = explore(problem())
    original = source(explorer)
    open_patch(explorer)
    apply = find(explorer, "tv-patch-apply")
    explorer.sizes = {"n": 8}
    apply.click()
    assert (source(explorer), shown(explorer, "tv-patch"), shown(explorer, "tv-fix")) == (original, False, False)


@pytest.mark.parametrize("ending", ["stop", "slider"])
def test_a_search_makes_no_slider_wait_and_can_be_ended(explore, monkeypatch, ending):
    begun, ended = threading.Event(), threading.Event()

    def endless(*_):
        begun.set()
        try:
            while not ended.wait(0.01):
                progress.report(0)
        finally:
            ended.set()

    monkeypatch.setattr("threadviz.api.patches.find_patches", endless)
    monkeypatch.setattr("threadviz.widgets.controls.fix_button.in_notebook", lambda: True)
    explorer = explore(problem())
    assert begun.wait(30)
    if ending == "stop":
        find(explorer, "tv-stop-search").click()
    else:
        explorer.sizes = {"n": 8}
    assert ended.wait(30)
    assert shown(explorer, "tv-ask") == (ending == "stop")


def test_an_exercise_gets_no_patch_and_no_launch_that_hides_its_fault(explore):
    exercise = tv.Exercise(problem(expect=lambda n: {"out": np.arange(n)}))
    for subject in (exercise.problem, exercise.check(fill).trace):
        explorer = explore(subject)
        find(explorer, "tv-ask").click()
        assert not shown(explorer, "tv-fix")
        assert text(explorer, "tv-no-fix") == "No fix was found."
        assert explorer.trace.patches() == []
    assert exercise.problem.trace().patches() == []


def test_a_c_program_is_patched_and_run_again_as_a_whole(explore):
    explorer = explore(follow_c(None, PROGRAM).run)
    apply_patch(explorer)
    assert "i < n" in source(explorer)
    assert "No faults found" in text(explorer, "tv-fold-line")
    find(explorer, "tv-undo").click()
    assert source(explorer) == PROGRAM
    assert "1 error" in text(explorer, "tv-fold-line")


def test_a_script_runs_again_only_on_a_click_and_its_file_stays(explore, monkeypatch, tmp_path):
    monkeypatch.setattr("threadviz.widgets.controls.fix_button.in_notebook", lambda: True)
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    explorer = explore(tv.run(script))
    assert shown(explorer, "tv-ask")
    assert (tmp_path / "script.py.runs").read_text() == "x"
    monkeypatch.undo()
    apply_patch(explorer)
    assert "if i < " in source(explorer)
    assert "No faults found" in text(explorer, "tv-fold-line")
    find(explorer, "tv-undo").click()
    assert "if i < " not in source(explorer)
    assert script.read_text() == SCRIPT


def test_a_changed_function_from_elsewhere_goes_above_the_editors_text():
    kernel, helper = Listing("k", "def k():\n    h()", 7), Listing("h", "def h():\n    a", 1)
    assert patched_text(kernel, {kernel: "def k():\n    g()", helper: helper.text}) == "def k():\n    g()"
    assert (
        patched_text(kernel, {kernel: kernel.text, helper: "def h():\n    b"}) == f"def h():\n    b\n\n\n{kernel.text}"
    )


def test_a_program_with_no_launch_shows_its_patch_on_a_click(explore, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT.replace("[2, 4](np.zeros(6))", "[1, 2048](np.zeros(2048))"))
    timeline, answered = explore(tv.run(script)), threading.Event()
    find(timeline, "tv-program-patch").observe(lambda change: "Looking" in change.new or answered.set(), "value")
    find(timeline, "tv-ask").click()
    assert answered.wait(60)
    assert "Checked" in text(timeline, "tv-program-patch")
