"""What the worker answers, here without a browser."""

import inspect
import json

import pytest

import threadviz as tv
from threadviz.course.solutions import solutions
from threadviz.site.live import bounds
from threadviz.site.live.catalog import Catalog, Entry
from threadviz.site.live.session import Session
from threadviz.site.live.start import to_json

SCALE = "@cuda.jit\ndef scale(out, a, n):\n    i = cuda.grid(1)\n    if i < n:\n        out[i] = 2 * a[i]\n"


def ask(action, choice, **details):
    """Each request goes to a new session, as it would after a worker has been replaced."""
    session = Session(Catalog([Entry(choice["entry"])]))
    with bounds.within_bounds(lambda _: None):
        return json.loads(to_json(session.answer(action, choice, **details)))


def launch_of(choice, action="judge"):
    return ask(action, choice)["data"]["launches"][0]


def verdict(choice):
    return " ".join(f"{each['message']} {each['hint']}" for each in launch_of(choice)["sentences"])


def read(choice, text, **details):
    return ask("read", choice, text=text, **details)["choice"]


def test_a_map_comes_before_its_verdict():
    launch = launch_of({"entry": "missing-guard"}, "run")
    assert (launch["sentences"], len(launch["arrays"])) == (None, 1)


def test_an_edit_keeps_the_launch_and_another_kernel_starts_afresh():
    moved = {"entry": "index-1d", "grid": [2, 1, 1], "sizes": {"n": 17}}
    original = ask("run", moved)["editor"]["original"]
    assert launch_of(read(moved, original + "  # edited"))["code"] == "number[2, 8]"
    pasted = read(moved, SCALE)
    assert (pasted["grid"], pasted["sizes"]) == (None, {})
    assert "No faults found" in verdict(pasted)
    assert read(pasted, original) == read({"entry": "index-1d"}, original)


def test_an_edit_of_a_pasted_kernel_keeps_its_guesses_so_that_a_slip_shows():
    slipped = read(read({"entry": "index-1d"}, SCALE), SCALE.replace("a[i]", "a[2 * i]"))
    assert "With the guessed shape of `a`" in verdict(slipped)
    unreadable = read(slipped, SCALE + "(")
    assert "Python cannot read line" in verdict(unreadable)
    assert read(unreadable, SCALE)["guess"]["proposal"]["settings"] == slipped["guess"]["proposal"]["settings"]


def test_a_guess_follows_the_constants_above_the_kernel():
    text = "N = 100\ndef double(out, a):\n    i = cuda.grid(1)\n    if i < N:\n        out[i] = 2 * a[i]\n"
    choice = read(read({"entry": "index-1d"}, text), text.replace("100", "200"))
    assert "No faults found" in verdict(choice)
    assert launch_of(choice)["arrays"][0]["shape"] == [200]


def test_a_pasted_scripts_own_launch_is_run_and_followed():
    text = f"!pip install numba\n{SCALE}scale[n // 4, 4](x, y, n)"
    choice = read({"entry": "index-1d"}, text)
    assert "never written" in verdict(choice)
    assert launch_of(choice)["code"].startswith("scale[2, 4]")
    choice = read(choice, text.replace("n // 4", "(n + 3) // 4"))
    assert "No faults found" in verdict(choice)
    assert "The launch is from line 7" in verdict(choice)


@pytest.mark.parametrize(("parameters", "is_guessed"), [("c, a, b, n", False), ("C, A, B, N", True)])
def test_a_kernel_of_the_same_name_is_an_edit_only_with_its_parameters(parameters, is_guessed):
    c, a, _, n = parameters.split(", ")
    text = f"def matmul({parameters}):\n    x, y = cuda.grid(2)\n    if x < {n} > y:\n        {c}[y, x] = {a}[y, x]"
    choice = read({"entry": "tiled-matmul"}, text)
    assert (choice["guess"] is not None) == is_guessed
    assert launch_of(choice)["arrays"]


