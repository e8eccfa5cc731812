"""A selection in words: who touched what, and the arithmetic that led there."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np

from threadviz.analysis.reruns.arithmetic import ArithmeticStep, derivation, explain_access, explain_thread
from threadviz.analysis.reruns.touches import Touches
from threadviz.analysis.wording.words import counted, number
from threadviz.model.finding import Finding, example_of
from threadviz.model.marks import Mark, has
from threadviz.render.faults import RACED
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.state.selection import Element, Threads

_TOO_LONG = "Only a thread's first steps are kept: raise `threadviz.limits.log_length` for more."


@dataclass(frozen=True)
class ThreadExplanation:
    """One thread's part."""

    title: str
    steps: Sequence[ArithmeticStep]
    """Those that matter, the telling one last."""
    all_steps: Sequence[ArithmeticStep]
    whole: bool
    """Whether `all_steps` is all that the thread did."""


@dataclass(frozen=True)
class Explanation:
    summary: str
    accounts: tuple[ThreadExplanation, ...] = ()


def explain_element(queries: RunQueries, element: Element, block: int, finding: Finding | None) -> Explanation:
    """`finding` is the one whose example this is, if any: its threads are then the ones to show."""
    by_name, whole = queries.touches(element, block)
    found, array = by_name[element.array], queries.array(element.array, block)
    inside = element.is_inside(queries.result)
    summary = _who(found, whole, array.stored) if inside else f"It is outside the array. {_who(found, whole, False)}"
    flat = int(np.ravel_multi_index(element.index, array.shape)) if inside and array.shape else 0
    raced = inside and array.has(flat, RACED)
    if raced:
        summary += " They race, so these values are from just one possible order."
    elif inside:
        sample = array.sample(np.array([flat]))
        if sample.writes[0] or array.block is None:  # shared memory that nobody wrote holds garbage
            summary += f" It {'ends as' if sample.writes[0] else 'keeps the value'} {number(sample.values[0].item())}."
    if inside and array.has(flat, Mark.UNINITIALIZED):
        summary += " It is read before it is written, so on a GPU that read gives garbage."
    threads = list(example_of(finding).threads) if finding else []
    if len(threads) < 1 + raced:
        threads = _telling_threads(found)
    accounts = []
    for thread in threads:
        steps, complete = queries.steps(thread)
        chosen = _with_read(
            steps, explain_access(steps, element.array, element.index, example_of(finding).span if finding else None)
        )
        accounts.append(ThreadExplanation(queries.result.launch.describe(thread), chosen, steps, complete))
    if not all(account.steps or account.whole for account in accounts):
        summary += f" {_TOO_LONG}"
    if not accounts and inside and (near := _nearest_touched(queries, element, block)):
        beside = explain_element(queries, near, block, None).accounts[:1]
        return Explanation(f"{summary} To compare, here is how `{near.name}` was reached.", beside)
    return Explanation(summary, tuple(accounts))


