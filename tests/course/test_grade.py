import re
from base64 import b64decode
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.course.solutions import solutions

pytest.importorskip("jinja2")
pytest.importorskip("matplotlib")
Image = pytest.importorskip("PIL.Image")


def pictures(shown):
    found = re.findall(r'<img alt="([^"]*)"[^>]*base64,([^"]*)"', shown._repr_html_())
    return {name: np.asarray(Image.open(BytesIO(b64decode(data))).convert("RGB")) for name, data in found}


def has_red(picture):
    red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
    return bool(((red > green + 80) & (red > blue + 80)).any())


def test_a_wrong_answer_is_drawn_beside_the_target():
    shown = pictures(tv.exercises["round-up"].check(lambda n: (n // 8, 8)))
    assert {name: has_red(picture) for name, picture in shown.items()} == {"Target: `out`": False, "Yours: `out`": True}


def test_a_right_answer_has_the_colours_of_the_target():
    exercise = tv.exercises["round-up"]
    target = pictures(exercise)["Target: `out`"]
    result = pictures(exercise.check(lambda n: ((n + 7) // 8, 8)))["Yours: `out`"]
    rows = slice(80, len(target) // 2)  # under the title, and above the legend
    assert (np.abs(target[rows].astype(int) - result[rows]) < 12).mean() > 0.99  # all but the lines between blocks


def test_an_answer_that_cannot_run_still_gets_the_target():
    assert list(pictures(tv.exercises["round-up"].check((1, 2000)))) == ["Target: `out`"]


@pytest.mark.parametrize("name", ["largest-square", "boxes", "upside-down"])
def test_an_exercise_shows_its_target(name):
    assert list(pictures(tv.exercises[name]))[-1].startswith("Target")


def test_an_exercise_shows_the_data_that_its_target_comes_from():
    assert list(pictures(tv.exercises["row-sums"])) == ["Given: `table`", "Target: `sums`"]


def test_text_stays_text():
    tag = "<script>alert(1)</script>"
    problem = replace(tv.exercises["round-up"].problem, name=tag, story=f"`{tag}`")
    exercise = tv.Exercise(problem, asks="launch", hints=[tag])
    for shown in (exercise, exercise.hint(), exercise.check(lambda n: tag)):
        assert "<script>" not in shown._repr_html_()
        assert "&lt;script&gt;" in shown._repr_html_()


def test_a_failed_check_shows_its_inputs():
    exercise = tv.exercises["row-sums"]
    shown = pictures(exercise.check(exercise.problem.kernel))
    assert list(shown) == ["Target: `sums`", "Yours: `sums`", "Given: `table`"]


def test_a_task_draws_every_target_and_says_what_c_may_add():
    exercise = tv.Exercise(replace(tv.exercises["read-once"].problem, expect={"out": 1, "a": 2}))
    assert list(pictures(exercise)) == ["Given: `a`", "Target: `out`", "Target: `a`"]
    assert "In C it may add `blocks`" in repr(exercise)


def test_what_a_launcher_leaves_on_the_host_is_drawn_with_its_faults():
    def launch(out, a, n):
        solutions["one-too-many"][n, 1](cuda.to_device(out), a, n)

    shown = pictures(tv.exercises["one-too-many"].check(launch))
    assert [name for name, picture in shown.items() if has_red(picture)] == ["Yours: `out`"]
