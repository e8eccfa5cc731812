"""An index that overflowed 32 bits. Each rule gives its cause, or None where it does not apply."""

from functools import lru_cache

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.quoting import code_at
from threadviz.analysis.causes.reach import Coverage
from threadviz.analysis.causes.symbolic.one_thread import ThreadWalk, element_at
from threadviz.analysis.thread_values import Overflow
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Kernel
from threadviz.model.remedies.substitution import Widen

_STEPS_TO_A_FAULT = 2000
_STEPS_OF_A_PROBE = 100  # a launch with no fault may be probed, so these are few
_PROBED_PLACES = (0.99, 0.9, 0.6)  # in the launch. Products grow towards its end, but its last threads may be spare
_LEAST_RISKY = 46_341  # the least number whose square overflows an `int32`


@advice
def overflowed(context: HintContext, view: PlacedArray, event: SiteEvent) -> Cause | None:
    """The cause of an access that is out of bounds, or negative, because its index wrapped round."""
    for visit in ThreadWalk(context.recording, event.thread, _STEPS_TO_A_FAULT).visits():
        if visit.site is event.site and visit.view is view and visit.offset.actual == event.offset:
            return _cause(context, visit.offset.overflow, "") if visit.offset.overflow else None
    return None


def overflow_leaves(coverage: Coverage) -> Cause | None:
    """The cause of elements that are left out, and that some thread would have touched if nothing had wrapped round."""
    context, view = coverage.context, coverage.array.view
    if not _may_overflow(context):
        return None
    for place in _PROBED_PLACES:
        thread = int(context.launch.threads * place)
        for visit in ThreadWalk(context.recording, thread, _STEPS_OF_A_PROBE, exactly=True).visits():
            overflow = visit.offset.overflow or visit.diverted_by
            if visit.view is not view or visit.site.op not in coverage.ops or not overflow or overflow.is_mixed:
                continue
            if not visit.offset.overflow and _is_by_constant(overflow):  # it may pick threads at random
                continue
            element = element_at(view, visit.offset.exact)
            if element is not None and not coverage.has(element):
                return _cause(context, overflow, f"for {context.launch.describe(thread)}, ")
    return None


def _is_by_constant(overflow: Overflow) -> bool:
    return any(isinstance(node, ir.Immediate) for node in ir.walk(overflow.node))


def _may_overflow(context: HintContext) -> bool:
    """Whether the launch has a number that is large enough to be worth a probe."""
    integers = (abs(int(value)) for value in context.recording.scalars if value.dtype.kind in "iu")
    sizes = (view.size for view in context.recording.views.values())
    return max(context.launch.threads, _largest_factor(context.kernel), *integers, *sizes) >= _LEAST_RISKY


@lru_cache(maxsize=32)
def _largest_factor(kernel: Kernel) -> int:
    """The largest integer constant that goes into a product."""
    products = (node for node in ir.walk(*kernel.body) if isinstance(node, ir.BinaryOp) and node.op == "*")
    factors = (factor for product in products for factor in (product.left, product.right))
    constants = (factor.value for factor in factors if isinstance(factor, ir.Immediate))
    return max((abs(value) for value in constants if isinstance(value, int)), default=0)


def _cause(context: HintContext, overflow: Overflow, whose: str) -> Cause:
    node, signed = overflow.node, overflow.node.type == ir.INT32
    if context.python:
        narrow, wide = f"`{node.type}`", "`int64`"
    else:
        narrow, wide = ("`int`", "`long long`") if signed else ("`unsigned int`", "`unsigned long long`")
    code, where = code_at(context.kernel, node.span), context.kernel.where(node.span)
    subject = f"`{code}` on {where}" if code else f"A value on {where}"
    result = f"{overflow.exact:,}"
    if isinstance(node, ir.BinaryOp):
        left, right = overflow.operands
        result = f"{left:,} {node.op} {right:,} = {result}"
        cure = f"Work it out in 64 bits: cast the first operand to {wide}, and keep the result in that type."
    else:
        cure = f"Keep it in 64 bits, as {wide}."
    statement = (
        f"{subject} overflows 32 bits: {whose}it comes to {result}, which does not fit in {narrow}, and wraps round "
        f"to {overflow.wrapped:,}."
    )
    return Cause("index-overflow", (node.span,), statement, cure, (Widen(node.span, code),) if code else ())
