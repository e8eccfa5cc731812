"""A run's findings as plain text."""

import re

from threadviz.analysis.result import Result
from threadviz.analysis.wording import words
from threadviz.model.finding import example_of
from threadviz.model.launch import rank


def report(result: Result) -> str:
    """The launch on one line, and then each finding with its line of source and its hint."""
    launch = result.launch
    grid, block = (" x ".join(map(str, size[: rank(size)])) for size in (launch.grid, launch.block))
    place = "GPU" if result.backend == "cuda" else "CPU"
    lines = [
        f"`{result.kernel.name}`, grid {grid}, block {block}: {words.counted(result.threads, 'thread')} on the {place}."
    ]
    if result.ok:
        lines.append(result.verdict)
    for finding in result.findings:
        lines.append(f"{finding.severity} ({finding.kind}): {finding.message}")
        if span := example_of(finding).span:
            lines.append(span.quote())
        if finding.hint:
            lines.append(f"  {finding.hint}")
    return printable("\n".join(lines))


def printable(text: str) -> str:
    """The user's text, with escapes for the characters that would drive a terminal or that XML or UTF-8 cannot hold."""
    return re.sub("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)
