"""The functions that the CUDA backend launches. They need no GPU until they are launched."""

from collections.abc import Callable
from typing import Any

from numba import cuda, types

from threadviz.backends.device import Reduction
from threadviz.instrument import layout, scheduler
from threadviz.instrument.compiled.forms import for_numba, jitable_form
from threadviz.instrument.compiled.intrinsics import named_primitive
from threadviz.instrument.compiled.memory import gpu_barrier
from threadviz.instrument.compiled.namespace import THREAD_ARGUMENTS, thread_function
from threadviz.instrument.compiled.thread import ThreadCode
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import Thread
from threadviz.instrument.primitives.integers import mailbox
from threadviz.instrument.primitives.memory import add, fixed, get_fresh, get_signal, put
from threadviz.instrument.reductions import tally_block
from threadviz.instrument.scheduler import may_run, outcome, settle_block, settle_warp, starting_thread
from threadviz.model.launch import WARP_SIZE

WAIT = "if not rendezvous(t): return"


@rare_jitable
def rendezvous(t: Thread) -> bool:
    """Take part in rounds until one releases this thread (True), or the block is done (False)."""
    while outcome(t.slot) != scheduler.DONE:
        gpu_barrier()
        if t.rank % WARP_SIZE == 0:
            settle_warp(t.table, t.slot, t.block, t.rank // WARP_SIZE, False)  # noqa: FBT003 - jitable: no keywords
        gpu_barrier()
        if t.rank == 0:
            settle_block(t.table, t.slot, t.block)
        gpu_barrier()
        if outcome(t.slot) != scheduler.DONE and may_run(t.slot, t.rank):
            return True
    return False


def _guarded(function: Callable[..., Any]) -> Any:
    """A primitive that calls a thread and says whether it raised. An exception would leave its block waiting for it."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        signature = types.none(*THREAD_ARGUMENTS)
        compiled = context.compile_subroutine(builder, function, signature, caching=False)
        status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)
        return status.is_error

    return named_primitive("raises", len(THREAD_ARGUMENTS), lambda *_: (types.boolean(*THREAD_ARGUMENTS), generate))


def launch_kernel(code: ThreadCode) -> Callable[[int, int], None]:
    """The kernel that runs one batch of blocks. They have their real shape, and are counted on from `first_block`."""
    thread = _guarded(thread_function(code, rendezvous=jitable_form(rendezvous)))
    waits, scratch = code.waits, code.scratch

    def launch(table: int, first_block: int) -> None:
        tx, ty, tz = cuda.threadIdx.x, cuda.threadIdx.y, cuda.threadIdx.z
        rank, block = tx + cuda.blockDim.x * (ty + cuda.blockDim.y * tz), first_block + cuda.blockIdx.x
        grid_x, grid_y = fixed(table + layout.GRID_X), fixed(table + layout.GRID_Y)
        row, bz = block // grid_x, block // (grid_x * grid_y)
        slot = fixed(table + layout.SLOTS) + cuda.blockIdx.x * fixed(table + layout.SLOT_BYTES)
        if block == fixed(table + layout.SHOWN_BLOCK):
            slot = fixed(table + layout.SHOWN_SLOT)
        t = starting_thread(table, block, rank, slot)
        if not get_signal(table + layout.STOP):
            add(table + layout.STARTED + (block & (layout.STARTED_COUNTERS - 1)) * layout.STARTED_STRIDE, 1)
            if thread(t, tx, ty, tz, block - row * grid_x, row - bz * grid_y, bz):
                put(table + layout.RAISED, 1)
        if waits:
            put(mailbox(slot, rank) + scheduler.STATE, scheduler.EXITED)
            rendezvous(t)
        if scratch:
            gpu_barrier()
            tally_block(table, slot, block, rank, fixed(table + layout.BLOCK_THREADS))

    return for_numba(launch)


def reduction_kernel(reduction: Reduction) -> Callable[[int], None]:
    """The kernel that shares a reduction's job among all its threads."""
    share = jitable_form(reduction)

    def reduce(job: int) -> None:
        share(job, cuda.grid(1), cuda.gridsize(1))

    return reduce


@jitable
def _clear(address: int, nbytes: int, start: int, step: int) -> None:
    for offset in range(start * layout.WORD, nbytes, step * layout.WORD):
        put(address + offset, 0)


@for_numba
def clear_kernel(address: int, nbytes: int) -> None:
    """Set whole words to zero."""
    _clear(address, nbytes, cuda.grid(1), cuda.gridsize(1))


@jitable
def _copy(target: int, source: int, nbytes: int, start: int, step: int) -> None:
    for offset in range(start * layout.WORD, nbytes, step * layout.WORD):
        put(target + offset, get_fresh(source + offset))


@for_numba
def copy_kernel(target: int, source: int, nbytes: int) -> None:
    """Copy whole words."""
    _copy(target, source, nbytes, cuda.grid(1), cuda.gridsize(1))
