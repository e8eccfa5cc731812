"""Lowers `main`, with all that it calls."""

import re
from collections.abc import Sequence

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import INT, LONG, ULONG, CType, Number, Pointer
from threadviz.frontends.cuda_c.host.code import Argument, HostCode, RuntimeCall
from threadviz.frontends.cuda_c.host.memory import HostMemory
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.mathematics import mathematics
from threadviz.frontends.cuda_c.lowering.storage import Facts, packed
from threadviz.frontends.cuda_c.lowering.values import NOTHING, CScalar, Value
from threadviz.frontends.cuda_c.refusal import error_at
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import ParsedProgram
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Site
from threadviz.model.source import Span

_DEEPEST = 90  # levels of indentation: CPython reads 100
_ENDING = ("exit", "abort", "__threadviz_fail")
MOST_WORDS = 512  # in one call of the runtime


class _Host(HostMemory):
    def __init__(self, builder: Builder, known: Facts, program: ParsedProgram) -> None:
        super().__init__(builder, known, program)
        self.calls: list[RuntimeCall] = []

    def run(self) -> None:
        main = self.program.main
        for variable in self.program.variables:
            self.visit(variable.at)
            self.initialize(variable)
        self.visit(main.at)
        if len(main.parameters) > len(("argc", "argv")):
            self.refuse("the environment, as a third parameter of `main`")
        for parameter, name in zip(main.parameters, ("__tv_argc", "__tv_argv"), strict=False):
            value = self._ask(name, parameter.type, (), None)
            self.frame.variables[parameter] = self.new_object(parameter, parameter.name, parameter.type, value, None)
        assert main.body is not None
        self.statement(main.body)

    def statement(self, node: tree.Statement) -> None:
        if isinstance(node, tree.Declare) and node.variable.storage != "automatic":
            self.visit(node.at)
            self.initialize(node.variable)
        else:
            super().statement(node)

    def leave(self, node: tree.Return) -> None:
        if self._active or node.value is None:
            super().leave(node)
        else:
            self._ask("exit", INT, [(INT, "", self.value(node.value))], node.at)

    def built_in(self, node: tree.Call) -> Value:
        name, parameters = node.function.name, node.function.parameters
        nodes = list(node.arguments)
        for position, parameter in enumerate(parameters):
            if parameter.reference:
                nodes[position] = tree.AddressOf(Pointer(parameter.type), nodes[position].at, nodes[position])
        arguments = self.values_of(tuple(nodes))
        self.visit(node.at)
        numbers = [each for each in arguments if isinstance(each, CScalar)]
        if name == "__builtin_expect":
            return arguments[0]
        if name == "rand":
            return CScalar(INT, self.builder.assign("rand(m)"), loose=True)
        if isinstance(node.type, Number) and (result := mathematics(name, node.type, numbers)):
            return result
        if name.startswith("__builtin"):
            self.refuse(f"`{name}`")
        given = [(each.type, self.text(each.at), value) for each, value in zip(nodes, arguments, strict=True)]
        return self._ask(name, node.type, given, node.at)

    def _ask(
        self, name: str, result: CType, given: Sequence[tuple[CType, str, Value]], at: tree.Extent | None
    ) -> Value:
        arguments, codes = [], []
        for ctype, text, value in given:
            words: list[int | float | str] = []
            for part in values.parts_of(value).values():
                number = part if isinstance(part, CScalar) else packed(part)
                if number.literal is None:
                    words.append("d" if number.type.kind == "f" else "Q" if number.type == ULONG else "q")
                    codes.append(f"{number.exact}, ")
                else:
                    words.append(number.literal)
            arguments.append(Argument(ctype, text, tuple(words)))
        if len(codes) > MOST_WORDS:
            self.refuse(f"a call that passes over {MOST_WORDS} numbers")
        self.visit(at)
        self.calls.append(RuntimeCall(name, tuple(arguments), self.builder.span))
        word = CScalar(LONG, self.builder.assign(f"ask(m, {len(self.calls) - 1}, ({''.join(codes)}))"))
        if name in _ENDING:
            self.builder.emit("return")
        if isinstance(result, Pointer):
            return self.as_pointer(word)
        if not isinstance(result, Number):
            return NOTHING
        return CScalar(result, f"bitcast({word.code}, float64)") if result.kind == "f" else values.convert(word, result)


def lower_main(program: ParsedProgram, source: Source) -> HostCode:
    known = Facts()
    while True:
        host = _Host(Builder(source.span(1), source.span), known, program)
        try:
            host.run()
        except RecursionError:
            raise _too_deep(host.builder.span) from None
        if host.learnt == known:
            break
        known = host.learnt
    body = host.builder.finish("main", "c", source.files)
    lines, sites = ["def main(m):"], list(body.sites)
    for line, origin in zip(body.body.split("\n"), body.origins, strict=True):
        if line.startswith("    " * _DEEPEST):
            raise _too_deep(origin)
        lines.append("    " + line.replace("while once:", "while True:").replace("divisor(", "divisor(m, "))
        if loop := re.fullmatch(r"( *)while True:", line):
            lines.append(f"{loop[1]}        if stopped(m, {len(sites)}): return")
            sites.append(Site("loop", origin, ""))
    return HostCode("\n".join(lines), tuple(sites), tuple(host.calls), tuple(host.objects))


def _too_deep(span: Span) -> LimitError:
    return error_at(LimitError, span, "is nested too deeply to run, once its functions are inlined.")
