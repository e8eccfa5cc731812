"""A story in words: its cause, the advice, and then the evidence, in which nothing is said twice."""

from collections.abc import Sequence
from typing import NamedTuple

from threadviz.analysis.stories import Story
from threadviz.analysis.wording.words import counted, joined
from threadviz.model.finding import Finding, Misses, example_of, is_symptom, misses_of

_MOST_NAMED = 6  # arrays or lines in one list


class Passage(NamedTuple):
    """What a story's findings of one kind and severity say together."""

    finding: Finding
    """The first of them."""
    text: str


class Telling(NamedTuple):
    """A story's sentences, in the order in which they are shown."""

    headline: str
    """The cause, or where that is not known, the message of the one finding."""
    advice: str
    evidence: tuple[Passage, ...] = ()

    @property
    def opening(self) -> str:
        """What a view with two styles of text shows in the stronger: the cause with its advice, or the message."""
        return f"{self.headline} {self.advice}".rstrip() if self.evidence else self.headline

    @property
    def rest(self) -> str:
        """What follows the `opening` in its paragraph: the first of the evidence, or else the hint."""
        return self.evidence[0].text if self.evidence else self.advice

    @property
    def further(self) -> tuple[Passage, ...]:
        """The evidence of other kinds, for paragraphs of their own."""
        return self.evidence[1:]


def told(story: Story) -> Telling:
    cause = story.cause
    if cause is None:
        return Telling(story.lead.message, story.lead.hint)
    alike: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(story.findings, key=is_symptom):
        alike.setdefault((finding.kind, finding.severity), []).append(finding)
    first, *others = (Passage(findings[0], _together(findings)) for findings in alike.values())
    remark = "" if is_symptom(story.lead) else story.lead.hint.removeprefix(str(cause))
    return Telling(cause.statement, cause.advice, (first._replace(text=first.text + remark), *others))


def _together(findings: Sequence[Finding]) -> str:
    """Findings of one kind: the first in full, and of the others where they are."""
    first, *others = findings
    if not others:
        return first.message
    if all(map(misses_of, findings)):
        return _all_misses(findings)
    if not all(finding.array for finding in findings):
        return " ".join(dict.fromkeys(finding.message for finding in findings))
    arrays = [f"`{finding.array}`" for finding in others if finding.array != first.array]
    lines = _lines([finding for finding in others if finding.line != first.line])
    if arrays:
        return f"{first.message} The same goes for {_listed(arrays)}{f' ({lines})' if lines else ''}."
    return f"{first.message} The same happens on {lines}." if lines else first.message


def _all_misses(findings: Sequence[Finding]) -> str:
    """One sentence for accesses outside several arrays or on several lines, and then the example of the first."""
    misses = [each for each in map(misses_of, findings) if each]
    reads = _accesses("read", "of", [(each.array, each.reads) for each in misses])
    stores = _accesses("store", "to", [(each.array, each.stores) for each in misses])
    is_long = len({each.array for each in misses if each.reads}) > 1
    subject = f"{reads}, and {stores}," if is_long and stores else " and ".join(filter(None, (reads, stores)))
    return f"{subject} land {_side(misses)} ({_lines(findings)}). {misses[0].example}"


def _side(misses: Sequence[Misses]) -> str:
    if all(each.is_past_the_end for each in misses):
        return "past the end"
    return "outside their arrays" if len({each.array for each in misses}) > 1 else "outside it"


def _accesses(noun: str, preposition: str, counts: Sequence[tuple[str, int]]) -> str:
    """Words such as "24 reads of `A` and of `B`", from counts by array. Arrays with one total share its number."""
    totals: dict[str, int] = {}
    for array, count in counts:
        totals[array] = totals.get(array, 0) + count
    by_total: dict[int, list[str]] = {}
    for array, total in totals.items():
        if total:
            by_total.setdefault(total, []).append(f"{preposition} {array}")
    return _listed([f"{counted(total, noun)} {_listed(arrays)}" for total, arrays in by_total.items()])


def _lines(findings: Sequence[Finding]) -> str:
    """Words such as "lines 6 and 9"."""
    spans = filter(None, (example_of(finding).span for finding in findings))
    places = list(dict.fromkeys(span.place for span in sorted(spans, key=lambda span: span.line)))
    return f"{'line' if len(places) == 1 else 'lines'} {_listed(places)}" if places else ""


def _listed(words: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(words))
    if len(distinct) > _MOST_NAMED:
        distinct[_MOST_NAMED - 1 :] = [f"{len(distinct) - _MOST_NAMED + 1:,} more"]
    return joined(distinct) if distinct else ""
