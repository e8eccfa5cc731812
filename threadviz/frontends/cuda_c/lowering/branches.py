"""`&&`, `||` and `?:`, whose operands may not run. They stay expressions unless such an operand needs statements."""

from collections.abc import Callable
from typing import NamedTuple

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import Pointer
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.places import InMemory, Place
from threadviz.frontends.cuda_c.lowering.state import CLowering, Need
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Slot, Value
from threadviz.model import ir


class _Arm(NamedTuple):
    """An operand that may not run: the statements that it needs, which are not yet placed, and its value."""

    statements: list[ir.Stmt]
    value: Value


def _arm(lowering: CLowering, lower: Callable[[], Value]) -> _Arm:
    with lowering.builder.aside() as statements, lowering.notes.collecting() as operands:
        value = lower()
    if not statements:  # what the statements of an arm load is no operand for a note outside it
        lowering.notes.share(operands)
    return _Arm(statements, value)


def lower_logical(lowering: CLowering, node: tree.Binary) -> CScalar:
    builder, left = lowering.builder, lowering.scalar(node.left)
    if left.literal is not None:
        return lowering.scalar(node.right) if bool(left.literal) == (node.op == "&&") else left
    statements, right = _arm(lowering, lambda: lowering.value(node.right))
    assert isinstance(right, CScalar)
    if not statements:
        return CScalar(ir.Logical("and" if node.op == "&&" else "or", left.node, right.node, type=ir.BOOL))
    result = lowering.emitter.copy(left)
    lowering.emitter.move_to(node.at)
    with builder.branch((result if node.op == "&&" else values.negation(result)).node):
        builder.place(statements)
        lowering.emitter.assign(result, right)
    return result


def lower_conditional(lowering: CLowering, node: tree.Conditional, need: Need) -> Value | Place:
    """Where an object is needed, the choice is between the two objects' addresses."""
    by_address = need is Need.OBJECT

    def lower_side(side: tree.Expression) -> Value:
        return lowering.storage.address(lowering.place(side)) if by_address else lowering.value(side)

    condition = lowering.scalar(node.condition)
    if condition.literal is not None:
        return lowering.evaluate(node.yes if condition.literal else node.no, need if by_address else Need.VALUE)
    yes, no = _arm(lowering, lambda: lower_side(node.yes)), _arm(lowering, lambda: lower_side(node.no))
    yes_slots, no_slots = values.slots_of(yes.value), values.slots_of(no.value)
    for slot in yes_slots:
        if slot.is_handle and yes_slots[slot] != no_slots[slot]:
            lowering.target.memory.roams(yes_slots[slot])
            lowering.target.memory.roams(no_slots[slot])
    lowering.emitter.move_to(node.at)
    if yes.statements or no.statements:
        slots = _chosen_by_if(lowering, condition, yes, no)
    else:
        condition = lowering.emitter.pinned(condition) if len(yes_slots) > 1 else condition
        slots = {slot: values.select(condition, yes_slots[slot], no_slots[slot]) for slot in yes_slots}
    value = values.from_slots(slots, Pointer(node.type) if by_address else node.type)
    return InMemory(node.type, value, node.at) if by_address and isinstance(value, Address) else value


def _chosen_by_if(lowering: CLowering, condition: CScalar, yes: _Arm, no: _Arm) -> dict[Slot, CScalar]:
    """Run one of the arms. Each scalar of the result is a new variable, unless both arms give the same constant."""
    builder = lowering.builder
    yes_slots, no_slots = values.slots_of(yes.value), values.slots_of(no.value)
    results = {
        slot: CScalar(lowering.emitter.local(scalar.type))
        for slot, scalar in yes_slots.items()
        if scalar.literal is None or scalar != no_slots[slot]
    }

    def run(statements: list[ir.Stmt], slots: dict[Slot, CScalar]) -> None:
        builder.place(statements)
        for slot, result in results.items():
            lowering.emitter.assign(result, slots[slot])

    with builder.branch(condition.node):
        run(yes.statements, yes_slots)
    with builder.otherwise():
        run(no.statements, no_slots)
    return yes_slots | results
