"""How full a launch's blocks can make a multiprocessor, as far as that is known without a GPU's compiler."""

from typing import NamedTuple

from threadviz.model import tesla_t4
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import Launch
from threadviz.model.limits import most_shared_bytes
from threadviz.model.resources import resident_blocks, static_bytes, warps_in


class Occupancy(NamedTuple):
    share: float
    note: str


def card() -> str:
    """The GPU that an occupancy is of, as it stands in the middle of a sentence."""
    if most_shared_bytes() == tesla_t4.SHARED_BYTES:
        return "a Tesla T4"
    return f"a Tesla T4, if it had {most_shared_bytes():,} bytes of shared memory,"


def occupancy_of(kernel: Kernel, launch: Launch) -> Occupancy:
    threads, shared = launch.block_threads, static_bytes(kernel, Space.SHARED) + launch.shared_bytes
    blocks = resident_blocks(threads, shared)
    warps, most = blocks * warps_in(threads), warps_in(tesla_t4.THREADS_PER_MULTIPROCESSOR)
    note = f"A multiprocessor of {card()} holds {blocks} of these blocks, which fill {warps} of its {most} warps."
    if blocks < resident_blocks(threads, 0):
        note += f" The limit is shared memory, of which a block takes {shared:,} bytes."
    elif warps < most:
        note += f" The limit is the block's size, {threads}."
    return Occupancy(warps / most, f"{note} Registers are unknown, and may allow fewer.")
