"""`memcpy` and `memset` in a kernel. Each side is accessed in its own type, and the bits are regrouped in between."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, CHAR, LONG, ArrayOf, Number, Pointer, Void
from threadviz.frontends.cuda_c.device.memory import DeviceMemory, element_of
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.places import InMemory, InRegisters, Place, member_of
from threadviz.frontends.cuda_c.lowering.pointers import advanced
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Value, literal
from threadviz.model import ir

_MOST_UNROLLED = 64  # bytes that are moved without a loop
_BYTE = Number("u", 1)

Numbers = dict[int, CScalar]
"""Numbers by their byte offsets."""


class _Side(NamedTuple):
    """What a pointer argument leads to: a row of objects of `place`'s type, of which that is the first."""

    place: Place

    def items(self, start: CScalar, nbytes: int) -> Iterator[tuple[int, Place]]:
        """The objects in `nbytes` bytes from `start`, each with its offset among those."""
        first = self.place
        if isinstance(first, InMemory):
            first = replace(first, address=advanced(first.address, start, 1))
        return ((at, member_of(first, at, first.type, None)) for at in range(0, nbytes, first.type.size))


def lower_memcpy(lowering: CLowering, memory: DeviceMemory, node: tree.Call, *, gives_pointer: bool) -> Value:
    size, step = _size(lowering, node.arguments[2])
    target, source = (_side(lowering, memory, each, size, step) for each in node.arguments[:2])
    lowering.emitter.move_to(node.at)
    with _pieces(lowering, size, math.lcm(target.place.type.size, source.place.type.size)) as (start, nbytes):
        numbers: Numbers = {}
        for offset, place in source.items(start, nbytes):
            loaded = lowering.storage.as_numbers(lowering.emitter.pinned(lowering.storage.load(place)))
            numbers |= {offset + at: number for at, number in loaded.items()}
        _store(lowering, target.items(start, nbytes), numbers)
    return lowering.storage.address(target.place) if gives_pointer else values.NOTHING


def lower_memset(lowering: CLowering, memory: DeviceMemory, node: tree.Call, *, gives_pointer: bool) -> Value:
    size, step = _size(lowering, node.arguments[2])
    target = _side(lowering, memory, node.arguments[0], size, step)
    byte = lowering.emitter.pinned(values.convert(lowering.scalar(node.arguments[1]), _BYTE))
    lowering.emitter.move_to(node.at)
    with _pieces(lowering, size, target.place.type.size) as (start, nbytes):
        _store(lowering, target.items(start, nbytes), dict.fromkeys(range(nbytes), byte))
    return lowering.storage.address(target.place) if gives_pointer else values.NOTHING


def _size(lowering: CLowering, node: tree.Expression) -> tuple[CScalar, int]:
    """The number of bytes, and a number that is known to divide it."""
    size = lowering.emitter.pinned(values.convert(lowering.scalar(node), LONG))
    return size, _known_factor(node) if size.literal is None else int(size.literal)


def _known_factor(node: tree.Expression) -> int:
    match node:
        case tree.Constant(value=int(value)):
            return value
        case tree.Convert(operand=tree.Expression(type=Number(kind="i" | "u")) as operand):
            return _known_factor(operand)
        case tree.Binary(op="*", left=left, right=right):
            return _known_factor(left) * _known_factor(right)
    return 1


def _side(lowering: CLowering, memory: DeviceMemory, pointer: tree.Expression, size: CScalar, step: int) -> _Side:
    """A variable that is copied whole needs no address, and so stays in registers."""
    while isinstance(pointer, tree.Convert) and isinstance(pointer.operand.type, Pointer):
        if not isinstance(pointer.type, Pointer) or not isinstance(pointer.type.to, Void):
            break
        pointer = pointer.operand
    at = pointer.at
    if isinstance(pointer, tree.AddressOf):
        place, at = lowering.storage.pinned(lowering.place(pointer.operand)), pointer.operand.at
        if isinstance(place, InRegisters) and place.type.size == size.literal:
            return _Side(place)
        address, item = lowering.storage.address(place), place.type
    else:
        assert isinstance(pointer.type, Pointer)
        address, item = lowering.emitter.pinned(lowering.pointer(pointer)), pointer.type.to
    if isinstance(item, Void):
        item = memory.element_at(address)
    while isinstance(item, ArrayOf):
        item = item.item
    fitting = next(each for each in (item, element_of(item), CHAR) if step % each.size == 0)
    return _Side(InMemory(fitting, address, at))


@contextmanager
def _pieces(lowering: CLowering, size: CScalar, unit: int) -> Iterator[tuple[CScalar, int]]:
    """Where the bytes to move start, and how many they are: all at once, or a `unit` on each trip of a loop."""
    if size.literal is not None and 0 <= size.literal <= max(unit, _MOST_UNROLLED):
        yield literal(0), int(size.literal)
        return
    start = lowering.emitter.local(LONG)
    with lowering.builder.for_range(start, ir.integer(0), size.node, ir.integer(unit)):
        yield CScalar(start), unit


def _store(lowering: CLowering, items: Iterator[tuple[int, Place]], numbers: Numbers) -> None:
    for offset, place in items:
        leaves: dict[int, CScalar | Address] = {}
        for at, leaf in lowering.storage.copied_leaves(place.type).items():
            number = _regrouped(numbers, offset + at, leaf if isinstance(leaf, Number) else LONG)
            leaves[at] = number if isinstance(leaf, Number) else lowering.target.memory.as_pointer(number)
        lowering.storage.store(place, values.from_leaves(leaves, place.type))


def _regrouped(numbers: Numbers, start: int, wanted: Number) -> CScalar:
    """The number that the bytes from `start` on make. Those of a struct's padding are 0."""
    if (same := numbers.get(start)) and same.type.size == wanted.size and BOOL not in (same.type, wanted):
        return values.reinterpreted(same, wanted)
    parts = {at - start: each for at, each in numbers.items() if start - each.type.size < at < start + wanted.size}
    word = Number("u", wanted.size)
    moved = [_moved(part, distance, word) for distance, part in parts.items()]
    if all(each.literal is not None for each in moved):
        bits = literal(sum(int(each.literal or 0) for each in moved), word)
    else:
        bits = reduce(lambda low, high: values.binary("|", low, high), moved)
    return values.convert(bits, BOOL) if wanted == BOOL else values.reinterpreted(bits, wanted)


def _moved(part: CScalar, distance: int, word: Number) -> CScalar:
    """The bits of a number, `distance` bytes further up in a `word`."""
    own = Number("u", part.type.size)
    bits = values.convert(part, own) if part.type == BOOL else values.reinterpreted(part, own)
    if bits.literal is not None:
        return literal(int(bits.literal) << 8 * max(distance, 0) >> 8 * max(-distance, 0), word)
    if distance < 0:
        return values.convert(values.binary(">>", bits, literal(-8 * distance)), word)
    bits = values.convert(bits, word)
    return values.binary("<<", bits, literal(8 * distance)) if distance else bits