def test_an_index_may_be_an_expression():
    assert ask("read", {"entry": "global-index"}, text="cuda.grid(1)\n")["grade"]["tone"] == "ok"


def test_of_several_kernels_the_last_runs_and_another_can_be_chosen():
    text = SCALE + SCALE.replace("scale", "again")
    choice = read({"entry": "index-1d"}, text)
    assert ask("run", choice)["guesses"]["kernels"] == ["scale", "again"]
    assert launch_of(choice)["code"].startswith("again[")
    assert launch_of(read(choice, text, kernel="scale"))["code"].startswith("scale[")


def test_a_patch_of_a_pasted_text_keeps_the_rest_of_it():
    text = "import math\n\n" + SCALE.replace("    if i < n:\n    ", "") + "# the end"
    choice = read({"entry": "index-1d"}, text)
    patched = ask("fix", choice)["patch"]["text"]
    assert patched == "import math\n\n" + SCALE + "# the end"
    assert "No faults found" in verdict(read(choice, patched))


def test_reads_outside_an_array_are_drawn_and_shown():
    choice = read(read({"entry": "index-1d"}, SCALE), SCALE.replace("a[i]", "a[i + 1]"))
    (example, *_) = (each for each in launch_of(choice)["sentences"] if each.get("array") == "a")
    assert (example["show"], example["cell"]) == ("reads", {"x": 20, "y": 0})


def test_a_tile_takes_its_block_along():
    sizes = ask("run", {"entry": "tiled-matmul"})["sliders"]["sizes"]
    assert {each["name"]: each["setsBlock"] for each in sizes} == {"n": False, "tile": True}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"grid": [9000, 1, 1]}, "72,000 threads, and the limit is 65,536"),
        ({"grid": [1, 1, 1], "sizes": {"n": 70_000}}, "70,000 elements, and the limit is 65,536"),
        ({"grid": [1, 1, 1], "sizes": {"n": 2**62}}, bounds.IN_WORDS),
        ({"sizes": {"n": 2.5}}, "`n` must be a whole number"),
        ({"block": [2000, 1, 1]}, "1024"),
    ],
)
def test_a_launch_that_cannot_run_names_its_limit(changes, said):
    assert said in verdict({"entry": "index-1d", **changes})


def test_a_run_is_stopped_at_the_limit_of_time(monkeypatch):
    monkeypatch.setattr(bounds, "MOST_SECONDS", 0)
    assert "the limit is 0 s" in verdict({"entry": "tiled-matmul", "sizes": {"n": 64}})


def test_a_page_refuses_an_answers_launcher():
    text = inspect.getsource(solutions["one-too-many"].py_func) + "def launch(out, a, n):\n    triple[1, 4](out, a, n)"
    grade = ask("read", {"entry": "one-too-many"}, text=text)["grade"]
    assert grade["tone"] == "error"


@pytest.mark.parametrize("slug", tv.exercises)
def test_each_exercise_opens_on_a_starter_that_does_not_pass(slug):
    answer = ask("judge", {"entry": slug})
    assert answer["data"]["launches"][0]["sentences"][0]["tone"] != "ok"
    assert answer["given"][-1]["title"].startswith("Target")
    assert not answer["mayBeFixed"]
    assert ask("read", {"entry": slug}, text=answer["editor"]["original"])["grade"]["tone"] == "error"


def test_an_answer_may_rename_its_arrays_and_gets_no_advice():
    text = inspect.getsource(solutions["one-too-many"].py_func).replace("out", "result")
    checked = ask("read", {"entry": "one-too-many"}, text=text)
    assert checked["grade"]["message"].startswith("Right, in all")
    assert [array["name"] for array in launch_of(checked["choice"])["arrays"] if array["isCompared"]] == ["result"]
    assert {each["hint"] for each in launch_of({"entry": "one-too-many"})["sentences"]} == {""}
