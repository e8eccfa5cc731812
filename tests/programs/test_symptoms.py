import threadviz as tv
from threadviz.model.finding import is_symptom
from threadviz.programs.run import report_of

SCRIPT = """import numpy as np
from numba import cuda

@cuda.jit
def count(values, counts):
    counts[values[cuda.grid(1)]] += 1

@cuda.jit
def shares(out, parts):
    i = cuda.grid(1)
    zero = parts[i] - parts[i]
    out[i] = zero / zero

counts, others = cuda.to_device(np.zeros(2)), cuda.to_device(np.ones(2))
count[1, 4](np.array([0, 0, 1, 1]), counts)
shares[1, 2](np.zeros(2), GIVEN)
"""


def stories_with(given, tmp_path, monkeypatch):
    """The later launch's NaN is made to have no cause of its own."""
    monkeypatch.setattr("threadviz.analysis.checks.not_a_number.with_cause", lambda finding, *_: finding)
    (tmp_path / "script.py").write_text(SCRIPT.replace("GIVEN", given))
    return [each.story for each in report_of(tv.run(tmp_path / "script.py")).faulty_stories]


def test_a_later_launch_joins_the_story_of_a_fault_in_the_buffer_that_it_reads(tmp_path, monkeypatch):
    (story,) = stories_with("counts", tmp_path, monkeypatch)
    race, nan = story.findings
    assert (race.kind, nan.kind, is_symptom(nan)) == ("race", "not-a-number", True)
    assert story.cause.statement in nan.hint


def test_a_fault_in_another_buffer_is_not_blamed(tmp_path, monkeypatch):
    race, nan = stories_with("others", tmp_path, monkeypatch)
    assert (race.lead.kind, nan.lead.kind, nan.cause) == ("race", "not-a-number", None)
