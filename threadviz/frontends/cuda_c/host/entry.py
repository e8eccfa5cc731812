"""Lowers `main`, with all that it calls."""

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c.host.code import HostCode
from threadviz.frontends.cuda_c.host.target import HostTarget
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.passes import LoweringPass, until_settled
from threadviz.frontends.cuda_c.lowering.source_map import SourceMap
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.syntax import HANDLERS
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import ParsedProgram

_PARAMETER_SERVICES = ("__tv_argc", "__tv_argv")  # what Python is asked for each parameter of `main`


def lower_main(program: ParsedProgram, source: Source) -> HostCode:
    source_map = SourceMap(source, program.text)

    def run(this_pass: LoweringPass) -> tuple[Builder, HostTarget]:
        emitter = Emitter(source_map, source.span(1))
        target = HostTarget(emitter, program.variables)
        with emitter.bounded_recursion("run"):
            _lower_program(CLowering(emitter, target, this_pass, HANDLERS), target, program)
        return emitter.builder, target

    builder, target = until_settled(run)
    main = builder.finish("main", "c", source.files)
    return HostCode(main.body, main.sites, tuple(target.calls), tuple(target.memory.objects))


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
