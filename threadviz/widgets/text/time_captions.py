"""What the Time tab says: a caption for each step, and notes on what the steps leave out."""

from collections.abc import Iterable
from typing import NamedTuple

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted, joined
from threadviz.export.subject import Sentence
from threadviz.model.kernel import Space
from threadviz.model.limits import limits
from threadviz.render.time_steps import By, TimeStep, TimeSteps


class Caption(NamedTuple):
    when: str
    deeds: str
    outside: str = ""
    """The accesses that miss their arrays."""


class Notes(NamedTuple):
    sentences: list[Sentence]
    remarks: str


def caption(result: Result, steps: TimeSteps, step: TimeStep | None, by: By) -> Caption:
    """When the step is, and what its threads do."""
    heading = _heading(result, steps, step, by)
    if step is None:
        return Caption(heading, "No thread touches an array.")
    outside = " ".join(
        f"{counted(total, 'access', 'falls', 'fall')} outside `{name}`, not drawn."
        for name, total in step.outside.items()
    )
    return Caption(heading, _deeds(steps, step), outside)


def _heading(result: Result, steps: TimeSteps, step: TimeStep | None, by: By) -> str:
    launch = steps.launch
    whose = "All blocks" if steps.block is None else f"Block {launch.block_label(steps.block)}"
    if by == "block":
        return f"{whose}, one of {launch.blocks:,}." if launch.blocks > 1 else "The only block."
    when = []
    if step and steps.has_barriers:
        when.append(f"after barrier {step.phase}" if step.phase else "before any barrier")
    if step and step.trip is not None:
        when.append(_trip(result, step))
    return f"{whose}: {', '.join(when)}." if when else f"{whose}."


def _trip(result: Result, step: TimeStep) -> str:
    inside = f"loop trip {step.trip}" if step.looping else "after a loop"
    when = inside if step.trip else "before any loop"
    loops = sum(site.op == "loop" for site in result.recording.sites)
    return f"{when} (counting all loops)" if step.looping and loops > 1 else when


def _deeds(steps: TimeSteps, step: TimeStep) -> str:
    """A sentence on how many threads read and write which arrays, or nothing if none do."""
    read, write = ("reads", "writes") if step.threads == 1 else ("read", "write")
    if step.reads and step.reads.keys() == step.writes.keys():
        deeds = [f"{read} and {write} {_listed(step.writes)}"]
    else:
        deeds = [f"{verb} {_listed(arrays)}" for verb, arrays in ((read, step.reads), (write, step.writes)) if arrays]
    if not deeds:
        return ""
    threads = steps.launch.threads if steps.block is None else steps.launch.block_threads
    return f"{step.threads:,} of {counted(threads, 'thread')} {', and '.join(deeds)}."


def _listed(arrays: Iterable[str]) -> str:
    return joined([f"`{name}`" for name in arrays])


def notes(result: Result, steps: TimeSteps, by: By, left_out: list[str], *, too_many: bool) -> Notes:
    """What the steps do not show. `too_many` is whether all blocks were wanted, and did not fit in the log."""
    messages = []
    if not steps.whole:
        cut = (
            f"This block makes more than {limits.log_length:,} accesses, and only that many were kept. Cells and "
            "steps are missing, and no values are shown."
        )
        messages.append(Sentence("warning", cut, "Use smaller sizes, or raise `threadviz.limits.log_length`."))
    if too_many:
        messages.append(Sentence("note", "All blocks together make too many accesses to keep, so one is shown."))
    remarks = []
    if any(array.space == Space.SHARED for array in steps.arrays.values()):
        remarks.append("Each block has its own shared memory.")
    if result.launch.blocks > 1:
        remarks.append("A GPU runs blocks in no fixed order, and many at once.")
    if by == "trip":
        remarks.append("Threads wait for each other only at a barrier: without one, a thread may be trips ahead.")
    if any(site.op == "atomic" for site in result.recording.sites):
        remarks.append("Atomics come in any order, so what they return is one run's.")
    if left_out:
        remarks.append(f"Not drawn: {', '.join(f'`{name}`' for name in left_out)}.")
    return Notes(messages, " ".join(remarks))
