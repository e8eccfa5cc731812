"""The launches that an exported problem holds: every combination of some sizes, grids, blocks and variants."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from threadviz.api.problem import Problem, arguments_for, launch_for
from threadviz.api.trace import Trace
from threadviz.export.subject import Slider
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.launch import Launch, as_dim3, is_one_size, rank, spelled, whole_number
from threadviz.model.limits import limits, require_within

_PARTS = ("grid", "block")
# What `around` stays within, so that a set that nobody chose is quick to make and small.
_FEW_LAUNCHES, _FEW_ELEMENTS, _FEW_THREADS = 200, 1_000_000, 20_000_000


@dataclass(frozen=True)
class PlannedLaunch:
    """One launch of a set. A grid or a block of None follows the problem's rule."""

    problem: Problem
    variant: str | None
    sizes: dict[str, Any]
    grid: Any
    block: Any
    chosen: dict[str, Any]

    def trace(self, backend: str) -> Trace:
        return self.problem.trace(self.grid, self.block, backend, **self.sizes)

    def weight(self) -> tuple[int, int]:
        """Its elements and threads, without a run. One that cannot run weighs nothing."""
        with suppress(ThreadvizError):
            launch = Launch.checked(*launch_for(self.problem, self.grid, self.block, self.sizes))
            if launch.threads <= limits.threads:
                return _elements(arguments_for(self.problem, launch.block, self.sizes)), launch.threads
        return 0, 0


