"""Constants, the expressions that name objects, and the declarations that make them."""

import math
from collections.abc import Iterator
from dataclasses import replace

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import LONG, ArrayOf, Number, Pointer, numbers_in
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.places import InMemory, Place, member_of
from threadviz.frontends.cuda_c.lowering.pointers import advanced
from threadviz.frontends.cuda_c.lowering.state import CLowering, Need
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Value, literal
from threadviz.model import ir


def lower_constant(_lowering: CLowering, node: tree.Constant, _need: Need) -> Value:
    return literal(node.value, node.type) if isinstance(node.type, Number) else values.NULL


def lower_string(lowering: CLowering, node: tree.StringLiteral, _need: Need) -> Place:
    return InMemory(node.type, lowering.target.memory.string(node.value), node.at)


def lower_name(lowering: CLowering, node: tree.Name, _need: Need) -> Place:
    variable = node.variable
    if variable.storage != "automatic":
        place = lowering.target.static_place(lowering, variable)
    elif variable in lowering.frame.variables:
        place = lowering.frame.variables[variable]
    else:
        lowering.refuse(f"`{variable.name}` in its own initializer, or declared in an unusual place")
    return replace(place, at=node.at or place.at) if isinstance(place, InMemory) else place


def lower_self(lowering: CLowering, _node: tree.Self, _need: Need) -> Place:
    return lowering.frame.this or lowering.refuse("`this` in a member's default value")


def lower_member(lowering: CLowering, node: tree.Member, need: Need) -> Place:
    return member_of(lowering.place(node.base, writable=need is Need.OBJECT), node.offset, node.type, node.at)


def lower_index(lowering: CLowering, node: tree.Index, _need: Need) -> Place:
    start, subscript = lowering.pointer(node.pointer), node.subscript
    if subscript.changes_variables:
        start = lowering.emitter.pinned(start)
    with lowering.notes.collecting() as operands:
        count = lowering.scalar(subscript)
    lowering.notes.share(operands)
    has_arithmetic = bool(operands) and operands[-1].at != subscript.at
    if has_arithmetic and not subscript.changes_variables:
        lowering.notes.emit("index", subscript.at, count, operands, lowering.emitter.text(node.pointer.at))
    return InMemory(node.type, advanced(start, count, node.type.size), node.at, is_volatile=node.is_volatile)


def lower_dereference(lowering: CLowering, node: tree.Dereference, _need: Need) -> Place:
    return InMemory(node.type, lowering.pointer(node.pointer), node.at, is_volatile=node.is_volatile)


def lower_address(lowering: CLowering, node: tree.AddressOf, _need: Need) -> Address:
    return lowering.storage.address(lowering.place(node.operand))


def initial_items(node: tree.Expression, offset: int = 0) -> Iterator[tuple[int, tree.Expression]]:
    """The values in nested braces, each with its byte offset."""
    if isinstance(node, tree.Aggregate):
        for at, item in node.items:
            yield from initial_items(item, offset + at)
    else:
        yield offset, node


def lower_aggregate(lowering: CLowering, node: tree.Aggregate, _need: Need) -> Value:
    leaves, items = dict(values.leaves_of(lowering.storage.zero(node.type))), dict(initial_items(node))
    for offset, value in zip(items, lowering.values_of(list(items.values())), strict=True):
        leaves |= values.leaves_of(value, offset)
    return values.from_leaves(leaves, node.type)


def lower_declaration(lowering: CLowering, node: tree.Declare) -> None:
    variable, frame, storage = node.variable, lowering.frame, lowering.storage
    key, initial = (frame.path, variable), variable.initial
    if variable.storage != "automatic":
        lowering.target.declare_static(lowering, variable)
    elif variable.reference and initial:
        frame.variables[variable] = lowering.referent(variable, initial)
    elif initial is None:
        _declare_unset(lowering, variable)
    elif isinstance(initial, tree.Aggregate) and storage.lives_in_memory(key, variable.type):
        place = _declare_unset(lowering, variable)
        assert isinstance(place, InMemory)
        _fill(lowering, place, dict(initial_items(initial)))
    else:
        with lowering.notes.collecting() as operands:
            value = lowering.value(initial)
        if not initial.changes_variables:
            lowering.notes.emit_assignment(variable.at, variable.name, initial, value, operands)
        lowering.emitter.move_to(variable.at)
        frame.variables[variable] = storage.new_variable(key, variable, value)


def _declare_unset(lowering: CLowering, variable: tree.Variable) -> Place:
    """Make a variable that holds nothing yet. One in memory lasts until its function returns."""
    lowering.emitter.move_to(variable.at)
    frame = lowering.frame
    place = frame.variables[variable] = lowering.storage.unset_variable((frame.path, variable), variable)
    if isinstance(place, InMemory) and lowering.calls:
        lowering.calls[-1].declared.append(place.address)
    return place


def store_items(lowering: CLowering, place: Place, items: dict[int, tree.Expression]) -> None:
    """Evaluate each item in turn, and store it at its byte offset in the object."""
    for offset, node in items.items():
        lowering.storage.store(member_of(place, offset, node.type, None), lowering.value(node))


def _fill(lowering: CLowering, place: InMemory, items: dict[int, tree.Expression]) -> None:
    """Give an object in memory the values in its braces, and zeros wherever those leave a gap."""
    if sum(node.type.size for node in items.values()) < place.type.size:
        _clear(lowering, place)
        items = {at: items[at] for at in sorted(items) if not _is_all_zero_bits(items[at])}
    store_items(lowering, place, items)


def _is_all_zero_bits(node: tree.Expression) -> bool:
    return isinstance(node, tree.Constant) and node.value == 0 and math.copysign(1, node.value) > 0


def _clear(lowering: CLowering, place: InMemory) -> None:
    item = place.type
    while isinstance(item, ArrayOf):
        item = item.item
    unit = item if isinstance(item, Number | Pointer) else numbers_in(item)[0]
    position = lowering.emitter.local(LONG)
    with lowering.builder.for_range(position, ir.integer(0), ir.integer(place.type.size // unit.size)):
        address = advanced(place.address, CScalar(position), unit.size)
        lowering.storage.store(InMemory(unit, address, place.at), values.zero(unit))
