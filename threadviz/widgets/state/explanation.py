"""A selection in words: who touched what, and the arithmetic that led there."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.reruns.arithmetic import ArithmeticStep, derivation, explain_access, explain_thread
from threadviz.analysis.reruns.footprint import Footprint
from threadviz.analysis.reruns.touches import Touches, TouchesByArray
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.selected_threads import Threads
from threadviz.analysis.shared_regions import holds_other_type
from threadviz.analysis.wording.words import counted, joined, number, sentence
from threadviz.model.finding import Finding, example_of
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, has
from threadviz.model.source import Span
from threadviz.render.faults import RACED, unsure_marks
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.state.selection import Element

_TOO_LONG = "Only a thread's first steps are kept: raise `threadviz.limits.log_length` for more."


@dataclass(frozen=True)
class ThreadExplanation:
    """The steps that one thread took, to explain a selection."""

    title: str
    steps: Sequence[ArithmeticStep]
    """The steps that matter, with the telling one last."""
    all_steps: Sequence[ArithmeticStep]
    complete: bool
    """Whether `all_steps` is all that the thread did."""


@dataclass(frozen=True)
class Explanation:
    """A selection in a few sentences, with the arithmetic of at most two threads."""

    summary: str
    threads: tuple[ThreadExplanation, ...] = ()


def explain_element(queries: RunQueries, element: Element, block: int, finding: Finding | None) -> Explanation:
    """Who touched an element, and how they came to it. `block` owns the copy of a shared element.

    If the element is the example of a `finding`, the threads of that example are the ones to show.
    """
    by_name, complete = queries.touches(element, block)
    found, array = by_name[element.array], queries.array(element.array, block)
    inside, raced = element.is_inside(queries.result), False
    if inside:
        flat = int(np.ravel_multi_index(element.index, array.shape)) if array.shape else 0
        raced = array.has(flat, RACED)
        has_value = not holds_other_type(queries.result.recording, array.view, flat)
        on_value = _on_value(array, flat, unsure_marks(queries.result)) if has_value else []
        summary = " ".join([_who_touches(found, complete=complete, is_output=array.stored), *on_value])
    else:
        summary = f"It is outside the array. {_who_touches(found, complete=complete, is_output=False)}"

    threads = list(example_of(finding).threads) if finding else []
    if len(threads) < (2 if raced else 1):
        threads = _telling_threads(found)
    span = example_of(finding).span if finding else None
    explained = []
    for thread in threads:
        history = queries.steps(thread)
        chosen = _with_read(history.steps, explain_access(history.steps, element.array, element.index, span))
        title = queries.result.launch.describe(thread)
        explained.append(ThreadExplanation(title, chosen, history.steps, history.complete))
    if not all(each.steps or each.complete for each in explained):
        summary += f" {_TOO_LONG}"
    if not explained and inside and (near := _nearest_touched(queries, element, block)):
        beside = explain_element(queries, near, block, None).threads[:1]
        return Explanation(f"{summary} To compare, here is how `{near.name_in(queries.result)}` was reached.", beside)
    return Explanation(summary, tuple(explained))


def explain_threads(queries: RunQueries, selected: Threads, array: str | None, finding: Finding | None) -> Explanation:
    """What the selected threads touched, and the arithmetic of the one that was pointed at.

    An access to `array` is preferred. If the selection is the example of a `finding`, that example's threads are shown.
    """
    launch = queries.result.launch
    touched = queries.touches(selected)
    threads = example_of(finding).threads if finding else (selected.anchor(launch),)
    histories = [queries.steps(thread) for thread in threads]
    fork = _fork(histories[0].steps, histories[1].steps) if len(threads) > 1 else None
    explained = []
    for thread, (steps, complete) in zip(threads, histories, strict=True):
        on_line = [at for at, step in enumerate(steps) if finding and step.span == example_of(finding).span]
        if fork is not None:
            branches = [at for at, step in enumerate(steps) if step.op == "branch"]
            chosen = derivation(steps, branches[fork])
        elif on_line:
            chosen = derivation(steps, on_line[-1])
        else:
            chosen = explain_thread(steps, array)
        explained.append(ThreadExplanation(launch.describe(thread), chosen, steps, complete))
    if fork is not None:
        return Explanation("This is where it and another thread part ways.", tuple(explained))

    first = explained[0]
    if selected.scope == "thread" and not finding and (guard := _guard_that_idles(first, touched)):
        summary = f"It is idle: after the condition on line {guard.span.place}, it has nothing left to do."
    elif not touched.complete:
        summary = _elements_in_words(queries.footprint(selected))
    else:
        summary = _what_threads_touch(selected, launch, touched)
    if not first.complete:
        summary += f" {_TOO_LONG}"
    return Explanation(summary, tuple(explained))


def _on_value(array: ArrayResult, flat: int, unsure: Mark) -> list[str]:
    """Sentences on the value of the element with this flat index. With the marks `unsure`, it may vary."""
    sentences = []
    if array.has(flat, unsure):
        verb = "race" if array.has(flat, Mark.RACE_ERROR) else "may race"
        sentences.append(f"They {verb}, so these values are from just one possible order.")
    else:
        sample = array.sample(np.array([flat]))
        value = number(sample.values[0].item())
        if array.has(flat, RACED):
            sentences.append(f"Those that race store the same value, so it ends as {value} in any order.")
        elif sample.writes[0]:
            sentences.append(f"It ends as {value}.")
        elif array.block is None:  # shared memory that nobody wrote holds garbage
            sentences.append(f"It keeps the value {value}.")
    if array.has(flat, Mark.UNINITIALIZED):
        sentences.append("It is read before it is written, so on a GPU that read gives garbage.")
    return sentences


def _touches_something(touched: TouchesByArray) -> bool:
    return any(len(found.op) for found in touched.by_name.values())


def _guard_that_idles(thread: ThreadExplanation, touched: TouchesByArray) -> ArithmeticStep | None:
    """The last condition of a thread that touches none of the kernel's arrays. None for any other thread."""
    idle = touched.by_name and not _touches_something(touched)
    if idle and thread.complete and thread.steps and thread.steps[-1].op == "branch":
        return thread.steps[-1]
    return None