class LaunchSet:
    """`ranges` gives the values of sizes, "grid" and "block". A lone value is fixed, and gets no slider."""

    def __init__(self, problem: Problem, ranges: Mapping[str, Any], start: Mapping[str, Any] | None = None) -> None:
        self.problem = problem
        sizes = problem.sizes or {}
        for name in ranges:
            if name not in (*sizes, *_PARTS):
                raise KernelError(
                    f"There is nothing called {name!r} to vary. There is: {', '.join([*sizes, *_PARTS])}."
                )
        names = ["faulty" if "fixed" in (problem.variants or {}) else "original", *(problem.variants or {})]
        given = {name: _several(name, ranges[name]) for name in (*sizes, *_PARTS) if name in ranges}
        counts = {name: _count(values) for name, values in {**given, "variants": names}.items()}
        factors = " x ".join(f"{count:,} of {name}" for name, count in counts.items() if count > 1)
        what = f"The set has {{}} launches ({factors.replace('{', '{{').replace('}', '}}')})"
        require_within("exported_launches", math.prod(counts.values()), what)
        self._values = {name: list(dict.fromkeys(_value(name, v) for v in values)) for name, values in given.items()}
        own = {**sizes, **_own_launch(problem), **(start or {})}
        self.sliders = [Slider("variant", "variant", tuple(names), own.get("variant number", 0))] * (len(names) > 1)
        for name, values in self._values.items():
            if name in _PARTS:
                self._values[name], sliders = _launch_sliders(name, values, own.get(name))
                self.sliders += sliders
            elif len(values) > 1:
                self.sliders.append(Slider(name, "sizes", tuple(values), _nearest(values, own[name])))

    @classmethod
    def around(
        cls, problem: Problem, pinned: Mapping[str, Any] | None = None, variant: str | None = None
    ) -> "LaunchSet":
        """A few values on each side of the problem's own launch, or of the sizes, grid and block in `pinned`."""
        pinned = dict(pinned or {})
        if not all(_same_in_variants(problem, part) for part in _PARTS if part in pinned):
            problem, variant = (
                replace(problem if variant is None else (problem.variants or {})[variant], variants=None),
                None,
            )
        start = {**pinned, "variant number": [None, *(problem.variants or {})].index(variant)}
        ranges: dict[str, Any] = {name: [value] for name, value in pinned.items()}
        chosen = cls(problem, ranges, start)
        weights = [member.weight() for member in chosen]
        elements, threads = (max(1, sum(column)) for column in zip(*weights, strict=True))
        room = min(_FEW_LAUNCHES // len(chosen), _FEW_ELEMENTS // elements, _FEW_THREADS // threads)
        room = max(room, 3 * (elements <= _FEW_ELEMENTS))
        for name, values in _neighbours(problem, pinned):
            if 1 < len(values) <= room:
                ranges[name], room = values, room // len(values)
        return cls(problem, ranges, start)

    def __len__(self) -> int:
        return (1 + len(self.problem.variants or {})) * math.prod(map(len, self._values.values()))

    def __iter__(self) -> Iterator[PlannedLaunch]:
        for variant, problem in [(None, self.problem), *(self.problem.variants or {}).items()]:
            for combination in product(*self._values.values()):
                chosen = dict(zip(self._values, combination, strict=True))
                sizes = {name: chosen.get(name, default) for name, default in (problem.sizes or {}).items()}
                yield PlannedLaunch(problem, variant, sizes, chosen.get("grid"), chosen.get("block"), chosen)

    def require_room(self, suffix: str) -> None:
        """Refuse a set that is too large before any of it runs. The last launches tend to be the largest."""
        elements = threads = 0
        for seen, member in enumerate(reversed(list(self)), 1):
            elements, threads = (sum(pair) for pair in zip((elements, threads), member.weight(), strict=True))
            which = "They" if seen == len(self) else f"{seen:,} of them already"
            opening = f"The set has {len(self):,} launches. {which}" if len(self) > 1 else "The arrays"
            require_room(suffix, elements, f"{opening} hold {{}} elements")
            require_within("threads", threads, f"{opening} run {{}} threads")


def require_room(suffix: str, elements: int, what: str) -> None:
    """`what` says what is counted, with {} for the number."""
    require_within("json_elements" if suffix == ".json" else "exported_elements", elements, what)


def _elements(argument: Any) -> int:
    if isinstance(argument, tuple | list):
        return sum(map(_elements, argument))
    return math.prod(getattr(argument, "shape", None) or (0,))


def _several(name: str, given: Any) -> Any:
    if is_one_size(name, given) or isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    if not isinstance(given, Sized):
        given = list(islice(given, limits.exported_launches + 1))
        require_within("exported_launches", len(given), "The set has at least {} launches")
    if not _count(given):
        raise ThreadvizError(f"There are no values for {name}.")
    return given


def _count(values: Any) -> int:
    if isinstance(values, range):  # `len` overflows on a vast one
        return max(0, -((values.start - values.stop) // values.step))
    return len(values)


def _value(name: str, value: Any) -> Any:
    """A size as an int, and a grid or a block as a tuple of them, whether or not CUDA would take it."""
    several = name in _PARTS and isinstance(value, Iterable) and not isinstance(value, str)
    numbers = tuple(map(whole_number, value if several else [value]))
    if None in numbers or not 1 <= len(numbers) <= 3:
        wanted = "1 to 3 whole numbers" if name in _PARTS else "a whole number"
        raise ThreadvizError(f"Each value for {name} must be {wanted}, not {value!r}.")
    if any(number and number.bit_length() > 64 for number in numbers):
        raise ThreadvizError(f"Each value for {name} must fit in 64 bits, and {spelled(value)} does not.")
    return (*numbers, 1, 1)[:3] if name in _PARTS else numbers[0]


def _own_launch(problem: Problem, pinned: Mapping[str, Any] | None = None) -> dict[str, Any]:
    sizes = dict(pinned or {})
    with suppress(ThreadvizError):  # the run reports it
        launch = launch_for(problem, sizes.pop("grid", None), sizes.pop("block", None), sizes)
        return {part: as_dim3(size, part) for part, size in zip(_PARTS, launch, strict=True)}
    return {}


def _nearest(values: Sequence[int], wanted: Any) -> int:
    return min(range(len(values)), key=lambda at: abs(values[at] - (whole_number(wanted) or 0)))


def _launch_sliders(part: Any, values: list[Any], own: Any) -> tuple[list[Any], list[Slider]]:
    """A slider for each axis if the values are all combinations of their sides, else one for the whole list."""
    sides = [tuple(dict.fromkeys(side)) for side in zip(*values, strict=True)]
    if math.prod(map(len, sides)) > len(values):
        axes = 3 if sides[2] != (1,) else 2
        start = values.index(own) if own in values else 0
        return values, [Slider(part, part, tuple(value[:axes] for value in values), start)]
    starts = map(_nearest, sides, own or (1, 1, 1))
    sliders = [Slider(f"{part} {axis}", part, side, at) for axis, side, at in zip("xyz", sides, starts, strict=True)]
    return list(product(*sides)), [slider for slider in sliders if len(slider.values) > 1]


def _same_in_variants(problem: Problem, part: str) -> bool:
    """One slider moves all variants, so it would undo a fix that lies in the grid or the block."""
    return all(getattr(variant, part) is getattr(problem, part) for variant in (problem.variants or {}).values())


def _neighbours(problem: Problem, pinned: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Values to offer, those that teach most first. A grid that follows a rule is left to it."""
    own = _own_launch(problem, pinned)
    for part in reversed(own):
        if _same_in_variants(problem, part) and (part in pinned or not callable(getattr(problem, part))):
            size, axes = own[part], rank(own[part])
            near = [(n - 1, n, n + 1) if part == "grid" else (n // 2, n, n * 2) for n in size[:axes]]
            yield part, list(product(*(tuple(n for n in side if n > 0) for side in near[:2]), *zip(size[2:axes])))
    for name, default in (problem.sizes or {}).items():
        value = whole_number(pinned.get(name, default))
        if value is not None:
            offered = (problem.ranges or {}).get(name, range(min(1, value), value + 3))
            reach = 2 if len(problem.sizes or {}) == 1 else 1
            at = offered.index(value) if isinstance(offered, range | list | tuple) and value in offered else None
            yield name, [value] if at is None else list(offered[max(0, at - reach) : at + reach + 1])
