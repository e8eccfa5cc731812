"""How many floating-point operations a statement does, as it is written.

A sum, difference, product or quotient is one, a fused multiply-add two, and a function such as `exp` one. Comparing,
converting, rounding and changing a sign are none. Nor is arithmetic on constants, which a compiler does.
"""

from threadviz.instrument.control_flow import operands
from threadviz.model import ir

_OF_COMPLEX = {"+": 2, "-": 2, "*": 6, "/": 11}
_FREE_FUNCTIONS = {
    *("abs", "fabs", "copysign", "fmin", "fmax", "lesser", "greater"),
    *("floor", "ceil", "trunc", "rint", "nearbyint", "round", "round_away"),
    *("to_float", "complex", "real", "imag", "conjugate"),
}
_REPORTS = (ir.Note, ir.CheckDivisor)  # they repeat the expressions of other statements


def flops_of(statement: ir.Stmt) -> ir.Expr | None:
    """The count, without that of the statements in its blocks; or None if it is always 0."""
    if isinstance(statement, _REPORTS):
        return None
    counts = [_count(node) for node in operands(statement) if isinstance(node, ir.Expr)]
    if isinstance(statement, ir.Atomic) and statement.op in ("add", "sub") and _is_float(statement.ref.dtype):
        counts.append(ir.integer(1))
    total = _sum(counts)
    return None if total == ir.integer(0) else total


def _count(node: ir.Expr) -> ir.Expr:
    if isinstance(node, ir.Select):  # only the side that is chosen counts
        yes, no = _count(node.yes), _count(node.no)
        return _sum([_count(node.condition), yes if yes == no else ir.Select(node.condition, yes, no, type=ir.INT64)])
    inner = [_count(child) for child in ir.children(node) if isinstance(child, ir.Expr)]
    return _sum([*inner, ir.integer(_own_count(node))])


def _own_count(node: ir.Expr) -> int:
    if not _is_float(node.type) or not isinstance(node, ir.BinaryOp | ir.Intrinsic) or _is_constant(node):
        return 0
    if isinstance(node, ir.BinaryOp):
        return _OF_COMPLEX.get(node.op, 1) if node.type.kind == "c" else 1
    if node.name in _FREE_FUNCTIONS:
        return 0
    return 2 if node.name == "fma" else 1


def _is_float(dtype: ir.Type) -> bool:
    return ir.value_type(dtype).kind in "fc"


def _is_constant(node: ir.Expr) -> bool:
    return all(isinstance(each, ir.Immediate) for each in ir.walk(node) if not any(ir.children(each)))


def _sum(counts: list[ir.Expr]) -> ir.Expr:
    total: ir.Expr = ir.integer(sum(int(each.value.real) for each in counts if isinstance(each, ir.Immediate)))
    for each in counts:
        if not isinstance(each, ir.Immediate):
            total = ir.BinaryOp("+", total, each, type=ir.INT64)
    return total
