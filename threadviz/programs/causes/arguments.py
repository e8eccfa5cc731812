"""Launches that are given the wrong things: arguments in another order, or the host's pointer for the device's."""

from collections.abc import Sequence
from itertools import combinations

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import joined
from threadviz.model.cause import Cause
from threadviz.model.errors import ThreadvizError
from threadviz.model.host_call import HostCall
from threadviz.model.marks import Mark
from threadviz.model.remedies.host_calls import PassArguments, SwapArguments
from threadviz.patching.host_code.calls import code_of
from threadviz.patching.host_code.pointers import variable_in
from threadviz.patching.host_code.twins import are_namesakes, copies_in, device_twin, takes_turns
from threadviz.programs.causes.scene import Scene, capital, position_of, rule


@rule
def host_pointers(launch: HostCall, result: Result, arrays: Sequence[str]) -> Cause | None:
    """The cause for a launch that gives some of its `arrays` ordinary host memory."""
    code, twins = code_of(launch), {}
    for position in (position_of(result, name) for name in arrays):
        argument = code.argument(position) if code and position is not None else None
        if argument is None or position is None:
            return None
        twins[position] = argument.text, device_twin(variable_in(argument.node).code, argument)
    given = joined([f"`{text}`" for text, _ in twins.values()])
    statement = f"{capital(launch)} passes {given}, in the host's memory, which a kernel cannot reach."
    known = tuple((position, twin) for position, (_, twin) in twins.items() if twin)
    if len(known) < len(twins):
        return Cause(
            "host-pointer", launch.places, statement, "Pass a pointer from `cudaMalloc`, and copy the data there first."
        )
    advice = f"Pass the device's {joined([f'`{twin}`' for _, twin in known])} instead."
    return Cause("host-pointer", launch.places, statement, advice, (PassArguments(launch, known),))


def _swapped(scene: Scene, one: str, other: str, evidence: str = "") -> Cause | None:
    first, second = sorted((one, other), key=lambda name: position_of(scene.result, name) or 0)
    arguments = scene.argument(first), scene.argument(second)
    positions = position_of(scene.result, first), position_of(scene.result, second)
    if not (arguments[0] and arguments[1]) or positions[0] is None or positions[1] is None:
        return None
    statement = (
        f"{capital(scene.launch)} has two arguments in the wrong order: it passes `{arguments[0].text}` as `{first}`, "
        f"and `{arguments[1].text}` as `{second}`.{evidence}"
    )
    remedy = SwapArguments(scene.launch, (positions[0], positions[1]))
    return Cause("swapped-arguments", scene.launch.places, statement, "Swap them.", (remedy,))


@rule
def swapped_buffers(scene: Scene) -> Cause | None:
    """The kernel reads the empty buffer that the host will copy back, and overwrites the one that holds the data."""
    arrays = scene.result.arrays
    empty = [name for name, each in scene.buffers.items() if not each.set_bytes and not arrays[name].stored]
    empty = [name for name in empty if arrays[name].count(Mark.READ)]
    filled = [name for name, each in scene.buffers.items() if each.last_fill and each.last_fill.source_bytes]
    filled = [name for name in filled if arrays[name].stored and not arrays[name].count(Mark.READ)]
    if len(empty) != 1 or len(filled) != 1 or scene.code is None:
        return None
    later = {copy.source for copy in copies_in(scene.code.function) if copy.call.start > scene.code.node.start}
    read, stored = scene.argument(empty[0]), scene.argument(filled[0])
    if not (read and stored) or read.node.code not in later or stored.node.code in later or takes_turns(read):
        return None
    cause = _swapped(scene, empty[0], filled[0], " So the kernel reads the empty buffer, and overwrites the data.")
    scene.buffers[empty[0]].slips |= {"uninitialized-read": cause} if cause else {}
    return cause


@rule
def crossed_arguments(scene: Scene) -> Cause | None:
    """Two arguments are each called as the other's parameter is, and the launch has no fault with them swapped."""
    parameters = list(scene.result.request.source.parameters)
    given = {name: argument.node.code for name in parameters if (argument := scene.argument(name))}
    if any(
        finding.kind == "uninitialized-read" and finding.array in scene.buffers for finding in scene.result.findings
    ):
        return None  # a second run takes all memory for set
    for one, other in combinations(given, 2):
        if _is_called(given[one], other) and _is_called(given[other], one) and not _is_called(given[one], one):
            args, (first, second) = list(scene.args), map(parameters.index, (one, other))
            args[first], args[second] = args[second], args[first]
            if _mends(scene, args):
                return _swapped(scene, one, other)
    return None


def _is_called(argument: str, parameter: str) -> bool:
    return are_namesakes(argument.lower(), parameter.lower())


def _mends(scene: Scene, args: Sequence[object]) -> bool:
    """Whether other arguments give a clean run, where a run that is just as brief finds fault with the real ones."""
    try:
        return scene.run_again(tuple(args)).ok and not scene.run_again(scene.args).ok
    except ThreadvizError:
        return False
