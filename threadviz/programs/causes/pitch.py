"""Kernels that step through pitched memory by something else than its pitch."""

from collections.abc import Iterator
from typing import NamedTuple

from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.evaluation import scalar_atom
from threadviz.analysis.wording.words import joined
from threadviz.model.cause import Cause, Remedy
from threadviz.model.halves import dtype_name
from threadviz.model.remedies.host_calls import PassArguments
from threadviz.model.remedies.substitution import Substitute
from threadviz.patching.host_code.calls import code_of
from threadviz.patching.host_code.pointers import c_type, variable_in
from threadviz.patching.host_code.sizes import element_of
from threadviz.programs.buffers.device_buffers import DeviceBuffer
from threadviz.programs.causes.scene import Scene, capital, position_of, rule

_DEVICE_PITCH = 1  # its position among the arguments of `cudaMallocPitch`, and of a `cudaMemcpy2D` to the device


class _Step(NamedTuple):
    """An access that goes from row to row by the wrong number of bytes."""

    array: str
    buffer: DeviceBuffer
    access: SymbolicAccess
    nbytes: int


def wrong_row_step(scene: Scene) -> dict[str, Cause]:
    """One cause, by the name of each pitched array that it spoils."""
    faulty = {finding.array for finding in scene.result.findings if finding.severity != "note"}
    pitched = {name: buffer for name, buffer in scene.buffers.items() if buffer.row_bytes}
    if faulty.isdisjoint(pitched):
        return {}
    steps = [step for name, buffer in pitched.items() for step in _wrong_steps(scene, name, buffer)]
    causes = {name: _copied_by_width(buffer) for name, buffer in pitched.items()}
    causes |= dict.fromkeys((step.array for step in steps), _stepped_wrongly(scene, steps) if steps else None)
    return {name: cause for name, cause in causes.items() if cause}


def _wrong_steps(scene: Scene, name: str, buffer: DeviceBuffer) -> Iterator[_Step]:
    assert buffer.row_bytes is not None
    (width, pitch), view = buffer.row_bytes, scene.result.arrays[name].view
    for access in scene.context.used(view):
        strides = {int(factor) for factor in access.offset.terms.values()}
        wrong = strides & {width, pitch * view.itemsize}
        if wrong and pitch not in strides:
            yield _Step(name, buffer, access, min(wrong))


def _pitch_name(buffer: DeviceBuffer) -> str | None:
    code = code_of(buffer.origin)
    pitch = code.argument(_DEVICE_PITCH) if code else None
    return variable_in(pitch.node).text if pitch else None


@rule
def _copied_by_width(buffer: DeviceBuffer) -> Cause | None:
    fill, name = buffer.last_fill, _pitch_name(buffer)
    if not (fill and buffer.row_bytes and name) or fill.row_step in (None, buffer.row_bytes[1]):
        return None
    statement = (
        f"{capital(fill.call)} puts rows {fill.row_step:,} bytes apart on the device, "
        f"and the pitch from {buffer.origin} is {buffer.row_bytes[1]:,}."
    )
    remedy = PassArguments(fill.call, ((_DEVICE_PITCH, name),))
    return Cause(
        "width-for-pitch", fill.call.places, statement, f"Give it `{name}` as the destination's pitch.", (remedy,)
    )


@rule
def _stepped_wrongly(scene: Scene, steps: list[_Step]) -> Cause | None:
    first = steps[0]
    assert first.buffer.row_bytes is not None
    (width, pitch), names = first.buffer.row_bytes, joined(list(dict.fromkeys(f"`{step.array}`" for step in steps)))
    passed = _passed_steps(scene, steps)
    remedies = (passed,) if passed else tuple(_in_kernel(scene, first))
    places = (
        (*scene.launch.places, first.access.site.span) if passed else (first.access.site.span, *scene.launch.places)
    )
    if first.nbytes != width:
        statement = (
            f"The pitch of {names} counts bytes, and line {first.access.site.span.place} uses it to count elements."
        )
        return Cause("pitch-in-elements", places, statement, "Divide it by `sizeof` one element.", remedies)
    subject = f"{capital(scene.launch)} passes" if passed else f"Line {first.access.site.span.place} uses"
    statement = (
        f"{subject} the width in place of the pitch of {names}. {first.buffer.origin} gives rows of {width:,} bytes "
        f"that start {pitch:,} bytes apart."
    )
    return Cause("width-for-pitch", places, statement, "Step from row to row by the pitch, not by the width.", remedies)


def _parameters_in(scene: Scene, step: _Step) -> dict[str, int]:
    """The integer parameters that give a step, each with the bytes that one of its units comes to."""
    itemsize = scene.result.arrays[step.array].view.itemsize
    used = [each.name for at, each in enumerate(scene.result.request.scalars) if scalar_atom(at) in step.access.uses]
    values = {name: scene.integers[name] for name in used if name in scene.integers}
    return {name: unit for name, value in values.items() for unit in (itemsize, 1) if value * unit == step.nbytes}


def _in_units(scene: Scene, step: _Step, pitch: str, unit: int) -> str:
    code = code_of(step.buffer.origin)
    element = (element_of(code) if code else "") or c_type(dtype_name(scene.result.arrays[step.array].dtype))
    return pitch if unit == 1 else f"{pitch} / sizeof({element})"


def _passed_steps(scene: Scene, steps: list[_Step]) -> Remedy | None:
    """The arguments to pass, where the kernel has a parameter for each step, and uses it for nothing else."""
    names, accesses = [each.name for each in scene.result.request.scalars], scene.context.kernel_accesses.accesses
    tested = {atom for access in accesses for guard in access.guards for atom in guard.excess.uses}
    arguments: dict[int, str] = {}
    for step in steps:
        parameters, pitch = _parameters_in(scene, step), _pitch_name(step.buffer)
        if len(parameters) != 1 or pitch is None:
            return None
        ((name, unit),) = parameters.items()
        position = position_of(scene.result, name)
        if position is None or scalar_atom(names.index(name)) in tested:
            return None
        arguments[position] = _in_units(scene, step, pitch, unit)
    return PassArguments(scene.launch, tuple(arguments.items()))


def _in_kernel(scene: Scene, step: _Step) -> Iterator[Remedy]:
    """The code to write in a kernel that is given the pitch, in bytes or in elements."""
    assert step.buffer.row_bytes is not None
    pitch = step.buffer.row_bytes[1]
    for name, unit in _parameters_in(scene, step).items():
        for given, value in scene.integers.items():
            if value * unit == pitch:
                yield Substitute(step.access.site.span, name, given)
            elif value == pitch:
                yield Substitute(step.access.site.span, name, f"({_in_units(scene, step, given, unit)})")
