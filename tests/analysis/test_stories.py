from dataclasses import replace

import numpy as np
from numba import cuda

import threadviz as tv
from threadviz.analysis.stories import stories
from threadviz.analysis.symptoms import explained_by
from threadviz.analysis.wording.stories import told
from threadviz.export.document import finding_entry
from threadviz.model.cause import Cause
from threadviz.model.finding import Example, Finding, cause_of, is_symptom, with_cause
from threadviz.model.source import Listing, Span

TEXT = Listing("kernel", "\n" * 20)
NO_BARRIER = Cause("missing-barrier", (Span(TEXT, 4),), "No barrier follows line 4.", "Add one.")


def race(array, line, cause=NO_BARRIER):
    finding = Finding("race", "error", array, 8, line, f"Threads race on `{array}`.", "", Example(Span(TEXT, line)))
    return with_cause(finding, cause)


def add(a, b, c):
    i = cuda.grid(1)
    c[i] = a[i] + b[i]


def count_and_copy(values, counts, doubled, copied):
    i = cuda.grid(1)
    counts[values[i]] += 1
    copied[i] = values[i]
    doubled[i] = 2 * values[i]


def test_a_missing_guard_is_one_story_with_one_sentence_of_evidence():
    t = tv.trace(add, 2, 4, (np.ones(5), np.ones(5), np.zeros(5)))
    (story,) = stories(t.findings)
    assert [finding.array for finding in story.findings] == ["a", "b", "c"]
    telling = told(story)
    assert telling.headline == story.cause.statement
    assert telling.rest.startswith("3 reads of `a` and of `b`, and 3 stores to `c`, land past the end (line")
    report = repr(t)
    assert report.splitlines()[1] == f"error (out-of-bounds): {story.cause.statement}"
    assert report.count(" | ") == report.count("error (") == 1


def test_the_same_evidence_for_other_arrays_and_lines_is_not_repeated():
    (story,) = stories([race("a", 3), race("b", 5), race("a", 7)])
    assert told(story).opening == "No barrier follows line 4. Add one."
    assert told(story).rest == "Threads race on `a`. The same goes for `b` (lines 5 and 7)."
    assert story.span.line == 4


def test_other_causes_and_findings_with_none_are_stories_of_their_own():
    elsewhere = replace(NO_BARRIER, places=(Span(TEXT, 9),))
    found = stories([race("a", 3), race("b", 8, elsewhere), race("c", 3, None), race("c", 3, None), race("d", 3)])
    assert [[finding.array for finding in story.findings] for story in found] == [["a", "d"], ["b"], ["c"], ["c"]]
    assert told(found[2]).opening == "Threads race on `c`."


def test_a_wrong_value_joins_the_story_of_a_fault_that_can_reach_it_and_no_other():
    values = np.array([0, 0, 1, 1])
    arrays = values, np.zeros(2), np.zeros(4), np.zeros(4)
    t = tv.trace(count_and_copy, 1, 4, arrays, expect={"counts": 9, "doubled": np.arange(4) + 0.5})
    lead, unrelated, symptom = t.findings
    assert (lead.kind, unrelated.array, symptom.array) == ("race", "doubled", "counts")
    assert cause_of(lead).statement in symptom.hint
    assert cause_of(lead).statement not in unrelated.hint
    assert [story.findings for story in stories(t.findings)] == [(lead, symptom), (unrelated,)]


def test_a_symptom_loses_a_cause_that_is_withdrawn():
    symptom = explained_by(race("b", 5, None), [race("a", 3)])
    assert is_symptom(symptom)
    assert not cause_of(symptom).remedies
    assert (cause_of(explained_by(symptom, [])), explained_by(symptom, []).hint) == (None, "")


def test_json_gives_the_kind_and_the_place_of_a_cause():
    assert finding_entry(race("a", 3), 0)["cause"] == {"kind": "missing-barrier", "file": None, "line": 4}
    assert finding_entry(race("a", 3, None), 0)["cause"] is None
