"""Slips in the strides of a reduction or a scan."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from threadviz.analysis.causes.context import HintContext, first_cause, ruling
from threadviz.analysis.causes.coverage.stride_loops import StrideLoop, stride_loops
from threadviz.analysis.causes.reach import THREADS
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.model import ir
from threadviz.model.cause import Cause, Remedy
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import MAX_BLOCK_THREADS, WARP_SIZE, Dim3, rank
from threadviz.model.remedies.launches import RetuneBlock
from threadviz.model.remedies.loops import HalveAnyBlock, MoveFirstStride, MoveLastStride
from threadviz.model.source import Span

_HALVING = {">>": 1, "shift_right": 1, "//": 2, "quotient": 2}
_FEWEST_READS_OF_A_TAIL = 2  # after a loop, these may be its last steps written out


class DroppedCells(NamedTuple):
    """Cells of a shared array that a halving loop never brings to the first, which is the only one that is used."""

    read: SymbolicAccess
    """One of the loop's reads."""
    cells: list[int]
    cause: Cause


class _Slip(NamedTuple):
    """The loops that have one slip, and the number that each should have had."""

    loops: list[StrideLoop]
    right: int

    @property
    def spans(self) -> tuple[Span, ...]:
        return tuple(dict.fromkeys(loop.span for loop in self.loops))


@ruling
def wrong_strides(context: HintContext, *, loses_inputs: bool) -> Cause | None:
    """The cause of values that are known to be lost or wrong. `loses_inputs` is whether some reach no result."""
    loops = stride_loops(context.recording)
    rules = (_odd_halves, _early_end, _late_start) if loses_inputs else (_odd_halves, _early_end)
    return first_cause(rule(context, loops) for rule in rules)


@ruling
def dropped_cells(context: HintContext) -> DroppedCells | None:
    """The loss that a loop's strides prove, also where each input reaches some result in another way."""
    loops = stride_loops(context.recording) if _may_reduce(context.kernel) else []
    loop = next((each for each in loops if each.halves and not each.shuffles and _left_out(each)), None)
    cause = loop and (_odd_halves(context, loops) or _early_end(context, loops))
    if not (loop and cause and loop.span in cause.places):
        return None
    spans = {each.span for each in loops}
    for view in context.recording.views.values():
        reads = context.used(view, "read") if view.array.space == Space.SHARED else []
        own = [read for read in reads if loop.span in read.loops]
        others = [read for read in reads if spans.isdisjoint(read.loops)]
        if _takes_pairs(own) and others and all(read.subscripts == (Polynomial(),) for read in others):
            return DroppedCells(own[0], _left_out(loop), cause)
    return None


@lru_cache(maxsize=32)
def _may_reduce(kernel: Kernel) -> bool:
    """Whether a kernel is worth reading for its strides. Right kernels are asked too, at every launch."""
    loops = (statement for statement in ir.statements(kernel.body) if isinstance(statement, ir.Forever))
    return any(array.space == Space.SHARED for array in kernel.arrays) and any(map(_is_halving, ir.walk(*loops)))


def _is_halving(node: ir.Node) -> bool:
    match node:
        case ir.BinaryOp(name, _, by) | ir.Intrinsic(name, (_, by)):
            constants = [each.value for each in ir.walk(by) if isinstance(each, ir.Immediate)]
            return constants == [_HALVING.get(name)]
    return False


def _left_out(loop: StrideLoop) -> list[int]:
    """The cells that a halving loop does not bring to the first."""
    combined = {0}
    for stride in reversed(loop.strides) if loop.strides[0] <= MAX_BLOCK_THREADS else ():
        combined |= {cell + stride for cell in combined}
    return sorted(set(range(2 * loop.strides[0])) - combined) if len(combined) > 1 else []


def _takes_pairs(reads: list[SymbolicAccess]) -> bool:
    """Whether these are just a thread's own cell, and the one that lies a stride further on."""
    own = Polynomial.of(THREADS[0])
    offsets = [index - own for read in reads for index in read.subscripts]
    further = {tuple(offset.terms.items()) for offset in offsets if offset.terms}
    is_plain = all(not offset.constant and list(offset.terms.values()) in ([], [1]) for offset in offsets)
    return len(offsets) == len(reads) and len(further) == 1 and is_plain


def _slip(loops: list[StrideLoop], right: Callable[[int], int | None]) -> _Slip | None:
    """`right` takes a loop's position, and gives None if that loop is as it should be."""
    numbers = [right(position) for position in range(len(loops))]
    if not (first := next(filter(None, numbers), None)):
        return None
    return _Slip([loop for loop, number in zip(loops, numbers, strict=True) if number == first], first)


