"""Device memory and the copies to and from it. A trace makes dozens of small ones, so each must cost little."""

import threading
import warnings
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from threadviz.backends.caller_gpu import cuda
from threadviz.backends.device import Bytes, Memory
from threadviz.backends.gpu import kernels
from threadviz.instrument import layout
from threadviz.instrument.compiled.interrupts import interruptible_compilation
from threadviz.model.errors import LimitError
from threadviz.model.launch import MAX_BLOCK_THREADS

_BLOCK_REGISTERS = 65536  # what a GPU has for all the threads of one block
_REGISTERS = _BLOCK_REGISTERS // MAX_BLOCK_THREADS  # so that the largest block still fits, with the recorder in it
_HELPER_BLOCK, _HELPER_GRID = 256, 4096  # the block, and the largest grid, that clear, copy and reduce
_SPARE_BYTES, _SPARE_ARRAYS = 512 << 20, 64  # the most freed memory that is kept to be handed out again
_STAGING_BYTES = 8 << 20  # a larger copy is left to Numba


class _DevicePiece(NamedTuple):
    """One allocation, which may serve one `Memory` after another."""

    size: int
    address: int
    array: Any


def jit(function: Callable[..., None], arguments: int) -> Any:
    """Compile a kernel that takes so many `int64` arguments."""
    with interruptible_compilation():
        return cuda.jit(types.none(*[types.int64] * arguments), max_registers=_REGISTERS)(function)


def _address(array: Any) -> int:
    return int(array.__cuda_array_interface__["data"][0])


def _in_words(nbytes: int) -> int:
    """A number of bytes, rounded up to whole words."""
    return nbytes + -nbytes % layout.WORD


class GpuHeap:
    """The half of the GPU's `Device` that handles memory.

    All work is on one stream, so memory can be handed out again while a kernel that uses it is still queued.

    Small copies go through host memory that the GPU can address, with a kernel: Numba's own take several times as long.
    """

    def __init__(self) -> None:
        self._stream = cuda.stream()
        self._clear, self._copy = jit(kernels.clear_kernel, 2), jit(kernels.copy_kernel, 3)
        self._freed: deque[_DevicePiece] = deque(maxlen=_SPARE_ARRAYS)  # on any thread, at any moment
        self._spare: list[_DevicePiece] = []  # oldest first
        self._mapped = cuda.mapped_array(_STAGING_BYTES, np.uint8)
        self._staging, self._staging_address = np.asarray(self._mapped), _address(self._mapped)
        self._staged = 0  # bytes at its start that a queued copy may still read
        self._lock = threading.Lock()

    def require_room(self, nbytes: int) -> None:
        context = cuda.current_context()
        if nbytes > context.get_memory_info().free:
            with self._lock:
                self._freed.clear()
                self._spare.clear()
            context.memory_manager.deallocations.clear()  # Numba frees device memory lazily
            if nbytes > (free := context.get_memory_info().free):
                raise LimitError(f"Tracing these arrays takes {nbytes:,} bytes, and the GPU has {free:,} free.")

    def allocate(self, nbytes: int, *, zeroed: bool = True) -> Memory:
        size = _in_words(max(nbytes, 1))
        if (piece := self._reused(size)) is None:
            array = cuda.device_array(size, np.uint8, stream=self._stream)
            piece = _DevicePiece(size, _address(array), array)
        memory = Memory(piece.address, piece.array)
        if size <= _SPARE_BYTES // 2:
            weakref.finalize(memory, self._freed.append, piece)
        if zeroed and nbytes:
            self._zero(memory)
        return memory

    def reserve(self, nbytes: int) -> Memory:
        return self.allocate(nbytes)

    def copy(self, memory: Memory) -> Memory:
        twin = self.allocate(memory.array.size, zeroed=False)
        self._move(twin.address, memory.address, memory.array.size)
        return twin

    def upload(self, memory: Memory, data: NDArray[Any]) -> None:
        size = _in_words(data.nbytes)
        if size > _STAGING_BYTES:
            self._copy_in(memory, data.view(np.uint8))
        elif size:
            with self._lock:
                start = self._stage(size)
                self._staging[start : start + data.nbytes] = data.view(np.uint8)
                self._move(memory.address, self._staging_address + start, size)

    def download(self, memory: Memory, start: int, nbytes: int) -> Bytes:
        data, skipped = np.empty(nbytes, np.uint8), start % layout.WORD
        size = _in_words(skipped + nbytes)
        if size > _STAGING_BYTES:
            memory.array[start : start + nbytes].copy_to_host(data, stream=self._stream)
            self._stream.synchronize()
        elif nbytes:
            with self._lock:
                place = self._stage(size)
                self._move(self._staging_address + place, memory.address + start - skipped, size)
                self._stream.synchronize()
                data[:] = self._staging[place + skipped :][:nbytes]
                self._staged = 0
        return data

    def _reused(self, size: int) -> _DevicePiece | None:
        """The latest freed piece of this size, if there is one. Pieces beyond the limits are given up."""
        with self._lock:
            spare = self._spare
            spare += [self._freed.popleft() for _ in range(len(self._freed))]
            found = next((spare.pop(n) for n in reversed(range(len(spare))) if spare[n].size == size), None)
            while len(spare) > _SPARE_ARRAYS or sum(piece.size for piece in spare) > _SPARE_BYTES:
                del spare[0]
            return found

    def _stage(self, size: int) -> int:
        """The offset of free room in the staging memory. When that is full, it waits for the queued copies."""
        if self._staged + size > _STAGING_BYTES:
            self._stream.synchronize()
            self._staged = 0
        self._staged += size
        return self._staged - size

    def _copy_in(self, memory: Memory, data: Any) -> None:
        """Fill `memory` from bytes on the host or the GPU, which may change once this returns."""
        memory.array[: data.nbytes].copy_to_device(data, stream=self._stream)
        self._stream.synchronize()

    def _zero(self, memory: Memory) -> None:
        self._spread(self._clear, memory.array.size // layout.WORD, memory.address, memory.array.size)

    def _move(self, target: int, source: int, nbytes: int) -> None:
        self._spread(self._copy, nbytes // layout.WORD, target, source, nbytes)

    def _launch(self, kernel: Any, grid: int, block: Any, *arguments: int) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")  # small grids are what students look at
            kernel[grid, block, self._stream](*arguments)

    def _spread(self, kernel: Any, size: int, *arguments: int) -> None:
        """Launch one of our own kernels, with about a thread for each of `size` items."""
        self._launch(kernel, min(size // _HELPER_BLOCK + 1, _HELPER_GRID), _HELPER_BLOCK, *arguments)
