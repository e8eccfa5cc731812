"""Races between threads of one block that waiting would mend, and where they have to wait."""

from collections.abc import Iterable
from itertools import pairwise

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.cooperation.outline import outline_of
from threadviz.analysis.causes.symbolic.polynomials import built_in
from threadviz.analysis.reruns.witness import Witness
from threadviz.analysis.wording import words
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Array, Space
from threadviz.model.launch import WARP_SIZE
from threadviz.model.remedies.barriers import AddBarriers, Gap, ReadFirst

_NOUNS = {"read": "read of", "write": "write to", "atomic": "update of"}


def missing_barrier(context: HintContext, witness: Witness) -> Cause | None:
    """The cause of a race between two different accesses, by two threads of one block."""
    return _Race(context, witness).cause()


def missing_between_steps(context: HintContext, witness: Witness) -> Cause | None:
    """The cause where two threads update one element in different trips of a reduction or a scan."""
    return _Race(context, witness).between_steps()


class _Race:
    """`first` and `second` are the positions of the two accesses, in the order of the text."""

    def __init__(self, context: HintContext, witness: Witness) -> None:
        self._context, self._witness = context, witness
        self._outline = outline = outline_of(context.kernel)
        self._first, self._second = sorted(outline.position(each.site) for each in (witness.writer, witness.other))
        self._around = [each for each in outline.around[self._first] if each in outline.around[self._second]]
        self._one_warp = self._guard_for_one_warp()
        self._of_warp = self._one_warp is not None or self._goes_by_lanes()
        self._waits = outline.barriers + (outline.positions(ir.SyncWarp) if self._in_one_warp() else [])
        warp_call = "`cuda.syncwarp()`" if context.python else "`__syncwarp()`"
        self._call = warp_call if self._of_warp else words.barrier_call(context.kernel)

    def cause(self) -> Cause | None:
        outline, first, second = self._outline, self._first, self._second
        loops = [each for each in outline.loops(first) if each in self._around]
        if any(map(outline.uneven_jumps, loops)):
            return None  # no barrier can stand between them
        open_loop = next((loop for loop in loops if not self._waits_round(loop)), None)
        if self._are_alternatives() or any(first < wait < second for wait in self._waits):
            return None if open_loop is None else self._between_trips(open_loop, first, second)
        reads_first = outline.sites[first].op == "read" and outline.loops(first) == outline.loops(second)
        if open_loop is not None and reads_first and self._witness.writer.trips != self._witness.other.trips:
            return self._between_trips(open_loop, first, second)
        if (own_loop := self._loop_of_steps()) is not None:
            return self._between_trips(own_loop, outline.neighbours_read(first)[0], first)
        if self._one_warp is not None and not loops and (steps := self._steps(outline.extent(self._one_warp))):
            return self._in_lockstep(steps)
        return self._in_place() if first in outline.neighbours_read(second) else self._between_accesses()

    def between_steps(self) -> Cause | None:
        outline, store = self._outline, self._outline.position(self._witness.writer.site)
        loops = outline.loops(store)
        if (
            not (loops and outline.neighbours_read(store))
            or self._waits_round(loops[0])
            or any(map(outline.uneven_jumps, loops))
        ):
            return None
        return self._between_trips(loops[0], outline.neighbours_read(store)[0], store)

    # Where the two accesses stand

    def _are_alternatives(self) -> bool:
        """Whether they are on the two sides of one branch."""
        blocks = self._outline.blocks[self._around[0]] if self._around else []
        return any((self._first in block) != (self._second in block) for block in blocks)

    def _loop_of_steps(self) -> int | None:
        """The loop with no barrier in which the first access is a step of a reduction, if the second comes after it."""
        outline = self._outline
        loop = next((each for each in outline.loops(self._first) if each not in self._around), None)
        if loop is None or any(wait in outline.extent(loop) for wait in self._waits) or outline.uneven_jumps(loop):
            return None
        return loop if self._steps([self._first]) else None

    def _waits_round(self, loop: int) -> bool:
        """Whether threads wait on the way from the second access to the first, in the next trip of a loop."""
        return any(wait in self._outline.extent(loop) and not self._first < wait < self._second for wait in self._waits)

    def _in_one_warp(self) -> bool:
        threads = (self._witness.writer.thread, self._witness.other.thread)
        return len({thread % self._context.launch.block_threads // WARP_SIZE for thread in threads}) == 1

    def _guard_for_one_warp(self) -> int | None:
        """The branch around both accesses that lets just the first warp in, and holds no barrier of the block."""
        outline = self._outline
        access = self._context.access(outline.sites[self._second])
        thread = built_in("threadIdx", "x")
        spans = [
            guard.span
            for guard in (access.guards if access else ())
            if guard.excess.terms == thread.terms and guard.excess.constant == 1 - WARP_SIZE
        ]
        branches = (each for each in outline.uneven_branches(self._second) if each in self._around)
        return next((each for each in branches if outline.span(each) in spans and self._has_steps(each)), None)

    def _has_steps(self, branch: int) -> bool:
        """Whether a branch holds several steps of a reduction or a scan, or a loop of them."""
        steps = self._steps(self._outline.extent(branch))
        return len(steps) > 1 or any(loop > branch for step in steps for loop in self._outline.loops(step))

    def _goes_by_lanes(self) -> bool:
        """Whether the indices come from a thread's place in its warp, and the two threads are of one warp."""
        outline = self._outline
        stores = [each for each in (self._first, self._second) if outline.sites[each].op != "read"]
        tests = [test for branch in outline.uneven_branches(stores[0]) for test in outline.operands(branch)]
        is_one_warp = self._context.launch.block_threads <= WARP_SIZE
        by_lane = any(map(_is_lane, outline.inputs(outline.address(stores[0]) + tests)))
        return by_lane and is_one_warp and not outline.barriers

    def _uneven(self, position: int) -> list[int]:
        """The branches around a statement that a barrier there must be taken out of."""
        branches = self._outline.uneven_branches(position)
        return [each for each in branches if self._one_warp is None or each > self._one_warp]

    def _steps(self, within: Iterable[int]) -> list[int]:
        """The stores to the array that combine it with other elements of itself."""
        outline = self._outline
        array = outline.arrays.get(self._second)
        stores = outline.accesses(array, ir.Store) if array else []
        return [each for each in within if each in stores and outline.neighbours_read(each)]

    def _like(self, position: int) -> list[int]:
        """The accesses that do what this one does, to its own array or to a shared one that has a race too."""
        outline, recording = self._outline, self._context.recording
        shared = (view for view in recording.views.values() if view.array.space == Space.SHARED)
        raced = [view.array for view in shared if recording.shared_tallies(view).raced.elements]
        arrays = raced if outline.arrays.get(position) in raced else [outline.arrays.get(position)]
        op = outline.sites[position].op
        alike = (each for each, array in outline.arrays.items() if array in arrays and outline.sites[each].op == op)
        return sorted({position, *alike})

    def _names(self, positions: Iterable[int]) -> str:
        arrays: list[Array] = [self._outline.arrays[each] for each in positions if each in self._outline.arrays]
        return words.joined([f"`{name}`" for name in dict.fromkeys(each.name for each in arrays)] or ["the array"])

    def _add(self, gaps: Iterable[Gap], level: int) -> tuple[AddBarriers]:
        """The remedy for gaps that lie within the same branches as the statement at `level`."""
        uneven = (each for each in self._uneven(level) if each in self._around)
        return (AddBarriers(tuple(gaps), tuple(map(self._outline.span, uneven)), self._of_warp),)

    # The causes

    def _between_trips(self, loop: int, first: int, second: int) -> Cause:
        """The cause where one trip's `second` access races with the next trip's `first`."""
        outline = self._outline
        inside = outline.extent(loop)
        lasts = [each for each in self._like(second) if each in inside and each in outline.stretch(second)]
        if outline.sites[first].op == "read":
            clash = f"reads {self._names(lasts)} while other threads are still writing"
        else:
            clash = f"overwrites {self._names(lasts)} while other threads are still reading the old values"
        return Cause(
            "missing-barrier",
            (outline.span(loop),),
            f"There is no barrier between the trips of the loop on {outline.where(loop)}: the next trip {clash}.",
            f"End each trip with {self._call}{', outside any `if`' if self._uneven(second) else ''}.",
            self._add([Gap(outline.span(lasts[-1]), None, outline.span(loop))], loop),
        )

    def _between_accesses(self) -> Cause:
        outline, first, second = self._outline, self._first, self._second
        holder = next((each for each in reversed(outline.around[second]) if each not in self._around), second)
        earlier = (each for each in self._like(first) if each < holder and outline.span(each) != outline.span(second))
        firsts = sorted({first, *(each for each in earlier if each in outline.stretch(first))})
        last, next_ = firsts[-1], min(each for each in self._like(second) if each > firsts[-1])
        gaps = [Gap(outline.span(last), outline.span(second))]
        steps = self._steps(outline.stretch(first))
        if first in steps and len(steps) > 2:  # an unrolled loop, which needs one after each step
            gaps = [Gap(outline.span(step), outline.span(following)) for step, following in pairwise(steps)]
        done, wanted = outline.sites[first].op, outline.sites[second].op
        outcome = "reads cells that others have yet to write" if wanted == "read" else "changes cells that others use"
        if done == "read":
            outcome = "overwrites cells that others have yet to read"
        return Cause(
            "missing-barrier",
            (outline.span(last), outline.span(next_)),
            f"There is no barrier between the {_NOUNS[done]} {self._names(firsts)} on {outline.where(last)} and the "
            f"{_NOUNS[wanted].split()[0]} on {outline.where(next_)}, so a thread {outcome}.",
            f"Call {self._call} between them{', outside any `if`' if self._uneven(first) else ''}.",
            self._add(gaps, first),
        )

    def _in_place(self) -> Cause:
        outline, store = self._outline, self._second
        uneven = tuple(map(outline.span, self._uneven(store)))
        return Cause(
            "in-place-in-block",
            (outline.span(store),),
            words.sentence(
                f"{outline.where(store)} updates {self._names([store])} in place: a thread overwrites its element "
                f"while another still has to read it as `{outline.sites[self._first].text}`"
            ),
            f"Read into a variable, call {self._call}{' outside any `if`' if uneven else ''}, and only then write.",
            (ReadFirst((outline.span(store),), uneven, self._of_warp),),
        )

    def _in_lockstep(self, steps: list[int]) -> Cause:
        outline = self._outline
        return Cause(
            "lockstep-assumed",
            tuple(map(outline.span, steps)),
            f"The steps from {outline.where(steps[0])} on count on a warp's lanes running in lockstep, which a GPU "
            "does not promise, even for `volatile` memory.",
            f"In each step, read into a variable, call {self._call}, write, and call it again.",
            (ReadFirst(tuple(map(outline.span, steps)), of_warp=True),),
        )


def _is_lane(node: ir.Node) -> bool:
    """Whether an expression gives a thread's place in its warp."""
    match node:
        case ir.SpecialRegister(name="lane"):
            return True
        case ir.BinaryOp(op="%", right=right) | ir.Intrinsic(name="remainder_of", arguments=[_, right]):
            return _is_number(right, WARP_SIZE)
        case ir.BinaryOp(op="&", right=right):
            return _is_number(right, WARP_SIZE - 1)
    return False


def _is_number(node: ir.Expr, number: int) -> bool:
    if isinstance(node, ir.Cast):
        return _is_number(node.value, number)
    return isinstance(node, ir.Immediate) and node.value == number
