"""Functions of our headers that are only another spelling of C's own operators, and are read as those.

So a sum of two `half`s is explained, followed and patched like any other, and `__ldg(p)` is the user's own access.
"""

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import HALVES, CType, Number, Pointer
from threadviz.frontends.cuda_c.parsing.initializers import converted
from threadviz.frontends.cuda_c.tree import Expression, Extent

CACHED_LOADS = ("__ldg", "__ldca", "__ldcg", "__ldcs", "__ldlu", "__ldcv")
CACHED_STORES = ("__stwb", "__stcg", "__stcs", "__stwt")
_ARITHMETIC = ("+", "-", "*", "/")


def as_operator(name: str, result: CType, at: Extent | None, operands: list[Expression]) -> Expression | None:
    """What a call of a function with no body comes to, if it is one of these. A method's object is an operand."""
    if name in CACHED_LOADS:
        return tree.Convert(result, at, _pointed_to(operands[0], at))
    if name in CACHED_STORES:
        target = _pointed_to(operands[0], at)
        return tree.Assign(target.type, at, "", target, operands[1])
    if name.startswith("operator") and any(each.type in HALVES for each in operands):
        return _on_halves(name.removeprefix("operator"), result, at, operands)
    return None


def _pointed_to(pointer: Expression, call: Extent | None) -> Expression:
    """The object behind a pointer. An access to it is shown as `a[i]` for `&a[i]`, and else as the whole call."""
    assert isinstance(pointer.type, Pointer)
    if isinstance(pointer, tree.AddressOf) and pointer.operand.type == pointer.type.to:
        return pointer.operand
    return tree.Dereference(pointer.type.to, call, pointer)


def _on_halves(op: str, result: CType, at: Extent | None, operands: list[Expression]) -> Expression:
    first, *others = operands
    if op.startswith(" "):  # a conversion, such as `operator float`
        return tree.Convert(result, at, first)
    if op in ("++", "--"):
        return tree.Increment(result, at, op[0], first, postfix=bool(others))
    if not others:
        return tree.Unary(result, at, op, first)
    if op.removesuffix("=") in ("", *_ARITHMETIC) and op.endswith("="):
        return tree.Assign(first.type, at, op.removesuffix("="), first, others[0])
    if op in _ARITHMETIC:  # PyTorch's take another type on one side
        assert isinstance(result, Number)
        return tree.Binary(result, at, op, converted(first, result), converted(others[0], result))
    return tree.Binary(result, at, op, first, others[0])
