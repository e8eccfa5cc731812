"""One thread's arithmetic with the real numbers filled in, from a second run of a build that notes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import words
from threadviz.backends.logs import LoggedAccess
from threadviz.backends.recording import Recording
from threadviz.model.kernel import Operation, Site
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
    """The step with its numbers, such as `idx = x + y * cols = 7 + 0 * 7 = 7`, or `m[7] = 0`."""
    uses: frozenset[str]
    """The names in the step's source."""
    sets: str = ""
    """The variable of an assignment, or the array's name, as written, of a subscript."""
    array: str | None = None
    index: tuple[int, ...] | None = None
    in_bounds: bool = True


class ThreadSteps(NamedTuple):
    """The steps of one thread, in order."""

    steps: list[ArithmeticStep]
    complete: bool
    """False where the thread did more than `limits.log_length` keeps."""


def _filled(site: Site, operands: Sequence[Any]) -> str:
    """A site's text, with the values of its operands in their places."""
    text = site.text
    for (start, end), value in reversed(list(zip(site.operands, operands, strict=True))):
        shown = words.number(value)
        text = text[:start] + (f"({shown})" if shown.startswith("-") and start else shown) + text[end:]
    return text


def _note(site: Site, result: Any, operands: Sequence[Any]) -> ArithmeticStep:
    forms = [site.text, _filled(site, operands)]
    if site.op == "assign":
        forms.insert(0, site.detail)
    if site.op == "branch":
        text = f"{' → '.join(dict.fromkeys(forms))} → {'true' if result else 'false'}"
    else:
        text = " = ".join(dict.fromkeys([*forms, words.number(result)]))
    is_counter = site.op == "assign" and site.text == site.detail  # a loop's variable comes from no formula
    uses = frozenset(() if is_counter else _NAME.findall(site.text))
    return ArithmeticStep(site.op, site.span, text, uses, site.detail)


def _access(recording: Recording, access: LoggedAccess) -> ArithmeticStep:
    site, array, index = access.site, access.view.array, access.landed_index
    spot = element_name(recording, access.view, index, None if access.in_bounds else site).strip("`")
    value = words.number(access.value)
    if not access.in_bounds:
        text = f"{'reads' if site.op == 'read' else 'writes'} {spot}, which is out of bounds"
    elif site.op == "read":
        text = f"reads {value} from {spot}"
    elif site.op == "write":
        text = f"writes {value} to {spot}"
    else:
        text = f"updates {spot} atomically, with {value}"
    uses = frozenset(_NAME.findall(site.text))
    return ArithmeticStep(site.op, site.span, text, uses, array=array.name, index=index, in_bounds=access.in_bounds)


def thread_steps(recording: Recording, thread: int) -> ThreadSteps:
    """All that a thread did, in order. For a large launch, the first call compiles."""
    log = recording.replay.thread_log(thread)
    steps = [_access(recording, step) if isinstance(step, LoggedAccess) else _note(*step) for step in log.steps]
    return ThreadSteps(steps, complete=not log.truncated)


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
