"""Functions, methods, constructors and lambdas, all inlined."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, FUNCTION_POINTER, CType, Pointer, Record
from threadviz.frontends.cuda_c.lowering import jumps
from threadviz.frontends.cuda_c.lowering.places import InMemory, InRegisters, Place
from threadviz.frontends.cuda_c.lowering.state import CFrame, CLowering, InlinedCall, JumpScope, Need
from threadviz.frontends.cuda_c.lowering.values import NOTHING, Address, Composite, CScalar, Slot, Value, literal
from threadviz.model.errors import LimitError

_MOST_CALLS = 5_000  # an empty function emits nothing, so the builder's limit would not end a tree of such calls


@dataclass(frozen=True)
class _Closure(CScalar):
    """The one byte that a lambda holds. Its value says nothing; what was captured is known only while lowering."""

    captured: CFrame


def lower_call(lowering: CLowering, node: tree.Call, need: Need) -> Value | Place:
    if node.function.body is None:
        return lowering.target.call_built_in(lowering, node, need)
    frame = CFrame((*lowering.frame.path, node))
    if node.this:
        frame.this = lowering.storage.pinned(lowering.place(node.this))
        if isinstance(node.this.type, Record) and node.this.type.is_lambda:
            captured = _captured(lowering, frame.this)
            frame.variables, frame.this = dict(captured.variables), captured.this
    return _inline(lowering, node.function, node, frame)


def lower_function_name(lowering: CLowering, node: tree.FunctionName, _need: Need) -> Value:
    known = (number for number, function in lowering.pointed_to.items() if function is node.function)
    number = next(known, len(lowering.pointed_to) + 1)
    lowering.pointed_to[number] = node.function
    return literal(number, FUNCTION_POINTER)


def lower_indirect_call(lowering: CLowering, node: tree.IndirectCall, need: Need) -> Value | Place:
    """Inline the function that a pointer leads to, which must be the same in every thread and on every path."""
    function = lowering.pointed_to.get(int(lowering.scalar(node.pointer).literal or 0))
    if function is None:
        lowering.refuse("a pointer to a function that is chosen as the kernel runs")
    return lower_call(lowering, _direct_call(node, function), need)


@lru_cache(maxsize=_MOST_CALLS)
def _direct_call(node: tree.IndirectCall, function: tree.Function) -> tree.Call:
    """A call's variables are known by its node, which must therefore be the same one in every pass."""
    return tree.Call(node.type, node.at, function, node.arguments)


def lower_construction(lowering: CLowering, node: tree.Construct, _need: Need) -> Value:
    frame = CFrame((*lowering.frame.path, node))
    frame.this = lowering.storage.new_object(frame.path, "temporary", node.type, None, node.at)
    _inline(lowering, node.constructor, node, frame)
    return lowering.storage.load(frame.this)


def lower_lambda(lowering: CLowering, node: tree.Lambda, _need: Need) -> Value:
    frame = replace(lowering.frame, variables=dict(lowering.frame.variables))
    for variable in node.copied:
        key, value = (frame.path, node, variable), lowering.value(tree.Name(variable.type, node.at, variable))
        frame.variables[variable] = lowering.storage.new_object(key, variable.name, variable.type, value, node.at)
    return Composite({0: _Closure(literal(0, CHAR).node, frame)})


def _captured(lowering: CLowering, place: Place) -> CFrame:
    closure = place.cells[Slot(place.offset)] if isinstance(place, InRegisters) else None
    return closure.captured if isinstance(closure, _Closure) else lowering.refuse("a lambda that is kept in memory")


