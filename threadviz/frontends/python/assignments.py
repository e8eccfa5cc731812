"""Assignment in all its forms."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from threadviz.frontends.python import arrays
from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.notes import note
from threadviz.frontends.python.operators import arithmetic
from threadviz.frontends.python.subscripts import assign_subscript, target_view
from threadviz.frontends.python.values import ArrayRef, Items, Value, compare, describe
from threadviz.frontends.python.variables import bind, read_variable

Source = ast.expr | str | None


class _Binding(NamedTuple):
    """One target of an assignment, once tuples are unpacked, with the value that it gets."""

    target: ast.expr
    value: Value
    source: Source


def assign(lowering: Lowering, targets: Sequence[ast.expr], value: Value, source: Source) -> None:
    """Lower an assignment of `value` to each target.

    `source` is what the notes say that the value came from; None leaves them the variable's own name.
    """
    bindings = [each for target in targets for each in _unpack(lowering, target, value, source)]
    for target, item, origin in bindings:
        if isinstance(target, ast.Name):
            note(lowering, "assign", origin or target.id, item, target.id)
            if isinstance(origin, ast.Name | ast.Attribute) and not _is_read(lowering, target.id):
                lowering.warn_if_uncalled(origin, item)
    values = Items(tuple(each.value for each in bindings))
    frozen = lowering.freeze(values) if len(bindings) > 1 else values  # as in `a, b = b, a`
    assert isinstance(frozen, Items)
    for (target, _, _), item in zip(bindings, frozen.items, strict=True):
        with lowering.at(target):
            if isinstance(target, ast.Name):
                bind(lowering, target.id, item)
            elif isinstance(target, ast.Subscript):
                assign_subscript(lowering, target, item)
            else:
                raise _bad_target(lowering, target)


def _is_read(lowering: Lowering, variable: str) -> bool:
    names = (node for node in ast.walk(lowering.frame.definition.tree) if isinstance(node, ast.Name))
    return any(name.id == variable and isinstance(name.ctx, ast.Load) for name in names)


def _bad_target(lowering: Lowering, target: ast.expr) -> Exception:
    return lowering.refusal(f"Assigning to `{lowering.text(target)}`")


def _unpack(lowering: Lowering, target: ast.expr, value: Value, source: Source) -> Iterator[_Binding]:
    if not isinstance(target, ast.Tuple | ast.List):
        yield _Binding(target, value, source)
        return
    if starred := [each for each in target.elts if isinstance(each, ast.Starred)]:
        raise _bad_target(lowering, starred[0])
    count = len(target.elts)
    text = lowering.text(source) if isinstance(source, ast.expr) else source or lowering.text(target)
    if isinstance(value, ArrayRef) and value.ndim:
        if value.shape[0] != count:
            lowering.fail_if(
                compare("!=", value.shape[0], count), text, f"it cannot be unpacked into {count} variables"
            )
        value = Items(tuple(arrays.item_of(lowering, value, [arrays.Inside(n)], f"{text}[{n}]") for n in range(count)))
    if not isinstance(value, Items) or len(value.items) != count:
        raise lowering.error(f"`{text}` is {describe(value)}, which cannot be unpacked into {count} variables.")
    sources: Sequence[Source] = [source and f"{text}[{n}]" for n in range(count)]
    if isinstance(source, ast.Tuple) and not any(isinstance(each, ast.Starred) for each in source.elts):
        sources = source.elts
    for inner in zip(target.elts, value.items, sources, strict=True):
        yield from _unpack(lowering, *inner)


def lower_assign(lowering: Lowering, node: ast.Assign) -> None:
    assign(lowering, node.targets, lowering.value(node.value), node.value)


def lower_annotated(lowering: Lowering, node: ast.AnnAssign) -> None:
    if node.value:
        assign(lowering, [node.target], lowering.value(node.value), node.value)


def lower_named(lowering: Lowering, node: ast.NamedExpr) -> Value:
    assign(lowering, [node.target], lowering.value(node.value), node.value)
    return lowering.leaf(node, read_variable(lowering, node.target))


def lower_augmented(lowering: Lowering, node: ast.AugAssign) -> None:
    target = node.target
    # `x += y` is shown as `x + y`. With no end line, its text is made from the tree.
    spelled_out = ast.BinOp(target, node.op, node.value, lineno=node.lineno, col_offset=0)
    if isinstance(target, ast.Name):
        old = lowering.leaf(target, read_variable(lowering, target))
        new = arithmetic(lowering, node.op, old, lowering.value(node.value), lowering.text(spelled_out))
        assign(lowering, [target], new, spelled_out)
    elif isinstance(target, ast.Subscript):
        element, text = target_view(lowering, target), lowering.text(target)
        old = element if element.ndim else arrays.load(lowering, element, text)
        new = arithmetic(lowering, node.op, old, lowering.value(node.value), lowering.text(spelled_out))
        arrays.store(lowering, element, new, text)
    else:
        raise _bad_target(lowering, target)