def _width(context: HintContext, loop: StrideLoop) -> int:
    """How many values the loop is there to combine, unless it goes on with another's work."""
    block = context.launch.block
    return min(WARP_SIZE, context.launch.block_threads) if loop.shuffles else block.x


def _odd_halves(context: HintContext, loops: list[StrideLoop]) -> Cause | None:
    """Halving a count, and rounding down each time, keeps only as many values as the power of two below it."""
    launch = context.launch
    counts = (launch.block.x, launch.block_threads, *context.kernel_accesses.sizes.values())

    def count(position: int) -> int | None:
        loop = loops[position]
        halved = (each for each in counts if loop.halves and each // 2 == loop.strides[0])
        first = next(halved, None)
        return first if first and first.bit_count() > 1 and not loop.shuffles else None

    if not (slip := _slip(loops, count)):
        return None
    odd = next(each for each in (slip.right, *slip.loops[0].strides) if each % 2)
    larger = 1 << slip.right.bit_length()
    is_block = slip.right == launch.block.x and rank(launch.block) == 1 and larger <= MAX_BLOCK_THREADS
    remedies: list[Remedy] = [RetuneBlock(context.kernel.name, launch.block, Dim3(larger))] if is_block else []
    what = (
        f"a block has {slip.right:,} threads" if slip.right in counts[:2] else f"it starts from {slip.right:,} values"
    )
    statement = (
        f"The loop on {context.kernel.where(slip.spans[0])} halves its stride, which needs a power of two, but {what}: "
        f"when {odd:,} partial results are halved to {odd // 2:,}, the odd one is dropped."
    )
    cure = f"Use blocks of {larger:,} threads, or start" if is_block else "Start"
    cure += " the stride at a power of two, and check that each thread has a partner."
    return Cause("not-a-power-of-two", slip.spans, statement, cure, (*remedies, HalveAnyBlock(slip.spans)))


def _early_end(context: HintContext, loops: list[StrideLoop]) -> Cause | None:
    sizes = context.kernel_accesses.sizes.values()

    def last_stride(position: int) -> int | None:
        loop, following = loops[position], loops[position + 1 : position + 2]
        last = loop.strides[-1]
        if not loop.halves:
            is_short = 2 * last < _width(context, loop) <= 4 * last and loop.takes_new_input and loop.strides[0] == 1
            return 2 * last if is_short and not any(last < size <= 2 * last for size in sizes) else None
        if last.bit_count() > 1 or loop.reads_after >= _FEWEST_READS_OF_A_TAIL:
            return None
        goes_on = following and following[0].halves and not following[0].takes_new_input
        right = 2 * following[0].strides[0] if goes_on and following[0].strides[0] < last else 1
        return right if last > right else None

    if not (slip := _slip(loops, last_stride)):
        return None
    loop = slip.loops[0]
    last = loop.strides[-1]
    early = "a step early" if slip.right in (last // 2, last * 2) else "early"
    left = f"{last // slip.right:,} partial results are never combined" if loop.halves else "the halves never meet"
    statement = f"The loop on {context.kernel.where(loop.span)} stops {early}: its last stride is {last:,}, so {left}."
    cure = f"It must also run with a stride of {slip.right:,}."
    return Cause("early-end", slip.spans, statement, cure, (MoveLastStride(slip.spans, slip.right),))


def _late_start(context: HintContext, loops: list[StrideLoop]) -> Cause | None:
    def first_stride(position: int) -> int | None:
        loop = loops[position]
        if not loop.takes_new_input or loop.strides[0].bit_count() > 1:
            return None
        if not loop.halves:
            return 1 if loop.strides[0] == 2 else None
        width = _width(context, loop)
        return width // 2 if 2 * loop.strides[0] < width and width.bit_count() == 1 else None

    if not (slip := _slip(loops, first_stride)):
        return None
    loop, code = slip.loops[0], str(slip.right)
    if loop.halves and not loop.shuffles:
        code = f"{context.builtin('blockDim', 0)} {'//' if context.python else '/'} 2"
    statement = (
        f"The loop on {context.kernel.where(loop.span)} starts too late: its first stride is {loop.strides[0]:,}, "
        f"and to combine {_width(context, loop):,} values it must be {slip.right:,}."
    )
    return Cause("late-start", slip.spans, statement, f"Start at `{code}`.", (MoveFirstStride(slip.spans, code),))
