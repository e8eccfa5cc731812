"""Lowers a `__global__` function for the arguments of a launch."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.device.memory import DeviceMemory
from threadviz.frontends.cuda_c.device.parameters import parameter_value
from threadviz.frontends.cuda_c.device.target import DeviceTarget
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.passes import LoweringPass, until_settled
from threadviz.frontends.cuda_c.lowering.source_map import SourceMap
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.syntax import HANDLERS
from threadviz.frontends.cuda_c.objections import as_finding
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import ParsedKernel
from threadviz.model.finding import Example, Finding
from threadviz.model.kernel import ArgumentType, Kernel
from threadviz.model.source import Span


def lower_kernel(
    name: str,
    source: Source,
    text: bytes,
    parsed: ParsedKernel,
    arguments: tuple[ArgumentType, ...],
    variables: Mapping[str, Any],
) -> Kernel:
    """The `Kernel` for a parsed function.

    `text` is what clang read, and `variables` holds values for `__constant__` and `__device__` variables.
    """
    function = parsed.function
    assert function is not None
    source_map = SourceMap(source, text)
    start = source_map.span(function.at) if function.at else source.span(1)

    def run(this_pass: LoweringPass) -> tuple[Builder, DeviceTarget]:
        emitter = Emitter(source_map, start)
        target = DeviceTarget(emitter, this_pass, variables)
        with emitter.bounded_recursion("trace"):
            _lower_function(CLowering(emitter, target, this_pass, HANDLERS), target.memory, function, arguments)
        if any(map(emitter.builder.is_dynamic_shared, this_pass.known.roaming)):
            emitter.builder.shared_pointers.clear()  # a pointer that is not followed may have a part of its own
        return emitter.builder, target

    builder, target = until_settled(run)
    warnings = [_compiler_warning(source.span(each.line), each.message) for each in parsed.warnings]
    warnings += [as_finding(each, source.span(each.line)) for each in parsed.objections]
    kernel = builder.finish(name, "c", (start.listing,), (*warnings, *target.findings))
    return replace(kernel, arrays=tuple(map(target.memory.narrowed, kernel.arrays)), launch_bound=parsed.launch_bound)


def _lower_function(
    lowering: CLowering, memory: DeviceMemory, function: tree.Function, arguments: tuple[ArgumentType, ...]
) -> None:
    given = []
    for number, (parameter, argument) in enumerate(zip(function.parameters, arguments, strict=True)):
        lowering.emitter.move_to(parameter.at)
        if parameter.reference:
            lowering.refuse(f"a reference as a kernel's parameter (`{parameter.name}`)")
        given.append(parameter_value(lowering, memory, parameter.name or f"arg{number}", parameter.type, argument))
    # A parameter may need an array of its own, and those of all the arguments must come before that.
    for parameter, value in zip(function.parameters, given, strict=True):
        lowering.frame.variables[parameter] = lowering.storage.new_variable(parameter, parameter, value)
    assert function.body is not None
    lowering.statement(function.body)


def _compiler_warning(span: Span, text: str) -> Finding:
    message = f"The compiler warns of line {span.place}: {text}."
    return Finding("compiler-warning", "warning", None, 1, span.line, message, "", Example(span))
