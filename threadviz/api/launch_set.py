"""The launches that an exported problem holds: every combination of some sizes, grids, blocks and variants."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any, NamedTuple

from threadviz.analysis.result import Result
from threadviz.api.problem_spec import ProblemSpec, arguments_for, launch_for, run_problem
from threadviz.export.subject import Slider, require_room
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.launch import Launch, as_dim3, is_one_size, rank, spelled, whole_number
from threadviz.model.limits import limits, require_within

_LAUNCH_NAMES = ("grid", "block")
# What `around` stays within, so that a set that nobody chose is quick to make and small.
_FEW_LAUNCHES, _FEW_ELEMENTS, _FEW_THREADS = 200, 1_000_000, 20_000_000
_NEIGHBOURHOOD = 3  # launches: a value, and one on each side of it


class Weight(NamedTuple):
    """The size of a launch: the elements of its arrays, and its threads."""

    elements: int
    threads: int


@dataclass(frozen=True)
class PlannedLaunch:
    """One launch of a set. A grid or a block of None follows the problem's rule."""

    problem: ProblemSpec
    variant: str | None
    sizes: dict[str, Any]
    grid: Any
    block: Any
    chosen: dict[str, Any]
    """The value of each slider, by name."""

    def run(self, backend: str) -> Result:
        return run_problem(self.problem, self.grid, self.block, backend, self.sizes)

    def weight(self) -> Weight:
        """How large the launch is, found without a run. One that cannot run weighs nothing."""
        with suppress(ThreadvizError):
            launch = Launch.checked(*launch_for(self.problem, self.grid, self.block, self.sizes))
            if launch.threads <= limits.threads:
                return Weight(_elements(arguments_for(self.problem, launch.block, self.sizes)), launch.threads)
        return Weight(0, 0)