def explain_threads(queries: RunQueries, selected: Threads, array: str | None, finding: Finding | None) -> Explanation:
    launch = queries.result.launch
    by_name, whole = queries.touches(selected, 0)
    threads = example_of(finding).threads if finding else (selected.anchor(launch),)
    histories = [queries.steps(thread) for thread in threads]
    fork = _fork(histories[0][0], histories[1][0]) if len(threads) > 1 else None
    accounts = []
    for thread, (steps, complete) in zip(threads, histories, strict=True):
        on_line = [at for at, step in enumerate(steps) if finding and step.span == example_of(finding).span]
        if fork is not None:
            chosen = derivation(steps, [at for at, step in enumerate(steps) if step.op == "branch"][fork])
        else:
            chosen = derivation(steps, on_line[-1]) if on_line else explain_thread(steps, array)
        accounts.append(ThreadExplanation(launch.describe(thread), chosen, steps, complete))
    if fork is not None:
        return Explanation("This is where it and another thread part ways.", tuple(accounts))

    deeds = _deeds(by_name)
    summary = f"It {deeds}{'' if whole else ', and more than could be kept'}." if deeds else "It touches no array."
    last = accounts[0].steps[-1] if accounts[0].steps else None
    if selected.scope != "thread" and deeds and whole:
        size, busy = len(selected.ids(launch)), np.unique(np.concatenate([found.thread for found in by_name.values()]))
        if len(busy) < size:
            summary += f" Of its {size} threads, {size - len(busy)} {'is' if size - len(busy) == 1 else 'are'} idle."
    elif (
        not deeds
        and by_name
        and last
        and last.op == "branch"
        and selected.scope == "thread"
        and accounts[0].whole
        and not finding
    ):
        summary = f"It is idle: after the condition on line {last.span.place}, it has nothing left to do."
    return Explanation(summary if accounts[0].whole else f"{summary} {_TOO_LONG}", tuple(accounts))


def _with_read(steps: Sequence[ArithmeticStep], chosen: list[ArithmeticStep]) -> list[ArithmeticStep]:
    """`a[i] += v` is a read and then a write, and that is why it races."""
    if not chosen or chosen[-1].op != "write":
        return chosen
    write = chosen[-1]
    before = steps[: next(at for at, step in enumerate(steps) if step is write)]
    on_line = takewhile(lambda step: step.span == write.span, reversed(before))
    reads = [step for step in on_line if (step.op, step.array, step.index) == ("read", write.array, write.index)]
    return [*chosen[:-1], *reads[:1], write]


def _who(found: Touches, whole: bool, stored: bool) -> str:
    writers, readers = (np.unique(found.thread[rows]) for rows in (found.op != "read", found.op == "read"))
    verbs = [(writers, "writes it", "write it"), (readers, "reads it", "read it")]
    if (found.op[found.op != "read"] == "atomic").all():
        verbs[0] = writers, "updates it atomically", "update it atomically"
    elif np.array_equal(writers, readers):
        verbs = [(writers, "reads and writes it", "read and write it")]
    parts = ["at least " * (not whole) + counted(len(ids), "thread", *verb) for ids, *verb in verbs if len(ids)]
    if parts and stored and whole and not len(writers):
        parts.append("none writes it")
    text = ", and ".join(parts) or "no thread touches it"
    return f"{text[0].upper()}{text[1:]}."


def _telling_threads(found: Touches) -> list[int]:
    """The first writer, and beside it one that writes another value, else any other writer, else a reader."""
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
    """A neighbour along some axis if there is one, since its index differs least; else the last one touched."""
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


def _deeds(by_name: Mapping[str, Touches]) -> str:
    """Such as "reads `a` 4 times and `b` once; it writes `c` once"."""
    clauses = []
    for op, verb in (("read", "reads"), ("write", "writes"), ("atomic", "atomically updates")):
        objects = []
        for name, found in by_name.items():
            count, outside = (int(np.count_nonzero((found.op == op) & rows)) for rows in (True, ~found.in_bounds))
            faults = ", out of bounds" if outside == count else f" ({outside:,} out of bounds)" if outside else ""
            objects += [f"`{name}` {'once' if count == 1 else f'{count:,} times'}{faults}"] * bool(count)
        if objects:
            clauses.append(f"{verb} {' and '.join(filter(None, [', '.join(objects[:-1]), objects[-1]]))}")
    return "; it ".join(clauses)


def _fork(one: Sequence[ArithmeticStep], other: Sequence[ArithmeticStep]) -> int | None:
    """The number of the first condition that two threads decide differently."""
    choices = (
        [(step.span, step.text.rsplit(" ", 1)[-1]) for step in steps if step.op == "branch"] for steps in (one, other)
    )
    return next((at for at, (mine, theirs) in enumerate(zip(*choices, strict=False)) if mine != theirs), None)
