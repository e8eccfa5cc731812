"""Threads' steps as HTML. Two threads stand side by side, under the formulas that they share."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from html import escape
from itertools import zip_longest

from threadviz.analysis.reruns.arithmetic import ArithmeticStep
from threadviz.widgets.state.explanation import ThreadExplanation

_MOST_STEPS = 200


def worked_out(accounts: Sequence[ThreadExplanation], *, named: bool) -> str:
    """For none, one or two threads."""
    if not accounts or not accounts[0].all_steps:
        return ""
    names = "".join(f"<b>{account.title.capitalize()}</b>" for account in accounts)
    heading = f'<div class="tv-abreast tv-names">{names}</div>' * named
    rows = _alone(accounts[0].steps) if len(accounts) == 1 else "".join(_abreast(accounts[0].steps, accounts[1].steps))
    rest = _all_steps(accounts[0]) if len(accounts) == 1 else ""
    return f'<div class="tv-account">{heading}<div class="tv-listing">{rows}</div>{rest}</div>'


def _all_steps(account: ThreadExplanation) -> str:
    count = len(account.all_steps)
    if count <= len(account.steps):
        return ""
    total = f"{count:,}" if account.whole else "many"
    label = f"All its {count} steps" if count <= _MOST_STEPS else f"The first {_MOST_STEPS} of its {total} steps"
    rows = _alone(account.all_steps[:_MOST_STEPS])
    return f'<details><summary>{label}</summary><div class="tv-listing">{rows}</div></details>'


def _alone(steps: Sequence[ArithmeticStep]) -> str:
    return "".join(_row(step, " ".join(_halves(step))) for step in steps)


def _abreast(left: Sequence[ArithmeticStep], right: Sequence[ArithmeticStep]) -> Iterator[str]:
    mine, theirs = ([(step.span.line, _halves(step)[0]) for step in steps] for steps in (left, right))
    for change, first, end, other_first, other_end in SequenceMatcher(None, mine, theirs).get_opcodes():
        for pair in zip_longest(left[first:end], right[other_first:other_end]):
            if change == "equal" and pair[0].text == pair[1].text and not pair[0].array:
                yield _row(pair[0], f'{" ".join(_halves(pair[0]))} <span class="tv-hint">for both</span>')
            elif change == "equal":
                sides = "".join(f"<div>{_halves(step)[1]}</div>" for step in pair)
                yield _row(pair[0], f'{_halves(pair[0])[0]}<div class="tv-abreast">{sides}</div>')
            else:
                sides = "".join(_alone([step]) if step else "<div></div>" for step in pair)
                yield f'<div class="tv-abreast">{sides}</div>'


def _row(step: ArithmeticStep, text: str) -> str:
    number = f'<span class="tv-number">{step.span.line}</span>'
    return f'<div class="tv-line{" tv-error" * (not step.in_bounds)}">{number}<div class="tv-step">{text}</div></div>'


def _halves(step: ArithmeticStep) -> tuple[str, str]:
    """What the source says, and this thread's numbers, with the outcome in bold. A line breaks between them."""
    if step.array:
        return "", f"<b>{escape(step.text)}</b>"
    link = " \N{RIGHTWARDS ARROW} " if step.op == "branch" else " = "
    *forms, outcome = map(escape, step.text.split(link))
    kept = 2 if step.op == "assign" else 1
    numbers = "".join(link + form for form in forms[kept:]) + f"{link}<b>{outcome}</b>" * bool(forms)
    return link.join(forms[:kept]) or outcome, f'<span class="tv-filled">{numbers.lstrip()}</span>'
