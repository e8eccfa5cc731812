"""Threads' steps as HTML. Two threads stand side by side, under the formulas that they share."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from html import escape
from itertools import zip_longest
from typing import NamedTuple

from threadviz.analysis.reruns.arithmetic import ArithmeticStep
from threadviz.widgets.state.explanation import ThreadExplanation

_MOST_STEPS = 200  # in the list of all of a thread's steps, which is sent at every selection


class _Halves(NamedTuple):
    """A step as two pieces of HTML, between which a line may break."""

    formula: str
    """What the source says. An access has none."""
    numbers: str
    """The same with one thread's numbers, and the outcome in bold."""


def worked_out(threads: Sequence[ThreadExplanation], *, named: bool) -> str:
    """The arithmetic of none, one or two threads. With `named`, it stands under their names."""
    if not threads or not threads[0].all_steps:
        return ""
    heading = ""
    if named:
        names = "".join(f"<b>{thread.title.capitalize()}</b>" for thread in threads)
        heading = f'<div class="tv-abreast tv-names">{names}</div>'
    if len(threads) == 1:
        rows, rest = _alone(threads[0].steps), _all_steps(threads[0])
    else:
        rows, rest = "".join(_abreast(threads[0].steps, threads[1].steps)), ""
    return f'<div class="tv-thread-steps">{heading}<div class="tv-listing">{rows}</div>{rest}</div>'


def _all_steps(thread: ThreadExplanation) -> str:
    """A folded list of all that a thread did, if that is more than the steps on show."""
    count = len(thread.all_steps)
    if count <= len(thread.steps):
        return ""
    total = f"{count:,}" if thread.complete else "many"
    label = f"All its {count} steps" if count <= _MOST_STEPS else f"The first {_MOST_STEPS} of its {total} steps"
    rows = _alone(thread.all_steps[:_MOST_STEPS])
    return f'<details><summary>{label}</summary><div class="tv-listing">{rows}</div></details>'


def _alone(steps: Sequence[ArithmeticStep]) -> str:
    """The rows for one thread."""
    return "".join(_row(step, " ".join(_halves(step))) for step in steps)


def _abreast(left: Sequence[ArithmeticStep], right: Sequence[ArithmeticStep]) -> Iterator[str]:
    """The rows for two threads, in which steps with the same line and formula are paired."""
    mine, theirs = ([(step.span.line, _halves(step).formula) for step in steps] for steps in (left, right))
    for change, first, end, other_first, other_end in SequenceMatcher(None, mine, theirs).get_opcodes():
        for one, other in zip_longest(left[first:end], right[other_first:other_end]):
            if change != "equal":
                sides = "".join(_alone([step]) if step else "<div></div>" for step in (one, other))
                yield f'<div class="tv-abreast">{sides}</div>'
            elif one.text == other.text and not one.array:
                yield _row(one, f'{" ".join(_halves(one))} <span class="tv-hint">for both</span>')
            else:
                sides = "".join(f"<div>{_halves(step).numbers}</div>" for step in (one, other))
                yield _row(one, f'{_halves(one).formula}<div class="tv-abreast">{sides}</div>')


def _row(step: ArithmeticStep, text: str) -> str:
    css_class = "tv-line" if step.in_bounds else "tv-line tv-error"
    number = f'<span class="tv-number">{step.span.line}</span>'
    return f'<div class="{css_class}">{number}<div class="tv-worked-step">{text}</div></div>'


def _halves(step: ArithmeticStep) -> _Halves:
    if step.array:
        return _Halves("", f"<b>{escape(step.text)}</b>")
    link = " \N{RIGHTWARDS ARROW} " if step.op == "branch" else " = "
    *forms, outcome = map(escape, step.text.split(link))
    from_source = 2 if step.op == "assign" else 1  # an assignment has its variable before its formula
    numbers = "".join(link + form for form in forms[from_source:])
    if forms:
        numbers += f"{link}<b>{outcome}</b>"
    return _Halves(link.join(forms[:from_source]) or outcome, f'<span class="tv-filled">{numbers.lstrip()}</span>')
