"""The functions that device.h declares: barriers, atomics, warp operations, `printf` and `assert`."""

import re

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, INT, Number
from threadviz.frontends.cuda_c.device.memory import DeviceMemory
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.mathematics import mathematics
from threadviz.frontends.cuda_c.lowering.printing import PrintfFormat, conversions
from threadviz.frontends.cuda_c.lowering.storage import InMemory, packed
from threadviz.frontends.cuda_c.lowering.values import NOTHING, Address, Composite, CScalar, Value
from threadviz.model.kernel import Operation

_ATOMIC = re.compile(r"atomic(Add|Sub|And|Or|Xor|Inc|Dec|Exch|Min|Max|CAS)(?:_block|_system)?")
_SHUFFLES = {"__shfl_sync": "idx", "__shfl_up_sync": "up", "__shfl_down_sync": "down", "__shfl_xor_sync": "xor"}
_VOTES = {"__all_sync": "all", "__any_sync": "any", "__uni_sync": "eq", "__ballot_sync": "ballot"}
_REFUSED = {"__threadviz_grid_sync": "a barrier across the whole grid (grid sync)"}


def _literal_text(node: tree.Expression) -> bytes | None:
    while isinstance(node, tree.AddressOf | tree.Convert):
        node = node.operand
    if isinstance(node, tree.Name) and node.variable.storage == "constant" and node.variable.initial:
        return _literal_text(node.variable.initial)
    return node.value if isinstance(node, tree.StringLiteral) else None


class DeviceLowering(DeviceMemory):
    def built_in(self, node: tree.Call) -> Value:
        name = node.function.name
        if name in _REFUSED:
            self.refuse(_REFUSED[name])
        if name == "printf":
            return self._printf(node)
        if name == "__threadviz_fail":
            message = (_literal_text(node.arguments[0]) or b"").decode(errors="replace")
            self.builder.emit(f"fail({self.builder.site('assert', self.text(node.at), detail=message)})")
            return NOTHING
        arguments = self.values_of(node.arguments)
        self.visit(node.at)
        numbers = [each for each in arguments if isinstance(each, CScalar)]
        if (atomic := _ATOMIC.fullmatch(name)) and isinstance(arguments[0], Address):
            return self._atomic(node, atomic[1].lower(), arguments[0], numbers)
        if name == "__builtin_expect":
            return arguments[0]
        if isinstance(node.type, Number) and (result := mathematics(name, node.type, numbers)):
            return result
        return self._cooperate(node, name, numbers)

    def _atomic(self, node: tree.Call, op: str, address: Address, operands: list[CScalar]) -> CScalar:
        number = operands[0].type
        target = node.arguments[0].operand if isinstance(node.arguments[0], tree.AddressOf) else node.arguments[0]
        access = self.access("atomic", InMemory(number, address, target.at), 0, number)
        given = ", ".join(each.exact for each in reversed(operands))  # `atomicCAS` has the expected value first
        return CScalar(number, self.builder.assign(f'atomic({access}, "{op}", {given})'))

    def _cooperate(self, node: tree.Call, name: str, numbers: list[CScalar]) -> Value:
        def call(function: str, op: Operation, *arguments: str) -> str:
            return f"{function}({', '.join([str(self.builder.site(op, self.text(node.at))), *arguments])})"

        codes = [each.exact for each in numbers]
        if name == "__syncthreads":
            self.builder.emit(call("barrier", "barrier"))
        elif name == "__syncwarp":
            self.builder.emit(call("syncwarp", "warp", *codes))
        elif name.startswith("__threadfence"):
            self.builder.emit("fence()")
        elif not isinstance(node.type, Number):
            self.refuse(f"`{name}`")
        elif name.startswith("__syncthreads_"):
            op, predicate = name.removeprefix("__syncthreads_"), values.convert(numbers[0], BOOL).code
            return CScalar(INT, self.builder.assign(call("barrier", "barrier", f'"{op}"', predicate)))
        elif name == "__activemask":
            return CScalar(node.type, self.builder.assign(call("activemask", "warp")), loose=True)
        elif name in _SHUFFLES:
            mask, value, *rest = numbers
            given = (mask.exact, value.exact, *(values.convert(each, INT).exact for each in rest))
            return CScalar(node.type, self.builder.assign(call("shuffle", "warp", f'"{_SHUFFLES[name]}"', *given)))
        elif name in _VOTES:
            vote = call("vote", "warp", f'"{_VOTES[name]}"', codes[0], values.convert(numbers[1], BOOL).code)
            return values.convert(
                CScalar(BOOL if node.type == INT else node.type, self.builder.assign(vote)), node.type
            )
        else:
            self.refuse(f"`{name}`")
        return NOTHING

    def _printf(self, node: tree.Call) -> CScalar:
        text, given = _literal_text(node.arguments[0]), node.arguments[1:]
        if text is None:
            self.refuse("a `printf` whose format is not a string literal")
        template, codes = text.partition(b"\0")[0].decode(errors="replace"), []
        for value, letter in zip(self.values_of(given), conversions(template), strict=False):
            if isinstance(value, Composite):
                self.refuse("a struct as an argument of `printf`")
            if letter == "s" and isinstance(value, Address) and value.handle.literal not in (None, 0, *self.strings):
                self.refuse("`%s` with anything but a string literal")
            codes.append((packed(value) if isinstance(value, Address) else value).exact)
        self.visit(node.at)
        site = self.builder.site("print", self.text(node.at), format=PrintfFormat(template, self.strings))
        self.builder.emit(f"output({', '.join([str(site), *codes])})")
        return values.literal(len(given), INT)  # what CUDA's `printf` returns
