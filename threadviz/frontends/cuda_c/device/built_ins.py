"""The functions that device.h declares: barriers, atomics, warp operations, `memcpy`, `printf` and `assert`."""

import re
from collections.abc import Callable

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, INT, UINT, Number
from threadviz.frontends.cuda_c.device.memory import DeviceMemory
from threadviz.frontends.cuda_c.device.raw_bytes import lower_memcpy, lower_memset
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.mathematics import pure_call
from threadviz.frontends.cuda_c.lowering.places import InMemory
from threadviz.frontends.cuda_c.lowering.pointers import as_number
from threadviz.frontends.cuda_c.lowering.printing import PrintfFormat, conversions
from threadviz.frontends.cuda_c.lowering.state import CLowering, Need
from threadviz.frontends.cuda_c.lowering.values import NOTHING, Address, Composite, CScalar, Value
from threadviz.model import ir

_ATOMIC = re.compile(r"atomic(Add|Sub|And|Or|Xor|Inc|Dec|Exch|Min|Max|CAS)(?:_block|_system)?")
_VOTING_BARRIERS = {"__syncthreads_count": "count", "__syncthreads_and": "and", "__syncthreads_or": "or"}
_SHUFFLES = {"__shfl_sync": "idx", "__shfl_up_sync": "up", "__shfl_down_sync": "down", "__shfl_xor_sync": "xor"}
_SHUFFLES |= {f"__tv{name[1:]}": op for name, op in _SHUFFLES.items()}  # those that take a struct too
_VOTES = {"__all_sync": "all", "__any_sync": "any", "__uni_sync": "eq", "__ballot_sync": "ballot"}
_VOTES["__match_any_sync"] = "match"
_ON_BYTES = {"memcpy": lower_memcpy, "memset": lower_memset}
_REFUSED = {"__threadviz_grid_sync": "a barrier across the whole grid (grid sync)"}


def call(lowering: CLowering, memory: DeviceMemory, node: tree.Call, need: Need) -> Value:
    """Lower a call of a function that has no body."""
    name = node.function.name
    if name in _REFUSED:
        lowering.refuse(_REFUSED[name])
    if name == "printf":
        return _printf(lowering, memory, node)
    if name in _ON_BYTES:
        return _ON_BYTES[name](lowering, memory, node, gives_pointer=need is not Need.EFFECTS)
    if name == "__threadviz_fail":
        message = (_literal_text(node.arguments[0]) or b"").decode(errors="replace")
        lowering.builder.emit(ir.Fail(lowering.emitter.site("assert", node.at, detail=message)))
        return NOTHING
    arguments = lowering.values_of(node.arguments)
    lowering.emitter.move_to(node.at)
    numbers = [each for each in arguments if isinstance(each, CScalar)]
    if (atomic := _ATOMIC.fullmatch(name)) and isinstance(arguments[0], Address):
        pointer = node.arguments[0]
        named = pointer.operand if isinstance(pointer, tree.AddressOf) else pointer
        return _atomic(lowering, memory, atomic[1].lower(), InMemory(node.type, arguments[0], named.at), arguments[1:])
    if name in _SHUFFLES:
        return _shuffle(lowering, node, arguments)
    if name in _COOPERATIVE:
        return _COOPERATIVE[name](lowering, node, numbers)
    return pure_call(name, node.type, arguments) or lowering.refuse(f"`{name}`")


def _literal_text(node: tree.Expression) -> bytes | None:
    """The string literal that an expression comes down to, if it does."""
    while isinstance(node, tree.AddressOf | tree.Convert):
        node = node.operand
    if isinstance(node, tree.Name) and node.variable.storage == "constant" and node.variable.initial:
        return _literal_text(node.variable.initial)
    return node.value if isinstance(node, tree.StringLiteral) else None


def _printf(lowering: CLowering, memory: DeviceMemory, node: tree.Call) -> CScalar:
    text, given = _literal_text(node.arguments[0]), node.arguments[1:]
    if text is None:
        lowering.refuse("a `printf` whose format is not a string literal")
    template, printed = text.partition(b"\0")[0].decode(errors="replace"), []
    for value, letter in zip(lowering.values_of(given), conversions(template), strict=False):
        if isinstance(value, Composite):
            lowering.refuse("a struct as an argument of `printf`")
        if letter == "s" and isinstance(value, Address) and value.handle.literal not in (None, 0, *memory.strings):
            lowering.refuse("`%s` with anything but a string literal")
        printed.append(as_number(value).node)
    site = lowering.emitter.site("print", node.at, format=PrintfFormat(template, memory.strings))
    lowering.builder.emit(ir.Print(site, tuple(printed)))
    return values.literal(len(given), INT)  # what CUDA's `printf` returns


