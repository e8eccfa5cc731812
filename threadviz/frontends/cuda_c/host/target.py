"""The target of host code's lowering, which leaves the runtime and the C library to Python."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import INT, LONG, ULONG, CType, Number, Pointer
from threadviz.frontends.cuda_c.host.code import (
    MOST_WORDS,
    RESULT,
    Argument,
    AskRuntime,
    CountTrip,
    NextRandom,
    RuntimeCall,
)
from threadviz.frontends.cuda_c.host.memory import HostMemory
from threadviz.frontends.cuda_c.host.statics import HostStatics
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.mathematics import pure_call
from threadviz.frontends.cuda_c.lowering.places import Place
from threadviz.frontends.cuda_c.lowering.pointers import as_number
from threadviz.frontends.cuda_c.lowering.state import CLowering, Need
from threadviz.frontends.cuda_c.lowering.values import NOTHING, CScalar, Value
from threadviz.frontends.cuda_c.unit import Residence
from threadviz.model import ir
from threadviz.model.host_call import HostCall

_NEVER_RETURNING = ("exit", "abort", "__threadviz_fail", "throw", RESULT)


class _Passed(NamedTuple):
    """An argument for Python, once it is evaluated."""

    type: CType
    text: str
    value: Value


class HostTarget:
    """`residences` says where each variable lives that is declared outside functions.

    `result_service` is the call that gets the result of the outermost function: `exit` for `main`.
    """

    wants_notes = False

    def __init__(self, emitter: Emitter, residences: Mapping[tree.Variable, Residence], result_service: str) -> None:
        self._result_service = result_service
        self.memory = HostMemory(emitter)
        self.calls: list[RuntimeCall] = []
        self._statics = HostStatics(self.memory, residences)
        self._emitter, self._builder = emitter, emitter.builder

    def static_place(self, lowering: CLowering, variable: tree.Variable) -> Place:
        return self._statics.place(lowering, variable)

    def declare_static(self, lowering: CLowering, variable: tree.Variable) -> None:
        self._statics.initialize(lowering, variable)

    def start_trip(self) -> None:
        self._builder.emit(CountTrip(self._builder.site("loop", "")))

    def leave(self, lowering: CLowering, node: tree.Return) -> None:
        if node.value is None:
            self._builder.emit(ir.Exit())
        else:
            self.ask(self._result_service, INT, [_Passed(node.value.type, "", lowering.value(node.value))], node.at)

    def call_built_in(self, lowering: CLowering, node: tree.Call, _need: Need) -> Value:
        name, nodes = node.function.name, list(node.arguments)
        for position, parameter in enumerate(node.function.parameters):
            if parameter.reference:
                nodes[position] = tree.AddressOf(Pointer(parameter.type), nodes[position].at, nodes[position])
        arguments = lowering.values_of(nodes)
        self._emitter.move_to(node.at)
        if name == "rand":  # a loop that fills an array calls it too often to go through Python
            drawn = self._emitter.local(INT)
            self._builder.emit(NextRandom(drawn))
            return CScalar(drawn)
        if result := pure_call(name, node.type, arguments):
            return result
        if name.startswith("__builtin"):
            lowering.refuse(f"`{name}`")
        passed = [
            _Passed(each.type, self._emitter.text(each.at), value) for each, value in zip(nodes, arguments, strict=True)
        ]
        caller = None
        for call in lowering.calls:
            caller = HostCall(call.function.name, call.span, "c", caller) if call.span else caller
        return self.ask(name, node.type, passed, node.at, caller)

    def ask(
        self,
        name: str,
        result: CType,
        passed: Sequence[_Passed],
        at: tree.Extent | None,
        caller: HostCall | None = None,
    ) -> Value:
        """Call a function that Python serves. Only the numbers that are not known yet are sent as it runs."""
        arguments, sent = [], []
        for each in passed:
            numbers = [values.widened(as_number(leaf)) for leaf in values.leaves_of(each.value).values()]
            arguments.append(Argument(each.type, each.text, tuple(map(_word, numbers))))
            sent += [number.node for number in numbers if number.literal is None]
        if len(sent) > MOST_WORDS:
            self._emitter.refuse(f"a call that passes over {MOST_WORDS} numbers")
        self._emitter.move_to(at)
        self.calls.append(RuntimeCall(name, tuple(arguments), self._builder.span, caller))
        answer = self._emitter.local(LONG)
        self._builder.emit(AskRuntime(answer, len(self.calls) - 1, tuple(sent)))
        if name in _NEVER_RETURNING:
            self._builder.emit(ir.Exit())
        if isinstance(result, Pointer):
            return self.memory.as_pointer(CScalar(answer))
        if not isinstance(result, Number):
            return NOTHING
        return values.convert(CScalar(ir.Bitcast(answer, type=ir.FLOAT64) if result.kind == "f" else answer), result)


def _word(number: CScalar) -> int | float | str:
    """A number as `Argument.words` has it."""
    if number.literal is not None:
        return number.literal
    if number.type.kind == "f":
        return "d"
    return "Q" if number.type == ULONG else "q"
