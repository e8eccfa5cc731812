"""One thread's arithmetic with the real numbers filled in, from a second run of a build that notes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadviz.analysis import places
from threadviz.analysis.reruns import log
from threadviz.analysis.wording import words
from threadviz.backends.recording import Recording
from threadviz.backends.runner import Probe
from threadviz.model.kernel import OUTSIDE, Operation, Site, Space
from threadviz.model.source import Span

_ACCESSES = ("read", "write", "atomic")
_DEPTH = 12  # steps in one explanation: a loop counter's history could go on for ever
_INDICES = {"threadIdx", "blockIdx", "blockDim", "gridDim"}  # `cuda.grid(1)` is spelled out with these
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")


@dataclass(frozen=True)
class ArithmeticStep:
    """One thing that a thread did."""

    op: Operation
    span: Span
    text: str
    """Such as `idx = x + y * cols = 7 + 0 * 7 = 7`, or `m[7] = 0`."""
    uses: frozenset[str]
    """The names in its source."""
    sets: str = ""
    """The variable of an assignment, or the array's name, as written, of a subscript."""
    array: str | None = None
    index: tuple[int, ...] | None = None
    in_bounds: bool = True


def _filled(site: Site, operands: Sequence[Any]) -> str:
    text = site.text
    for (start, end), value in reversed(list(zip(site.operands, operands, strict=True))):
        shown = words.number(value)
        text = text[:start] + (f"({shown})" if shown.startswith("-") and start else shown) + text[end:]
    return text


def _note(site: Site, result: Any, *operands: Any) -> ArithmeticStep:
    forms = [site.detail] * (site.op == "assign") + [site.text, _filled(site, operands)]
    if site.op == "branch":
        text = f"{' → '.join(dict.fromkeys(forms))} → {'true' if result else 'false'}"
    else:
        text = " = ".join(dict.fromkeys([*forms, words.number(result)]))
    own = site.op == "assign" and site.text == site.detail  # a loop's variable, which comes from no formula
    return ArithmeticStep(site.op, site.span, text, frozenset(() if own else _NAME.findall(site.text)), site.detail)


def _access(recording: Recording, site: Site, row: Any) -> ArithmeticStep:
    view, in_bounds = recording.views[row["array"]], not row["status"] & OUTSIDE
    index = tuple(places.landed(recording.sites, view, np.array([row]))[0].tolist())
    spot, value = words.element(view.array, index).strip("`"), words.number(log.value_of(row, site))
    if not in_bounds:
        text = f"{'reads' if site.op == 'read' else 'writes'} {spot}, which is out of bounds"
    elif site.op == "read":
        text = f"reads {value} from {spot}"
    else:
        text = f"writes {value} to {spot}" if site.op == "write" else f"updates {spot} atomically, with {value}"
    return ArithmeticStep(
        site.op, site.span, text, frozenset(_NAME.findall(site.text)), "", view.array.name, index, in_bounds
    )


def thread_steps(recording: Recording, thread: int) -> tuple[list[ArithmeticStep], bool]:
    """All that a thread did, in order, and whether the log held it all. The first call for a kernel compiles."""
    runner = recording.runner.noted
    ranges = {handle: log.EVERYWHERE for handle, view in recording.views.items() if view.array.space <= Space.SHARED}
    noted = Recording(runner, runner.run(probe=Probe(ranges, range(thread, thread + 1))))
    rows = log.entries(noted, noted.run.log)
    steps = []
    for number, row in enumerate(rows):
        site = noted.sites[row["site"]]
        if site.op in _ACCESSES:
            steps.append(_access(noted, site, row))
        elif row["array"] == 0:
            steps.append(_note(site, *log.values_at(rows, number)))
    return steps, noted.run.log_is_whole


def derivation(steps: Sequence[ArithmeticStep], last: int) -> list[ArithmeticStep]:
    """`steps[last]`, after the subscripts and assignments that it rests on, back to the thread's indices."""
    goal = steps[last]
    chosen, wanted = [goal], set(goal.uses)
    adjacent = goal.op in _ACCESSES
    for step in reversed(steps[:last]):
        adjacent = adjacent and step.span == goal.span
        subscript = adjacent and step.op == "index" and step.sets in goal.uses and step.uses <= goal.uses | _INDICES
        if (subscript and step not in chosen) or (step.op == "assign" and step.sets in wanted):
            wanted = wanted - {step.sets} | step.uses
            chosen.append(step)
            if len(chosen) == _DEPTH:
                break
    return chosen[::-1]


def explain_access(
    steps: Sequence[ArithmeticStep], array: str, index: tuple[int, ...], span: Span | None = None
) -> list[ArithmeticStep]:
    """How the thread came to touch an element, by its first write there or else its first read. Empty if never."""
    hits = [n for n, step in enumerate(steps) if (step.array, step.index) == (array, index)]
    best = min(hits, key=lambda n: (steps[n].span != span, steps[n].op == "read"), default=None)
    return [] if best is None else derivation(steps, best)


def explain_thread(steps: Sequence[ArithmeticStep], array: str | None = None) -> list[ArithmeticStep]:
    """The thread's most telling access, in `array` if it has one there; for an idle thread, its last condition."""
    if accesses := [n for n, step in enumerate(steps) if step.array]:
        best = min(accesses, key=lambda n: (steps[n].in_bounds, steps[n].array != array, steps[n].op == "read"))
        return derivation(steps, best)
    branches = [n for n, step in enumerate(steps) if step.op == "branch"]
    return derivation(steps, branches[-1]) if branches else list(steps[:_DEPTH])
