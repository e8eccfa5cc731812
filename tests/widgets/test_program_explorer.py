import numpy as np
import pytest
from widget_tree import everything, find, text

import threadviz as tv

MAIN = """#include <stdio.h>
#include "fill.cuh"
int main(int argc, char **argv) {
    int host[8], *dev; cudaMalloc(&dev, sizeof host);
    fill<<<2, 4>>>(dev);
    fill<<<2, 4>>>(host);
    cudaMemcpy(host, dev, sizeof host, cudaMemcpyDeviceToHost);
    printf("%s %d", argv[1], host[7]);
}"""
HEADER = "__global__ void fill(int *out) {\n    out[blockIdx.x * blockDim.x + threadIdx.x] = 5;\n}"
MENDED = MAIN.replace("fill<<<2, 4>>>(host);", "")


@pytest.fixture
def explorer(explore, tmp_path):
    """An explorer of the program above, with the timeline open and `main` in the editor. Its files are gone."""
    files = {tmp_path / "main.cu": MAIN, tmp_path / "fill.cuh": HEADER}
    for path, source in files.items():
        path.write_text(source)
    explorer = explore(tv.run(tmp_path / "main.cu", ["got"], backend="cpu"), backend="cpu")
    for path in files:
        path.unlink()
    find(explorer, "tv-fold-button").click()
    find(explorer, "tv-program-file").value = 0
    return explorer


def rows(explorer):
    return [row for row in everything(find(explorer, "tv-program-fold")) if "tv-event-launch" in row._dom_classes]


def verdict(explorer):
    """The verdict's HTML."""
    return find(find(explorer, "tv-verdict"), "tv-headline").value + find(explorer, "tv-sentence").value


def run(explorer, source):
    explorer._state.drafts.run(source)


def test_neither_a_launch_with_a_host_pointer_nor_its_fine_neighbour_is_green(explorer):
    assert "tv-error" in find(explorer, "tv-fold-line").value
    assert ["tv-event-open" in row._dom_classes for row in rows(explorer)] == [False, True]
    assert find(explorer, "tv-editor").shown["marks"] == {"6": "tv-error", "7": "tv-error"}
    assert "pointer to host memory" in verdict(explorer)
    assert "is fine" not in verdict(explorer)
    rows(explorer)[0].children[1].click()
    assert "This launch is fine, but the program is not" in verdict(explorer)
    assert "tv-ok" not in verdict(explorer)
    explorer.grid = 1
    assert "never written" in verdict(explorer)


def test_an_edit_of_a_host_line_runs_the_program_again_and_can_be_undone(explorer):
    run(explorer, MENDED)
    assert (len(rows(explorer)), text(explorer, "tv-printed")) == (1, "Outputgot 5")
    assert "tv-ok" in verdict(explorer)
    assert find(explorer, "tv-editor").shown["marks"] == {}
    explorer.grid = 1
    assert "tv-ok" in find(explorer, "tv-fold-line").value
    find(explorer, "tv-program-file").value = 1
    run(explorer, HEADER.replace("= 5", "= 6"))
    assert (text(explorer, "tv-printed"), explorer.grid.x, explorer.trace["out"].values[0]) == ("Outputgot 6", 2, 6)
    find(explorer, "tv-tab-edit").click()
    find(explorer, "tv-compare").value = True
    find(explorer, "tv-compared").value = "maps"
    assert find(explorer, "tv-map-before").cells.array.records.values()[0] == 5
    find(explorer, "tv-tab-array").click()
    for position in (1, 0):
        find(explorer, "tv-program-file").value = position
        explorer._state.drafts.swap()
    assert (len(rows(explorer)), text(explorer, "tv-printed")) == (2, "Outputgot 0")
    assert find(explorer, "tv-editor").draft["text"] == MAIN


def test_an_edit_of_another_source_file_keeps_the_rest_and_the_macros(explore, tmp_path):
    kernel = HEADER.replace("= 5", "= VALUE")
    (tmp_path / "main.cu").write_text(MENDED.replace('#include "fill.cuh"', "__global__ void fill(int *);"))
    (tmp_path / "fill.cu").write_text(kernel)
    explorer = explore(tv.run([tmp_path / "main.cu", tmp_path / "fill.cu"], ["got"], define={"VALUE": 3}))
    find(explorer, "tv-fold-button").click()
    assert find(explorer, "tv-editor").draft["text"] == kernel
    run(explorer, kernel.replace("VALUE", "VALUE + 1"))
    assert (text(explorer, "tv-printed"), explorer.trace["out"].values[0]) == ("Outputgot 4", 4)


