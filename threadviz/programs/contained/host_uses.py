"""Passes on what compiled host code did to memory in place, which no call of the runtime shows."""

from threadviz.model.pointers import unpacked
from threadviz.programs.buffers.device_buffers import buffer_of
from threadviz.programs.contained.instructions import NO_LOAD, NO_STORE
from threadviz.programs.contained.process import Process
from threadviz.programs.lost_results import StaleArray


def tell_of_managed_uses(process: Process, pointer: int) -> None:
    """Pass on the host's loads and stores in a managed allocation. This comes before a launch can see it."""
    allocation, _ = process.heap.find(pointer)
    uses = process.heap.host_uses(unpacked(pointer)[0])
    if allocation is None or uses is None or not uses.any():
        return
    stored = uses & NO_STORE != 0
    if buffer := buffer_of(allocation.data):
        buffer.set(allocation.data, stored)
    # Their order is not known. With the stores first, a load never seems to see a value that they replaced.
    process.journal.stored_in_place(allocation.data, stored)
    process.journal.read_in_place(allocation.data, uses & NO_LOAD != 0)
    uses[:] = 0


def tell_of_last_uses(process: Process, pointer: int) -> None:
    """Pass on all that is still to be told of an allocation, which is about to end."""
    tell_of_managed_uses(process, pointer)
    allocation, _ = process.heap.find(pointer)
    loaded_after, stored_after = process.machine.last_uses(unpacked(pointer)[0])
    if allocation and loaded_after > stored_after and allocation.space in ("variable", "heap", "pinned"):
        name = f"the array {allocation.origin}" if allocation.dynamic else allocation.origin
        stale = StaleArray(name, allocation.data.size, not allocation.data.any(), range(stored_after, loaded_after))
        process.journal.lost_results.add_stale(stale)
