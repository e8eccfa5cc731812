"""Lowers `main`, with all that it calls."""

import re

from threadviz.frontends.cuda_c.host.code import HostCode
from threadviz.frontends.cuda_c.host.target import HostTarget
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.passes import Pass, until_settled
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.syntax import HANDLERS
from threadviz.frontends.cuda_c.refusal import error_at
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import ParsedProgram
from threadviz.frontends.text_builder import Builder
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Site
from threadviz.model.source import Span

_DEEPEST = 90  # levels of indentation: CPython reads 100
_PARAMETER_SERVICES = ("__tv_argc", "__tv_argv")  # what Python is asked for each parameter of `main`


def lower_main(program: ParsedProgram, source: Source) -> HostCode:
    def run(this_pass: Pass) -> tuple[Builder, HostTarget]:
        emitter = Emitter(source, program.text, 1)
        target = HostTarget(emitter, program.variables)
        try:
            _lower_program(CLowering(emitter, target, this_pass, HANDLERS), target, program)
        except RecursionError:
            raise _too_deep(emitter.builder.span) from None
        return emitter.builder, target

    builder, target = until_settled(run)
    body = builder.finish("main", "c", source.files, parse=False)
    lines, sites = ["def main(m):"], list(body.sites)
    for line, origin in zip(builder.text.split("\n"), builder.origins, strict=True):
        if line.startswith("    " * _DEEPEST):
            raise _too_deep(origin)
        lines.append("    " + line.replace("while once:", "while True:").replace("divisor(", "divisor(m, "))
        if loop := re.fullmatch(r"( *)while True:", line):
            lines.append(f"{loop[1]}        if stopped(m, {len(sites)}): return")
            sites.append(Site("loop", origin, ""))
    return HostCode("\n".join(lines), tuple(sites), tuple(target.calls), tuple(target.memory.objects))


def _lower_program(lowering: CLowering, target: HostTarget, program: ParsedProgram) -> None:
    main = program.main
    for variable in program.variables:
        lowering.emitter.move_to(variable.at)
        target.declare_static(lowering, variable)
    lowering.emitter.move_to(main.at)
    if len(main.parameters) > len(_PARAMETER_SERVICES):
        lowering.refuse("the environment, as a third parameter of `main`")
    for parameter, service in zip(main.parameters, _PARAMETER_SERVICES, strict=False):
        value = target.ask(service, parameter.type, (), None)
        place = lowering.storage.new_object(parameter, parameter.name, parameter.type, value, None)
        lowering.frame.variables[parameter] = place
    assert main.body is not None
    lowering.statement(main.body)


def _too_deep(span: Span) -> LimitError:
    return error_at(LimitError, span, "is nested too deeply to run, once its functions are inlined.")