def test_a_compile_error_is_marked_in_its_own_file_and_no_launch_passes(explorer):
    broken = MAIN.replace("(dev);", "(dev)")
    run(explorer, broken)
    editor = find(explorer, "tv-editor")
    assert (editor.shown["error"]["line"], editor.draft["text"]) == (5, broken)
    assert (len(rows(explorer)), "tv-outdated" in find(explorer, "tv-holder")._dom_classes) == (2, True)
    find(explorer, "tv-kernel").value = 0
    assert (explorer.trace, editor.draft["text"]) == (None, broken)
    assert "expected" in verdict(explorer)
    find(explorer, "tv-program-file").value = 1
    assert editor.shown["error"] is None


def test_an_edit_whose_launches_are_refused_says_why(explorer):
    run(explorer, MENDED.replace("<<<2, 4>>>", "<<<2, 4000>>>"))
    assert explorer.trace is None
    assert "at most 1024 threads" in verdict(explorer)
    assert find(explorer, "tv-editor").shown["marks"] == {"5": "tv-error"}


def test_an_endless_edit_is_held_to_the_limits(explorer, monkeypatch):
    monkeypatch.setattr(tv.limits, "host_seconds", 0.2)
    run(explorer, MENDED.replace("printf(", "while (host[0]) host[1]++; printf("))
    assert "the program did not finish. Host code ran for 0.2 seconds" in verdict(explorer)
    assert find(explorer, "tv-editor").shown["marks"] == {"8": "tv-error"}


def test_show_goes_to_the_launch_that_has_the_programs_fault(explore):
    explorer = explore(tv.run(tv.example_programs["count-blocks"], backend="cpu"), backend="cpu")
    find(explorer, "tv-kernel").value = 2
    explorer.grid = 5
    assert (explorer.trace.ok, explorer.trace["count"].values.tolist()) == (True, [5])
    assert "Launch 1, as the program makes it" in verdict(explorer)
    find(explorer, "tv-finding").children[1].click()
    assert (find(explorer, "tv-kernel").value, explorer.selection["array"]) == (0, "count")


def test_a_script_marks_its_host_lines_and_says_that_they_cannot_be_edited(explore, tmp_path):
    (tmp_path / "a.py").write_text(
        "from numba import cuda\n@cuda.jit\ndef fill(out):\n    out[cuda.grid(1)] = 1\n"
        "a = cuda.device_array(8)\nfill[1, 8](a)\na[:1].copy_to_host()\n"
    )
    explorer = explore(tv.run(tmp_path / "a.py", backend="cpu"), backend="cpu")
    assert "Host lines cannot be edited here" in text(explorer, "tv-story")
    run(explorer, "def fill(out):\n    out[cuda.grid(1)] = 2")
    assert explorer.trace["out"].values[0] == 2
    find(explorer, "tv-tab-program").click()
    assert '<div class="tv-line tv-warning"><span class="tv-number">7<' in find(explorer, "tv-program-source").value


def test_closing_leaves_no_widget_of_any_run(tmp_path):
    (tmp_path / "main.cu").write_text(MAIN)
    (tmp_path / "fill.cuh").write_text(HEADER)
    explorer = tv.explore(tv.run(tmp_path / "main.cu", ["got"], backend="cpu"), backend="cpu")
    find(explorer, "tv-fold-button").click()
    find(explorer, "tv-tab-program").click()
    parts = list(everything(explorer))
    run(explorer, HEADER.replace("= 5", "= 6"))
    parts += everything(explorer)
    explorer.close()
    assert [part for part in parts if part.comm] == []


def test_an_edit_of_a_called_function_calls_it_again(explore):
    text = "__global__ void fill(int *out) { out[threadIdx.x] = 7; }\nvoid solve(int *out) { fill<<<1, 3>>>(out); }"
    explorer = explore(tv.cuda_c(text).call("solve", np.zeros(4, np.int32), backend="cpu"), backend="cpu")
    run(explorer, text.replace("1, 3", "1, 4"))
    assert explorer.trace["out"].values.tolist() == [7, 7, 7, 7]
    run(explorer, text.replace("solve(int *out)", "solve(int *out, int n)"))
    assert "now takes 2 arguments" in verdict(explorer)
