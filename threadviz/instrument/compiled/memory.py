"""The functions of `primitives/memory.py`, as LLVM, and a GPU's barrier.

Addresses are plain integers, so a kernel holds no Numba array and counts no references. On a GPU every address is in
global memory, and updates are atomic. On the CPU one thread runs at a time, and they are plain loads and stores.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from threadviz.instrument.compiled.intrinsics import I8, I16, I32, I64, instruction, on_gpu

# On a GPU this is global memory. A CPU treats it as space 0, but LLVM then allows addresses that count from null, which
# matters: it may make a pointer of any one term of an address's sum. In space 0, a term that inlining then shows to
# be 0 makes the access undefined, and it is dropped.
_SPACE = 1


def _pointer(builder: Any, address: Any, width: Any) -> Any:
    return builder.inttoptr(address, width.as_pointer(_SPACE))


def ptx(builder: Any, text: str, result: Any, constraints: str, *operands: Any) -> Any:
    """One line of PTX that the compiler may neither drop nor move memory operations across."""
    function = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.asm(function, text, f"{constraints},~{{memory}}".lstrip(","), operands, side_effect=True)


def _getter(width: Any) -> Callable[..., int]:
    return instruction(lambda builder, address: builder.load(_pointer(builder, address, width)))


def _setter(width: Any) -> Callable[..., int]:
    def emit(builder: Any, address: Any, value: Any) -> None:
        builder.store(builder.trunc(value, width), _pointer(builder, address, width))

    return instruction(emit)


get8, get32, get = _getter(I8), _getter(I32), _getter(I64)
set8, put = _setter(I8), _setter(I64)


@instruction
def fixed(builder: Any, address: Any) -> Any:
    value = builder.load(_pointer(builder, address, I64))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _fresh(builder: Any, address: Any, width: Any) -> Any:
    """Emit a load that sees what any other thread has stored, and widen it to a word."""
    if on_gpu(builder):  # a plain load may be served by a cache that other blocks do not update
        return ptx(builder, f"ld.volatile.global.u{width.width} $0, [$1];", I64, "=l,l", address)
    return builder.zext(builder.load(_pointer(builder, address, width), align=1), I64)


@instruction
def get_fresh(builder: Any, address: Any) -> Any:
    return _fresh(builder, address, I64)


@instruction
def get_signal(builder: Any, address: Any) -> Any:
    if on_gpu(builder):
        return _fresh(builder, address, I64)
    return builder.load_atomic(_pointer(builder, address, I64), "monotonic", 8)


def _by_size(builder: Any, size: Any, widths: tuple[Any, ...], emit: Callable[[Any], Any]) -> Any:
    """Run `emit(width)` for the width of `size` bytes, or else the last. Inlining makes `size` a constant."""
    done = builder.append_basic_block()
    cases = [builder.append_basic_block() for _ in widths]
    switch = builder.switch(size, cases[-1])
    for width, case in zip(widths[:-1], cases, strict=False):
        switch.add_case(I64(width.width // 8), case)
    results = []
    for width, case in zip(widths, cases, strict=True):
        builder.position_at_end(case)
        results.append((builder.zext(emit(width), I64), builder.block))
        builder.branch(done)
    builder.position_at_end(done)
    merged = builder.phi(I64)
    for result, block in results:
        merged.add_incoming(result, block)
    return merged


@instruction
def get_bytes(builder: Any, address: Any, size: Any) -> Any:
    return _by_size(builder, size, (I8, I16, I32, I64), lambda width: _fresh(builder, address, width))


@instruction
def set_bytes(builder: Any, address: Any, size: Any, value: Any) -> None:
    def emit(width: Any) -> Any:
        builder.store(builder.trunc(value, width), _pointer(builder, address, width))
        return value

    _by_size(builder, size, (I8, I16, I32, I64), emit)


def _update(builder: Any, operation: str, address: Any, value: Any) -> Any:
    """Emit one of LLVM's atomic updates, or its plain equal on the CPU. It gives the old value."""
    pointer = _pointer(builder, address, value.type)
    if on_gpu(builder):
        return builder.atomic_rmw(operation, pointer, value, "monotonic")
    old = builder.load(pointer)
    if operation == "umax":
        builder.store(builder.select(builder.icmp_unsigned(">", old, value), old, value), pointer)
    else:
        builder.store({"add": builder.add, "or": builder.or_}[operation](old, value), pointer)
    return old


def _updater(operation: str, width: Any) -> Callable[..., int]:
    return instruction(
        lambda builder, address, value: _update(builder, operation, address, builder.trunc(value, width))
    )


add32, add = _updater("add", I32), _updater("add", I64)
max32, maximum = _updater("umax", I32), _updater("umax", I64)


@instruction
def raise_flags(builder: Any, address: Any, flags: Any) -> None:
    """A GPU can set bits in a byte only through the aligned word that holds the byte."""
    if not on_gpu(builder):
        _update(builder, "or", address, builder.trunc(flags, I8))
        return
    known = builder.zext(builder.load(_pointer(builder, address, I8)), I64)
    with builder.if_then(builder.icmp_unsigned("!=", builder.and_(known, flags), flags)):
        word, byte = builder.and_(address, I64(-4)), builder.and_(address, I64(3))
        _update(builder, "or", word, builder.trunc(builder.shl(flags, builder.mul(byte, I64(8))), I32))


def _plain_swap(builder: Any, pointer: Any, expected: Any, value: Any) -> Any:
    old = builder.load(pointer)
    builder.store(builder.select(builder.icmp_unsigned("==", old, expected), value, old), pointer)
    return old


@instruction
def swap_if(builder: Any, address: Any, size: Any, expected: Any, value: Any) -> Any:
    def emit(width: Any) -> Any:
        pointer = _pointer(builder, address, width)
        wanted, new = builder.trunc(expected, width), builder.trunc(value, width)
        if on_gpu(builder):
            return builder.extract_value(builder.cmpxchg(pointer, wanted, new, "monotonic", "monotonic"), 0)
        return _plain_swap(builder, pointer, wanted, new)

    return _by_size(builder, size, (I32, I64), emit)


@instruction
def swap_short_if(builder: Any, address: Any, expected: Any, value: Any) -> Any:
    wanted, new = builder.trunc(expected, I16), builder.trunc(value, I16)
    if on_gpu(builder):  # NVVM has no `cmpxchg` of this width
        return builder.zext(ptx(builder, "atom.cas.b16 $0, [$1], $2, $3;", I16, "=h,l,h,h", address, wanted, new), I64)
    return builder.zext(_plain_swap(builder, _pointer(builder, address, I16), wanted, new), I64)


@instruction
def fence(builder: Any) -> None:
    if on_gpu(builder):
        ptx(builder, "membar.gl;", ir.VoidType(), "")


@instruction
def gpu_barrier(builder: Any) -> None:
    """The form of barrier that threads may reach from different places. `syncthreads` is undefined there."""
    ptx(builder, "barrier.sync 0;", ir.VoidType(), "")
