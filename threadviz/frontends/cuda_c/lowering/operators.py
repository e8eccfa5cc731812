"""C's conversions and its arithmetic, on numbers and on pointers, and the assignments that are made of them."""

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, INT, LONG, CType, Number, Pointer, Void, common_type, promoted
from threadviz.frontends.cuda_c.lowering import branches, values
from threadviz.frontends.cuda_c.lowering.places import InRegisters, Place
from threadviz.frontends.cuda_c.lowering.pointers import advanced, packed
from threadviz.frontends.cuda_c.lowering.state import CLowering, Need
from threadviz.frontends.cuda_c.lowering.values import NOTHING, Address, Composite, CScalar, Value, literal
from threadviz.model import ir


def lower_conversion(lowering: CLowering, node: tree.Convert, _need: Need) -> Value:
    if isinstance(node.type, Void):
        lowering.evaluate(node.operand, Need.EFFECTS)
        return NOTHING
    return _converted(lowering, lowering.value(node.operand), node.type)


def _converted(lowering: CLowering, value: Value, target: CType) -> Value:
    if isinstance(target, Number) and not isinstance(value, Composite):
        if isinstance(value, Address):
            value = packed(value) if target == BOOL else lowering.storage.as_integer(value)
        return values.convert(value, target)
    if isinstance(target, Pointer) and isinstance(value, CScalar):
        return lowering.target.memory.as_pointer(value)
    return value


def lower_unary(lowering: CLowering, node: tree.Unary, _need: Need) -> Value:
    value = lowering.value(node.operand)
    return values.unary(node.op, value) if isinstance(value, CScalar) else value  # a pointer can have only a `+`


def lower_binary(lowering: CLowering, node: tree.Binary, need: Need) -> Value | Place:
    if node.op == ",":
        lowering.evaluate(node.left, Need.EFFECTS)
        return lowering.evaluate(node.right, need)
    if node.op in ("&&", "||"):
        return branches.lower_logical(lowering, node)
    left, right = lowering.values_of((node.left, node.right))
    if isinstance(left, CScalar) and isinstance(right, CScalar):
        return _on_numbers(lowering, node, left, right)
    return _on_pointers(node.op, left, right, node.left.type if isinstance(left, Address) else node.right.type)


def _on_numbers(
    lowering: CLowering, node: tree.Binary | tree.Assign | tree.Increment, left: CScalar, right: CScalar
) -> CScalar:
    if node.op in ("/", "%") and left.type.kind != "f" and not right.literal:
        right = lowering.emitter.repeatable(right)
        # The check asks of the dividend only that it be an integer, so a 1 saves working it out twice.
        lowering.builder.emit(ir.CheckDivisor(lowering.emitter.site("divide", node.at), ir.integer(1), right.node))
    return values.binary(node.op, left, right)


def _on_pointers(op: str, left: Value, right: Value, pointer: CType) -> Value:
    """A pointer plus or minus a number, or the difference or a comparison of two pointers."""
    size = pointer.to.size if isinstance(pointer, Pointer) else 0
    if isinstance(left, CScalar):
        left, right = right, left
    assert isinstance(left, Address)
    if isinstance(right, CScalar):
        return advanced(left, right, size if op == "+" else -size)
    assert isinstance(right, Address)
    if left.handle == right.handle:
        result = values.binary(op, left.offset, right.offset)
    else:
        result = values.binary(op, packed(left), packed(right))
    return values.binary("/", result, literal(size, LONG)) if op == "-" else result


def lower_assignment(lowering: CLowering, node: tree.Assign | tree.Increment, need: Need) -> Value | Place:
    """`=`, `+=` and its like, `++` and `--`."""
    emitter, storage, notes = lowering.emitter, lowering.storage, lowering.notes
    postfix = isinstance(node, tree.Increment) and node.postfix
    with notes.collecting() as operands:
        result = old = operand = _right_side(lowering, node)
        with notes.collecting():
            place = lowering.place(node.target)
        if node.op or need is Need.OBJECT:  # the place is used twice
            place = storage.pinned(place)
        if node.op:
            old = emitter.used_at(storage.load(place), node.target.at)
            if postfix and need is not Need.EFFECTS:
                old = emitter.pinned(old)
            notes.offer(node.target, old)
            result = emitter.located(_updated(lowering, node, old, operand), node.at)
    if need is not Need.EFFECTS:
        result = emitter.pinned(result)
    if isinstance(place, InRegisters) and _can_be_noted(node):
        name = emitter.text(node.target.at)
        if isinstance(node, tree.Assign) and not node.op:
            notes.emit_assignment(node.at, name, node.value, result, operands)
        else:
            notes.emit_update(node, name, result, operands)
    emitter.move_to(node.at)
    storage.store(place, result)
    if postfix:
        return old
    return place if need is Need.OBJECT else result


def _right_side(lowering: CLowering, node: tree.Assign | tree.Increment) -> Value:
    """The value on the right, which C++17 takes before the left side has its effects."""
    if isinstance(node, tree.Increment):
        return literal(1, INT)
    value = lowering.value(node.value)
    return lowering.emitter.pinned(value) if node.target.changes_variables else value


def _can_be_noted(node: tree.Assign | tree.Increment) -> bool:
    """Whether the assignment names a variable, and its operands still have their values when it is done."""
    keeps_operands = isinstance(node, tree.Increment) or not node.value.changes_variables
    return keeps_operands and isinstance(node.target, tree.Name | tree.Member)


def _updated(lowering: CLowering, node: tree.Assign | tree.Increment, old: Value, operand: Value) -> Value:
    """The new value of `a op= b`, which computes in the type that `a op b` has."""
    if not (isinstance(old, CScalar) and isinstance(operand, CScalar)):
        return _converted(lowering, _on_pointers(node.op, old, operand, node.type), node.type)
    if node.op in ("<<", ">>"):
        old = values.convert(old, promoted(old.type))
    else:
        common = common_type(old.type, operand.type)
        old, operand = values.convert(old, common), values.convert(operand, common)
    return _converted(lowering, _on_numbers(lowering, node, old, operand), node.type)
