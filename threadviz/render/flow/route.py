"""Sorts the stops of a flow into stages, such as "the shared array `partial` after barrier 2"."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from threadviz.analysis.flow.element_flow import ElementFlow, Role, Stop
from threadviz.backends.placed_array import Index

Link = tuple["Spot", "Spot"]


class Stage(NamedTuple):
    """An array, or a block's lanes, at one time. Those between the inputs and the results sort in order of time."""

    phase: int
    depth: int
    """How many moves its values have made since the last barrier."""
    role: Role | Literal["result"]
    array: str

    @property
    def is_between(self) -> bool:
        return self.role not in ("input", "result")


def input_stage(array: str) -> Stage:
    """The stage of a global array's starting values."""
    return Stage(0, 0, "input", array)


def result_stage(array: str) -> Stage:
    """The stage of a global array's last values."""
    return Stage(0, 0, "result", array)


class Spot(NamedTuple):
    """One cell of a stage."""

    stage: Stage
    block: int
    """Whose shared memory or lane it is. 0 for a global array."""
    place: Index


@dataclass
class Route:
    """The cells that some values went through, and the moves between them."""

    stops: dict[Spot, Stop] = field(default_factory=dict)
    """The last store to each cell."""
    links: dict[Link, None] = field(default_factory=dict)
    """A set that keeps its order."""
    lost: set[Spot] = field(default_factory=set)
    """The cells whose values reach no result."""

    @property
    def stages(self) -> list[Stage]:
        """The stages between the inputs and the results, earliest first."""
        return sorted({spot.stage for spot in self.stops if spot.stage.is_between})

    @property
    def dead_ends(self) -> list[Spot]:
        """The cells, other than inputs, from which nothing takes a lost value on."""
        sources = {source for source, _ in self.links}
        return sorted(spot for spot in self.lost - sources if spot.stage.is_between)


def route_of(flow: ElementFlow, missing: Sequence[ElementFlow], block_threads: int) -> Route:
    """The route of a flow. `missing` has the destinations of inputs that never arrive, whose routes are added."""
    route = _own_route(flow, block_threads)
    arriving = set(route.stops)
    for other in (_own_route(each, block_threads) for each in missing):
        # Only barriers tell how the stages of two flows line up.
        lines_up = all(stage.depth == 0 and stage.role != "lane" for stage in other.stages)
        if lines_up and other.lost and arriving.isdisjoint(other.stops):
            route.stops |= other.stops
            route.links |= other.links
            route.lost |= other.lost
    return route


def _own_route(flow: ElementFlow, block_threads: int) -> Route:
    is_lost = flow.direction == "destinations" and not flow.counts
    links = flow.links if is_lost else _links_that_arrive(flow)
    spots = _spots(flow.stops, links, block_threads)
    linked = {end for link in links for end in link}
    route = Route({spots[at]: stop for at, stop in enumerate(flow.stops) if at in linked or stop.role == "input"})
    shuffles = {spots[at].stage: at for at in sorted(linked) if spots[at].stage.role == "lane"}  # with the last stop
    for source, target in links:
        first, last = spots[source], spots[target]
        block, lane = divmod(flow.stops[source].thread, block_threads)
        is_moved = first.stage.role == "lane" or (first.stage.array, first.place) != (last.stage.array, last.place)
        # A value that stays in its thread's variable passes through that lane of each shuffle in between.
        passed = [
            Spot(stage, block, (lane,))
            for stage in (sorted(shuffles) if first.stage.role in ("input", "lane") and is_moved else ())
            if source < shuffles[stage]
            and _is_before(first.stage, stage)
            and _is_before(stage, last.stage)
            and flow.stops[source].phase <= stage.phase <= flow.stops[target].phase
        ]
        route.links.update((link, None) for link in pairwise([first, *passed, last]) if link[0] != link[1])
    if is_lost:
        route.lost = {*route.stops, *(spot for link in route.links for spot in link)}
    return route


def _is_before(one: Stage, other: Stage) -> bool:
    return one.role == "input" or other.role == "result" or (one.phase, one.depth) < (other.phase, other.depth)


def _links_that_arrive(flow: ElementFlow) -> list[tuple[int, int]]:
    """The links that lead to global memory. The upper lanes of a sum by shuffles pass on much that nothing uses."""
    arrives = [stop.role == "stored" for stop in flow.stops]
    for source, target in sorted(flow.links, reverse=True):
        arrives[source] |= arrives[target]
    return [(source, target) for source, target in flow.links if arrives[target]]


def _spots(stops: Sequence[Stop], links: Sequence[tuple[int, int]], block_threads: int) -> list[Spot]:
    """The cell of each stop. Stores that pile up in one cell between two barriers, as atomics do, share theirs."""
    blocks = [stop.thread // block_threads if stop.role in ("shared", "lane") else 0 for stop in stops]

    def piles_up(source: int, target: int) -> bool:
        one, other = stops[source], stops[target]
        same_cell = (one.role, one.array, one.index) == (other.role, other.array, other.index)
        same_block = one.thread // block_threads == other.thread // block_threads
        return same_cell and one.role != "lane" and (one.phase == other.phase or not same_block)

    depths: dict[int, int] = defaultdict(int)
    for source, target in sorted(links):
        if stops[source].role != "input" and stops[source].phase == stops[target].phase:
            depths[target] = max(depths[target], depths[source] + (not piles_up(source, target)))
    is_result = [stop.role == "stored" for stop in stops]
    for source, target in sorted(links, reverse=True):
        is_result[source] &= is_result[target] and piles_up(source, target)

    def stage_of(at: int, stop: Stop) -> Stage:
        if stop.role == "input":
            return input_stage(stop.array)
        return result_stage(stop.array) if is_result[at] else Stage(stop.phase, depths[at], stop.role, stop.array)

    return [Spot(stage_of(at, stop), blocks[at], stop.index) for at, stop in enumerate(stops)]
