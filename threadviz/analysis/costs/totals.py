"""What a whole launch costs."""

from dataclasses import dataclass

from threadviz.analysis.costs.measures import MEASURES, NOT_TIMES
from threadviz.analysis.costs.occupancy import occupancy_of
from threadviz.analysis.costs.profile import Profile, WarpStat, remark_on
from threadviz.backends.recording import Recording
from threadviz.model.kernel import Space
from threadviz.model.launch import SECTOR_BYTES, WARP_SIZE


@dataclass(frozen=True, repr=False)
class Cost:
    """The totals of one launch. They are counts, and not times."""

    requests: int
    """How often a warp asked something of global memory."""
    sectors: int
    """The pieces of 32 bytes that those requests touched."""
    bytes_wanted: int
    """The bytes that their lanes asked for. Lanes of one request that ask for the same bytes count once."""
    wavefronts: int
    """The turns that shared memory took."""
    fewest_wavefronts: int
    """The turns that it would take with no bank conflict."""
    flops: int
    """Floating-point operations."""
    active_lanes: float
    """The share of a warp's 32 lanes that were active, from 0 to 1, on average over each time that it ran a line."""
    occupancy: float
    """The share of a multiprocessor's warps that the block and its shared memory allow, from 0 to 1."""
    occupancy_note: str
    """What limits the occupancy."""
    worst: WarpStat | None
    """The access that is furthest from the fewest sectors or wavefronts, if there is any access."""
    too_small: str
    """Why the launch is too small to judge; or nothing, if it is not."""
    registers: None = None
    """Unknown: only a GPU's compiler decides how many a thread gets."""

    @property
    def bytes_moved(self) -> int:
        """The bytes of all those sectors."""
        return self.sectors * SECTOR_BYTES

    @property
    def flops_per_byte(self) -> float | None:
        """Floating-point operations for each byte moved, or None if none moved."""
        return self.flops / self.bytes_moved if self.sectors else None

    def __repr__(self) -> str:
        texts = {measure.label: measure.text(self) for measure in MEASURES}
        left, right = max(map(len, texts)), max(map(len, texts.values()))
        rows = [f"{label:<{left}}  {text:>{right}}" for label, text in texts.items()]
        remark = remark_on(self.worst) if self.worst and self.worst.note and not self.too_small else ""
        return "\n".join(filter(None, [self.too_small, *rows, remark, self.occupancy_note, NOT_TIMES]))


def total_cost(recording: Recording, profile: Profile) -> Cost:
    counts = profile.counts
    in_global = [cost for cost in counts.costs if cost.array.space == Space.GLOBAL]
    in_shared = [cost for cost in counts.costs if cost.array.space == Space.SHARED]
    occupancy = occupancy_of(recording.kernel, recording.launch)
    return Cost(
        requests=sum(cost.requests for cost in in_global),
        sectors=sum(cost.units for cost in in_global),
        bytes_wanted=sum(cost.wanted_bytes for cost in in_global),
        wavefronts=sum(cost.units for cost in in_shared),
        fewest_wavefronts=sum(cost.fewest for cost in in_shared),
        flops=counts.flops,
        active_lanes=counts.active_lanes / (WARP_SIZE * counts.visits) if counts.visits else 0.0,
        occupancy=occupancy.share,
        occupancy_note=occupancy.note,
        worst=profile.worst,
        too_small=profile.too_small,
    )
