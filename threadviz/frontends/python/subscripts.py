"""Square brackets, on arrays and on tuples."""

import ast

from threadviz.frontends.python import arrays
from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.notes import note
from threadviz.frontends.python.values import (
    NONE,
    ArrayRef,
    Const,
    Items,
    Scalar,
    Stepped,
    Value,
    compare,
    describe,
    intrinsic,
    is_number,
    known_integer,
)
from threadviz.frontends.python.variables import fill, new_cell
from threadviz.model import ir
from threadviz.model.kernel import OUTSIDE


def lower_slice(lowering: Lowering, node: ast.Slice) -> Value:
    return Stepped(slice, *(lowering.value(bound) if bound else NONE for bound in (node.lower, node.upper, node.step)))


def lower_subscript(lowering: Lowering, node: ast.Subscript) -> Value:
    owner, text = lowering.value(node.value), lowering.text(node)
    if isinstance(owner, ArrayRef):
        return lowering.leaf(node, arrays.item_of(lowering, owner, _subscripts(lowering, node), text))
    if isinstance(owner, Items):
        return lowering.leaf(node, _of_tuple(lowering, node, owner))
    raise _not_indexable(lowering, node, owner)


def target_view(lowering: Lowering, node: ast.Subscript) -> ArrayRef:
    """What an assignment to `node` stores to."""
    owner = lowering.value(node.value)
    if isinstance(owner, Items):
        raise lowering.error(f"`{lowering.text(node.value)}` is a tuple, which cannot be changed.")
    if not isinstance(owner, ArrayRef):
        raise _not_indexable(lowering, node, owner)
    return arrays.narrow(lowering, owner, _subscripts(lowering, node), lowering.text(node))


def assign_subscript(lowering: Lowering, node: ast.Subscript, value: Value) -> None:
    view, text = target_view(lowering, node), lowering.text(node)
    if isinstance(value, ArrayRef):
        raise lowering.refusal("Assigning one array to another", "Copy it in a loop, one element at a time.")
    if view.ndim == 1 and isinstance(value, Items):
        differ = compare("!=", view.shape[0], len(value.items))
        lowering.fail_if(differ, text, "the slice and the tuple differ in length")
        for number, item in enumerate(value.items):
            arrays.store(lowering, arrays.narrow(lowering, view, [arrays.Inside(number)], text), item, text)
        return
    with arrays.each_position(lowering, view.shape) as position:
        arrays.store(lowering, arrays.narrow(lowering, view, position, text), value, text)


def _not_indexable(lowering: Lowering, node: ast.Subscript, owner: Value) -> Exception:
    text = lowering.text(node.value)
    if isinstance(owner, Const) and not is_number(owner):
        return lowering.refusal(f"Indexing `{text}`, which is {describe(owner)},", "Use a tuple or a NumPy array.")
    return lowering.error(f"`{text}` is {describe(owner)}, not an array, so it cannot be indexed.")


def _subscripts(lowering: Lowering, node: ast.Subscript) -> tuple[Value, ...]:
    return index_values(lowering, node.slice, lowering.value(node.slice), lowering.text(node.value))


def index_values(lowering: Lowering, node: ast.expr | None, index: Value, array: str) -> tuple[Value, ...]:
    """The subscripts in an index, with a note for each that is worked out in place."""
    values = index.items if isinstance(index, Items) else (index,)
    nodes = node.elts if isinstance(node, ast.Tuple) else [node]
    plain = len(nodes) == len(values) and not any(isinstance(subscript, ast.Starred) for subscript in nodes)
    for position, value in enumerate(values):
        subscript = nodes[position] if plain else None
        if isinstance(value, Scalar) and (value.formula or not isinstance(subscript, ast.Name | ast.Attribute | None)):
            note(lowering, "index", subscript or "", value, array)
    return values


def _of_tuple(lowering: Lowering, node: ast.Subscript, owner: Items) -> Value:
    index, count = lowering.value(node.slice), len(owner.items)
    if isinstance(index, Stepped) and index.kind is slice:
        bounds = [bound.value for bound in (index.start, index.stop, index.step) if isinstance(bound, Const)]
        if len(bounds) < 3 or not all(isinstance(bound, int | None) for bound in bounds) or bounds[2] == 0:
            raise lowering.error("A slice of a tuple needs constant bounds.")
        return Items(owner.items[slice(*bounds)])
    known = known_integer(index)
    if not count or (known is not None and not -count <= known < count):
        raise lowering.error(f"`{lowering.text(node)}` is out of range: the tuple has {count} items.")
    if known is not None:
        return owner.items[known]
    position = lowering.integer(index)
    detail = f"the index is out of range for a tuple of {count}"
    lowering.fail_if(compare("==", intrinsic("axis_status", position, count), OUTSIDE), lowering.text(node), detail)
    return pick(lowering, node, owner, intrinsic("wrapped", position, count))


def pick(lowering: Lowering, node: ast.expr, owner: Items, position: ir.Expr) -> Value:
    """A tuple's item at a position, known only at run time, that is in range."""
    items = owner.items
    if all(map(is_number, items)):
        return Scalar(lowering.hold(ir.TupleItem(ir.TupleOf(tuple(map(lowering.code, items))), position)))
    rows = [item for item in items if isinstance(item, Items)]
    if len(rows) == len(items) and len({len(row.items) for row in rows}) == 1:
        columns = zip(*(row.items for row in rows), strict=True)
        return Items(tuple(pick(lowering, node, Items(column), position) for column in columns), rows[0].fields)
    cell = new_cell(lowering, node, items[0])
    fill(lowering, node, cell, items[0])
    for number, item in enumerate(items[1:], 1):
        with lowering.builder.branch(compare("==", position, number)):
            fill(lowering, node, cell, item)
    return cell