def _what_threads_touch(selected: Threads, launch: Launch, touched: TouchesByArray) -> str:
    """Sentences on the accesses of a thread, a warp or a block, and on how many of its threads make none."""
    if not _touches_something(touched):
        return "It touches no array."
    accesses = _accesses_in_words(touched.by_name)
    size = len(selected.ids(launch))
    idle = size - len(np.unique(np.concatenate([found.thread for found in touched.by_name.values()])))
    if not idle:
        return f"It {accesses}."
    return f"It {accesses}. Of its {size} threads, {idle} {'is' if idle == 1 else 'are'} idle."


def _elements_in_words(footprint: Footprint) -> str:
    """A sentence on the elements that some threads touch, where their accesses are too many to count."""
    reads = {name: each.reads for name, each in footprint.by_name.items()}
    writes = {name: each.writes for name, each in footprint.by_name.items()}
    clauses = []
    for verb, by_name in (("reads", reads), ("writes", writes)):
        if arrays := [f"{counted(len(flat), 'element')} of `{name}`" for name, flat in by_name.items() if len(flat)]:
            clauses.append(f"{verb} {joined(arrays)}")
    return f"It {'; it '.join(clauses) or 'touches no element'}."


def _with_read(steps: Sequence[ArithmeticStep], chosen: list[ArithmeticStep]) -> list[ArithmeticStep]:
    """The chosen steps, with the read before the write if they end in `a[i] += v`: that pair is why it races."""
    if not chosen or chosen[-1].op != "write":
        return chosen
    write = chosen[-1]
    before = steps[: next(at for at, step in enumerate(steps) if step is write)]
    on_line = takewhile(lambda step: step.span == write.span, reversed(before))
    reads = [step for step in on_line if (step.op, step.array, step.index) == ("read", write.array, write.index)]
    return [*chosen[:-1], *reads[:1], write]


