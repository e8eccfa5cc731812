"""A run's findings as plain text."""

import re
from collections.abc import Iterator

from threadviz.analysis.result import Result
from threadviz.analysis.stories import Story, stories
from threadviz.analysis.wording import words
from threadviz.analysis.wording.stories import told
from threadviz.model.finding import Finding


def report(result: Result) -> str:
    """The launch on one line, and then each story: its cause, its line of source, the advice and the evidence."""
    grid, block = words.sides(result.launch.grid), words.sides(result.launch.block)
    place = "GPU" if result.backend == "cuda" else "CPU"
    lines = [
        f"`{result.kernel.name}`, grid {grid}, block {block}: {words.counted(result.threads, 'thread')} on the {place}."
    ]
    if result.ok:
        lines.append(result.verdict)
    for story in stories(result.findings):
        lines += _story_lines(story)
    return printable("\n".join(lines))


def label(finding: Finding) -> str:
    """A finding's severity and kind, as they stand before its words."""
    return f"{finding.severity} ({finding.kind})"


def _story_lines(story: Story) -> Iterator[str]:
    telling, heading = told(story), label(story.findings[0])
    yield f"{heading}: {telling.headline}"
    if story.span:
        yield story.span.quote()
    if telling.advice:
        yield f"  {telling.advice}"
    for finding, text in telling.evidence:
        yield f"  {text}" if label(finding) == heading else f"  {label(finding)}: {text}"


def printable(text: str) -> str:
    """The user's text, with escapes for the characters that would drive a terminal or that XML or UTF-8 cannot hold."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)