class LaunchSet:
    """Every combination of some values, for a problem and each of its variants.

    `ranges` gives the values of sizes, "grid" and "block". A lone value is fixed, and gets no slider. `start` says
    where the sliders begin, if not at the problem's own launch.
    """

    def __init__(self, problem: ProblemSpec, ranges: Mapping[str, Any], start: Mapping[str, Any] | None = None) -> None:
        self.problem = problem
        sizes = problem.sizes or {}
        for name in ranges:
            if name not in (*sizes, *_LAUNCH_NAMES):
                raise KernelError(
                    f"There is nothing called {name!r} to vary. There is: {', '.join([*sizes, *_LAUNCH_NAMES])}."
                )
        names = ["faulty" if "fixed" in (problem.variants or {}) else "original", *(problem.variants or {})]
        given = {name: _several(name, ranges[name]) for name in (*sizes, *_LAUNCH_NAMES) if name in ranges}
        counts = {name: _count(values) for name, values in {**given, "variants": names}.items()}
        factors = " x ".join(f"{count:,} of {name}" for name, count in counts.items() if count > 1)
        what = f"The set has {{}} launches ({factors.replace('{', '{{').replace('}', '}}')})"
        require_within("exported_launches", math.prod(counts.values()), what)
        self._values = {name: list(dict.fromkeys(_value(name, v) for v in values)) for name, values in given.items()}
        own = {**sizes, **_own_launch(problem), **(start or {})}
        self.sliders: list[Slider] = []
        if len(names) > 1:
            self.sliders.append(Slider("variant", "variant", tuple(names), own.get("variant number", 0)))
        for name, values in self._values.items():
            if name in _LAUNCH_NAMES:
                self._values[name], sliders = _launch_sliders(name, values, own.get(name))
                self.sliders += sliders
            elif len(values) > 1:
                self.sliders.append(Slider(name, "sizes", tuple(values), _nearest(values, own[name])))

    @classmethod
    def around(
        cls, problem: ProblemSpec, pinned: Mapping[str, Any] | None = None, variant: str | None = None
    ) -> "LaunchSet":
        """A few values on each side of the problem's own launch, or of the sizes, grid and block in `pinned`."""
        pinned = dict(pinned or {})
        if not all(_same_in_variants(problem, name) for name in _LAUNCH_NAMES if name in pinned):
            shown = problem if variant is None else (problem.variants or {})[variant]
            problem, variant = replace(shown, variants=None), None
        start = {**pinned, "variant number": [None, *(problem.variants or {})].index(variant)}
        ranges: dict[str, Any] = {name: [value] for name, value in pinned.items()}
        chosen = cls(problem, ranges, start)
        weights = [member.weight() for member in chosen]
        elements = max(1, sum(weight.elements for weight in weights))
        threads = max(1, sum(weight.threads for weight in weights))
        # How many times over the set may still grow.
        room = min(_FEW_LAUNCHES // len(chosen), _FEW_ELEMENTS // elements, _FEW_THREADS // threads)
        if elements <= _FEW_ELEMENTS:
            room = max(room, _NEIGHBOURHOOD)
        for name, values in _neighbours(problem, pinned):
            if 1 < len(values) <= room:
                ranges[name], room = values, room // len(values)
        return cls(problem, ranges, start)

    def __len__(self) -> int:
        return (1 + len(self.problem.variants or {})) * math.prod(map(len, self._values.values()))

    def __iter__(self) -> Iterator[PlannedLaunch]:
        versions: list[tuple[str | None, ProblemSpec]] = [(None, self.problem), *(self.problem.variants or {}).items()]
        for variant, problem in versions:
            for combination in product(*self._values.values()):
                chosen = dict(zip(self._values, combination, strict=True))
                sizes = {name: chosen.get(name, default) for name, default in (problem.sizes or {}).items()}
                yield PlannedLaunch(problem, variant, sizes, chosen.get("grid"), chosen.get("block"), chosen)

    def require_room(self, suffix: str) -> None:
        """Refuse a set that is too large before any of it runs. The last launches tend to be the largest."""
        elements = threads = 0
        for seen, member in enumerate(reversed(list(self)), 1):
            weight = member.weight()
            elements, threads = elements + weight.elements, threads + weight.threads
            which = "They" if seen == len(self) else f"{seen:,} of them already"
            opening = f"The set has {len(self):,} launches. {which}" if len(self) > 1 else "The arrays"
            require_room(suffix, elements, f"{opening} hold {{}} elements")
            require_within("threads", threads, f"{opening} run {{}} threads")


def _elements(argument: Any) -> int:
    """The elements of an array, or of all arrays in a tuple of arguments."""
    if isinstance(argument, tuple | list):
        return sum(map(_elements, argument))
    return math.prod(getattr(argument, "shape", None) or (0,))


def _several(name: str, given: Any) -> Any:
    """The values that were given for `name`, as something whose length is known."""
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
    several = name in _LAUNCH_NAMES and isinstance(value, Iterable) and not isinstance(value, str)
    numbers = tuple(map(whole_number, value if several else [value]))
    if None in numbers or not 1 <= len(numbers) <= 3:
        wanted = "1 to 3 whole numbers" if name in _LAUNCH_NAMES else "a whole number"
        raise ThreadvizError(f"Each value for {name} must be {wanted}, not {value!r}.")
    if any(number and number.bit_length() > 64 for number in numbers):
        raise ThreadvizError(f"Each value for {name} must fit in 64 bits, and {spelled(value)} does not.")
    return (*numbers, 1, 1)[:3] if name in _LAUNCH_NAMES else numbers[0]


def _own_launch(problem: ProblemSpec, pinned: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The "grid" and the "block" that a problem has for what is `pinned`, or nothing if its rules fail."""
    sizes = dict(pinned or {})
    with suppress(ThreadvizError):  # the run reports it
        launch = launch_for(problem, sizes.pop("grid", None), sizes.pop("block", None), sizes)
        return {name: as_dim3(size, name) for name, size in zip(_LAUNCH_NAMES, launch, strict=True)}
    return {}


def _nearest(values: Sequence[int], wanted: Any) -> int:
    """The position in `values` of the one nearest to `wanted`."""
    return min(range(len(values)), key=lambda at: abs(values[at] - (whole_number(wanted) or 0)))


def _launch_sliders(name: Any, values: list[Any], own: Any) -> tuple[list[Any], list[Slider]]:
    """A slider for each axis if the values are all combinations of their sides, else one for the whole list."""
    sides = [tuple(dict.fromkeys(side)) for side in zip(*values, strict=True)]
    if math.prod(map(len, sides)) > len(values):
        axes = 3 if sides[2] != (1,) else 2
        start = values.index(own) if own in values else 0
        return values, [Slider(name, name, tuple(value[:axes] for value in values), start)]
    starts = map(_nearest, sides, own or (1, 1, 1))
    sliders = [Slider(f"{name} {axis}", name, side, at) for axis, side, at in zip("xyz", sides, starts, strict=True)]
    return list(product(*sides)), [slider for slider in sliders if len(slider.values) > 1]


def _same_in_variants(problem: ProblemSpec, name: str) -> bool:
    """Whether all variants have one rule for the "grid" or the "block". If not, its slider would undo their fix."""
    return all(getattr(variant, name) is getattr(problem, name) for variant in (problem.variants or {}).values())


def _neighbours(problem: ProblemSpec, pinned: Mapping[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    """Values to offer, those that teach most first. A grid that follows a rule is left to it."""
    own = _own_launch(problem, pinned)
    for name in reversed(own):
        if _same_in_variants(problem, name) and (name in pinned or not callable(getattr(problem, name))):
            size, axes = own[name], rank(own[name])
            near = [(n - 1, n, n + 1) if name == "grid" else (n // 2, n, n * 2) for n in size[:axes]]
            yield name, list(product(*(tuple(n for n in side if n > 0) for side in near[:2]), *zip(size[2:axes])))
    for name, default in (problem.sizes or {}).items():
        value = whole_number(pinned.get(name, default))
        if value is not None:
            offered = (problem.ranges or {}).get(name, range(min(1, value), value + 3))
            reach = 2 if len(problem.sizes or {}) == 1 else 1
            at = offered.index(value) if isinstance(offered, range | list | tuple) and value in offered else None
            yield name, [value] if at is None else list(offered[max(0, at - reach) : at + reach + 1])