def _who_touches(found: Touches, *, complete: bool, is_output: bool) -> str:
    """A sentence on how many threads write and read an element. `is_output` is whether its array is stored to."""
    writes = found.op != "read"
    writers, readers = np.unique(found.thread[writes]), np.unique(found.thread[~writes])
    if (found.op[writes] == "atomic").all():
        groups = [(writers, "updates it atomically", "update it atomically"), (readers, "reads it", "read it")]
    elif np.array_equal(writers, readers):
        groups = [(writers, "reads and writes it", "read and write it")]
    else:
        groups = [(writers, "writes it", "write it"), (readers, "reads it", "read it")]
    clauses = [counted(len(ids), "thread", singular, plural) for ids, singular, plural in groups if len(ids)]
    if not clauses:
        return "No thread touches it."
    if not complete:
        clauses = [f"at least {clause}" for clause in clauses]
    elif is_output and not len(writers):
        clauses.append("none writes it")
    return sentence(", and ".join(clauses))


def _telling_threads(found: Touches) -> list[int]:
    """The threads to show: the first writer, with one that writes another value, else any writer, else a reader."""
    if not len(found.thread):
        return []
    writes = found.op != "read"
    first = int(np.argmax(writes))
    others = found.thread != found.thread[first]
    for rows in (others & writes & (found.value != found.value[first]), others & writes, others & writes.any()):
        if rows.any():
            return [int(found.thread[first]), int(found.thread[np.argmax(rows)])]
    return [int(found.thread[first])]


def _nearest_touched(queries: RunQueries, element: Element, block: int) -> Element | None:
    """A touched element to compare with: the nearest along an axis, whose index differs least, else the last one."""
    array = queries.array(element.array, block)
    touched = has(array.marks, Mark.WRITTEN if array.stored else Mark.READ)
    candidates = []
    for axis, along in enumerate(element.index):
        through: tuple[Any, ...] = (*element.index[:axis], slice(None), *element.index[axis + 1 :])
        line = np.flatnonzero(touched[through])
        if len(line):
            candidates.append(
                (*element.index[:axis], int(line[np.abs(line - along).argmin()]), *element.index[axis + 1 :])
            )
    if not candidates and touched.any():
        last = touched.size - 1 - np.argmax(touched.ravel()[::-1])
        candidates.append(tuple(map(int, np.unravel_index(last, array.shape))))
    nearest = min(candidates, key=lambda index: math.dist(index, element.index), default=None)
    return None if nearest is None else Element(element.array, nearest)


def _accesses_in_words(by_name: Mapping[str, Touches]) -> str:
    """Words to follow "It", such as "reads `a` 4 times and `b` once; it writes `c` once"."""
    clauses = []
    for op, verb in (("read", "reads"), ("write", "writes"), ("atomic", "atomically updates")):
        arrays = [
            f"`{name}` {_how_often(found.in_bounds[rows])}"
            for name, found in by_name.items()
            if (rows := found.op == op).any()
        ]
        if arrays:
            clauses.append(f"{verb} {joined(arrays)}")
    return "; it ".join(clauses)


def _how_often(in_bounds: NDArray[np.bool_]) -> str:
    """The number of some accesses in words, with how many of them are out of bounds."""
    count, outside = len(in_bounds), int(np.count_nonzero(~in_bounds))
    times = "once" if count == 1 else f"{count:,} times"
    if outside == count:
        return f"{times}, out of bounds"
    return f"{times} ({outside:,} out of bounds)" if outside else times


def _fork(one: Sequence[ArithmeticStep], other: Sequence[ArithmeticStep]) -> int | None:
    """The number of the first condition that two threads decide differently."""
    pairs = zip(_decisions(one), _decisions(other), strict=False)
    return next((at for at, (mine, theirs) in enumerate(pairs) if mine != theirs), None)


def _decisions(steps: Sequence[ArithmeticStep]) -> list[tuple[Span, str]]:
    """Each condition that a thread came to, with its value, which ends the step's text."""
    return [(step.span, step.text.rpartition(" ")[-1]) for step in steps if step.op == "branch"]
