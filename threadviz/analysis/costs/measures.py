"""The totals of a `Cost` as they are shown: in a terminal, in the explorer and in a comparison."""

from typing import Literal, NamedTuple

NOT_TIMES = "These are counts, not times, and they leave out caches."


class Measure(NamedTuple):
    """One row of a table of costs."""

    label: str
    attribute: str
    spec: str
    """How to format the value."""
    better: Literal["fewer", "more", ""]
    unit: Literal["bytes", "share", ""] = ""
    """The bars of rows with one unit have one scale, and that of a share ends at 1."""

    def value(self, cost: object) -> float | None:
        value: float | None = getattr(cost, self.attribute)
        return value

    def text(self, cost: object) -> str:
        value = self.value(cost)
        return "none moved" if value is None else format(value, self.spec)


MEASURES = (
    Measure("Global requests", "requests", ",", "fewer"),
    Measure("Sectors", "sectors", ",", "fewer"),
    Measure("Bytes moved", "bytes_moved", ",", "fewer", "bytes"),
    Measure("Bytes wanted", "bytes_wanted", ",", "", "bytes"),
    Measure("Shared wavefronts", "wavefronts", ",", "fewer"),
    Measure("Float operations", "flops", ",", ""),
    Measure("Operations per byte", "flops_per_byte", ",.2f", "more"),
    Measure("Active lanes", "active_lanes", ".0%", "more", "share"),
    Measure("Occupancy, at most", "occupancy", ".0%", "more", "share"),
)