def _atomic(lowering: CLowering, memory: DeviceMemory, op: str, place: InMemory, operands: list[Value]) -> Value:
    """One on a pair or a vector is atomic for each number by itself, as on a GPU."""
    *compared, given = map(lowering.storage.as_numbers, operands)
    expected = compared[0][0].node if compared else None
    olds: dict[int, CScalar | Address] = {}
    for at, value in given.items():
        ref, old = memory.reference("atomic", place, at, value.type), lowering.emitter.local(value.type)
        lowering.builder.emit(ir.Atomic(old, ref, op, value.node, expected))
        olds[at] = CScalar(old)
    return values.from_leaves(olds, place.type)


def _barrier(lowering: CLowering, node: tree.Call, _numbers: list[CScalar]) -> Value:
    lowering.builder.emit(ir.Barrier(lowering.emitter.site("barrier", node.at)))
    return NOTHING


def _voting_barrier(lowering: CLowering, node: tree.Call, numbers: list[CScalar]) -> Value:
    site, result = lowering.emitter.site("barrier", node.at), lowering.emitter.local(INT)
    predicate = values.convert(numbers[0], BOOL)
    lowering.builder.emit(ir.VotingBarrier(result, site, _VOTING_BARRIERS[node.function.name], predicate.node))
    return CScalar(result)


def _sync_warp(lowering: CLowering, node: tree.Call, numbers: list[CScalar]) -> Value:
    lowering.builder.emit(ir.SyncWarp(lowering.emitter.site("warp", node.at), numbers[0].node))
    return NOTHING


def _fence(lowering: CLowering, _node: tree.Call, _numbers: list[CScalar]) -> Value:
    lowering.builder.emit(ir.Fence())
    return NOTHING


def _active_mask(lowering: CLowering, node: tree.Call, _numbers: list[CScalar]) -> Value:
    result = lowering.emitter.local(UINT)
    lowering.builder.emit(ir.ActiveMask(result, lowering.emitter.site("warp", node.at)))
    return CScalar(result)


def _shuffle(lowering: CLowering, node: tree.Call, arguments: list[Value]) -> Value:
    """A struct or a pair is shuffled number by number."""
    sent = arguments.pop(1)
    mask, argument, width = map(_number, arguments)
    site, op = lowering.emitter.site("warp", node.at), _SHUFFLES[node.function.name]
    received: dict[int, CScalar | Address] = {}
    for at, value in lowering.storage.as_numbers(sent).items():
        result, lane = lowering.emitter.local(value.type), values.convert(argument, INT)
        lowering.builder.emit(ir.Shuffle(result, site, op, mask.node, value.node, lane.node, width.node))
        is_pointer = isinstance(values.leaves_of(sent)[at], Address)
        received[at] = lowering.target.memory.as_pointer(CScalar(result)) if is_pointer else CScalar(result)
    return values.from_leaves(received, node.type)


def _number(value: Value) -> CScalar:
    assert isinstance(value, CScalar)
    return value


def _vote(lowering: CLowering, node: tree.Call, numbers: list[CScalar]) -> Value:
    assert isinstance(node.type, Number)
    mask, predicate = numbers
    site, op = lowering.emitter.site("warp", node.at), _VOTES[node.function.name]
    result = lowering.emitter.local(UINT if op in ("ballot", "match") else BOOL)
    predicate = predicate if op == "match" else values.convert(predicate, BOOL)
    lowering.builder.emit(ir.Vote(result, site, op, mask.node, predicate.node))
    return values.convert(CScalar(result), node.type)


# The functions by which threads wait for each other, or hear of each other.
_COOPERATIVE: dict[str, Callable[[CLowering, tree.Call, list[CScalar]], Value]] = {
    "__syncthreads": _barrier,
    "__syncwarp": _sync_warp,
    "__activemask": _active_mask,
    **dict.fromkeys(("__threadfence", "__threadfence_block", "__threadfence_system"), _fence),
    **dict.fromkeys(_VOTING_BARRIERS, _voting_barrier),
    **dict.fromkeys(_VOTES, _vote),
}