def _inline(
    lowering: CLowering, function: tree.Function, node: tree.Call | tree.Construct, frame: CFrame
) -> Value | Place:
    """Bind the call's arguments in `frame`, and lower the function's body there."""
    if any(call.function is function for call in lowering.calls):
        lowering.refuse(f"recursion (`{function.name}` calls itself)")
    if len(node.arguments) > len(function.parameters):
        lowering.refuse(f"a variable number of arguments (`{function.name}`)")
    lowering.call_count += 1
    if lowering.call_count > _MOST_CALLS:
        raise LimitError(f"Inlined, the code makes over {_MOST_CALLS:,} calls: too many to trace.")
    for parameter, argument in zip(function.parameters, node.arguments, strict=True):
        if parameter.reference:
            frame.variables[parameter] = lowering.referent(parameter, argument)
        else:
            key, value = (frame.path, parameter), lowering.value(argument)
            frame.variables[parameter] = lowering.storage.new_variable(key, parameter, value)
    lowering.emitter.move_to(node.at)
    caller, span = lowering.frame, lowering.builder.span
    lowering.frame = frame
    lowering.calls.append(InlinedCall(function, span))
    with lowering.notes.collecting():
        result = _body(lowering, lowering.calls[-1])
    for address in lowering.calls.pop().declared:
        lowering.target.memory.lifetime(address, begins=False)
    lowering.frame, lowering.builder.span = caller, span
    return result


def _has_return(node: tree.Statement | None) -> bool:
    match node:
        case tree.Block(statements=statements):
            return any(map(_has_return, statements))
        case tree.If(yes=yes, no=no):
            return _has_return(yes) or _has_return(no)
        case tree.Loop(body=body) | tree.Skippable(body=body):
            return _has_return(body)
        case tree.Switch(sections=sections):
            return any(_has_return(section.body) for section in sections)
    return isinstance(node, tree.Return)


def _flattened(node: tree.Statement) -> Iterator[tree.Statement]:
    """The statements of nested blocks, in order."""
    if isinstance(node, tree.Block):
        for statement in node.statements:
            yield from _flattened(statement)
    else:
        yield node


def _body(lowering: CLowering, call: InlinedCall) -> Value | Place:
    function = call.function
    assert function.body is not None
    statements = list(_flattened(function.body))
    if any(_has_return(each) for each in statements if not isinstance(each, tree.Return)):
        return _body_with_early_return(lowering, call, function.body)
    for statement in statements:
        if isinstance(statement, tree.Return):
            return _returned(lowering, function, statement)
        lowering.statement(statement)
    return lowering.storage.zero(function.result)


def _returned(lowering: CLowering, function: tree.Function, node: tree.Return) -> Value | Place:
    """The result of a function that always comes to this `return`."""
    lowering.emitter.move_to(node.at)
    if node.value is None:
        return NOTHING
    if function.reference:
        return lowering.place(node.value, writable=function.reference == "mutable")
    return lowering.emitter.pinned(lowering.value(node.value))


def _body_with_early_return(lowering: CLowering, call: InlinedCall, body: tree.Block) -> Value | Place:
    """Lower the body as a scope, which each `return` leaves once it has stored the result."""
    function, key = call.function, (lowering.frame.path, "result")
    # Of several objects, a function can return only the address, or for a `const` reference the value.
    held: CType = Pointer(function.result) if function.reference == "mutable" else function.result
    call.scope = JumpScope("function")
    call.result = lowering.storage.new_object(key, function.name, held, None, function.at)
    with jumps.inside(lowering, call.scope):
        lowering.statement(body)
    value = lowering.storage.load(call.result)
    if function.reference == "mutable" and isinstance(value, Address):
        return InMemory(function.result, value, None)
    return value


def lower_return(lowering: CLowering, node: tree.Return) -> None:
    if not lowering.calls:
        lowering.target.leave(lowering, node)
        return
    call, storage = lowering.calls[-1], lowering.storage
    assert call.scope is not None
    assert call.result is not None
    if node.value and call.function.reference == "mutable":
        storage.store(call.result, storage.address(lowering.place(node.value)))
    elif node.value:
        storage.store(call.result, lowering.value(node.value))
    jumps.jump(lowering, call.scope, "break")
