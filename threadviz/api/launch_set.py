"""The launches that an exported problem holds: every combination of some sizes, grids, blocks and variants."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any, NamedTuple

from threadviz.analysis.result import Result
from threadviz.api.problem_spec import ProblemSpec, arguments_for, launch_for, run_problem
from threadviz.export.subject import Slider, require_room
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.launch import Dim3, Launch, as_dim3, is_one_size, rank, spelled, whole_number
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
        names = version_names(problem)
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
                self._values[name], sliders = _launch_sliders(name, values, own.get(name), is_set=name in (start or {}))
                self.sliders += sliders
            elif len(values) > 1:
                self.sliders.append(Slider(name, "sizes", tuple(values), _nearest(values, own[name])))

    @classmethod
    def around(
        cls, problem: ProblemSpec, pinned: Mapping[str, Any] | None = None, variant: str | None = None
    ) -> "LaunchSet":
        """A few values on each side of the problem's own launch, or of the sizes, grid and block in `pinned`."""
        pinned = dict(pinned or {})
        shown = problem if variant is None else (problem.variants or {})[variant]
        start = {**(shown.sizes or {}), **pinned, "variant number": [None, *(problem.variants or {})].index(variant)}
        ranges: dict[str, Any] = {name: [value] for name, value in pinned.items()}
        ruled = [name for name in _LAUNCH_NAMES if _has_own_rule(problem, name)]
        ranges |= {name: [pinned[name], None] for name in ruled if name in pinned and problem.variants}
        chosen = cls(problem, ranges, start)
        weights = [member.weight() for member in chosen]
        elements = max(1, sum(weight.elements for weight in weights))
        threads = max(1, sum(weight.threads for weight in weights))
        # How many times over the set may still grow.
        room = min(_FEW_LAUNCHES // len(chosen), _FEW_ELEMENTS // elements, _FEW_THREADS // threads)
        if elements <= _FEW_ELEMENTS:
            room = max(room, _NEIGHBOURHOOD)
        offers = list(_neighbours(shown, pinned, ruled))
        for at, (name, choices) in enumerate(offers):
            own_room = room * len(ranges.get(name, [None]))
            # The fuller choice must leave room for the sliders that come after it.
            later = math.prod(len(each[-1]) for _, each in offers[at + 1 :])
            values = choices[0] if len(choices[0]) * later <= own_room else choices[-1]
            if 1 < len(values) <= own_room:
                ranges[name], room = values, own_room // len(values)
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


def version_names(problem: ProblemSpec) -> list[str]:
    """What a switch calls a problem itself, and then each of its variants."""
    return ["faulty" if "fixed" in (problem.variants or {}) else "original", *(problem.variants or {})]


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
    """A size as an int, and a grid or a block as a tuple of them, whether or not CUDA would take it.

    A grid or a block of None follows the problem's rule.
    """
    if value is None and name in _LAUNCH_NAMES:
        return None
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


def _launch_sliders(name: Any, values: list[Any], own: Any, *, is_set: bool) -> tuple[list[Any], list[Slider]]:
    """A slider for each axis if the values are all combinations of their sides, else one for the whole list.

    They start at `own`; or, unless that `is_set` by the user, at None if that is among the values.
    """
    numbers = [value for value in values if value]
    sides = [tuple(dict.fromkeys(side)) for side in zip(*numbers, strict=True)]
    if not numbers:
        return values, []
    if math.prod(map(len, sides)) > len(values) or None in values:
        axes = max(rank(Dim3(*value)) for value in numbers)
        wanted = own if is_set or None not in values else None
        start = values.index(wanted) if wanted in values else 0
        labels = tuple(value and value[:axes] for value in values)
        return values, [Slider(f"{name} x" if axes == 1 else name, name, labels, start)]
    starts = map(_nearest, sides, own or (1, 1, 1))
    sliders = [Slider(f"{name} {axis}", name, side, at) for axis, side, at in zip("xyz", sides, starts, strict=True)]
    return list(product(*sides)), [slider for slider in sliders if len(slider.values) > 1]


def _has_own_rule(problem: ProblemSpec, name: str) -> bool:
    """Whether the "grid" or the "block" changes with the sizes or the variant, which numbers alone would undo."""
    rule = getattr(problem, name)
    return callable(rule) or any(getattr(variant, name) is not rule for variant in (problem.variants or {}).values())


def _near_launches(name: str, size: Dim3) -> list[list[Any]]:
    """Grids or blocks around one, smallest first: with x and y each on its own, and with the two together."""
    axes = min(rank(size), 2)
    near = [(n - 1, n, n + 1) if name == "grid" else (n // 2, n, n * 2) for n in size[:axes]]
    forms = product(*near), zip(*near, strict=True)
    return [list(dict.fromkeys((*(max(n, 1) for n in each), *size[axes:]) for each in form)) for form in forms]


def _with_rule(name: str, size: Dim3, rule: Dim3 | None, *, is_set: bool) -> list[list[Any]]:
    """The same where there is a rule, which gives `rule` just now. None follows that, and stands in its place."""
    few = _near_launches(name, size)[-1]
    many = [(1, 1, 1), *few] if name == "grid" else few
    forms = []
    for values in (many, few):
        numbers = [each for each in dict.fromkeys(values) if is_set or each != size]
        place = sum(math.prod(each) <= math.prod(rule or size) for each in numbers)
        forms.append([*numbers[:place], None, *numbers[place:]])
    return forms


def _neighbours(
    problem: ProblemSpec, pinned: Mapping[str, Any], ruled: Sequence[str]
) -> Iterator[tuple[str, list[list[Any]]]]:
    """For each thing to vary, lists of values to offer, the fullest first. What teaches most comes first.

    A block that is `ruled`, as one that matches a tile is, is left to its rule unless it is `pinned`.
    """
    for name, size in _own_launch(problem, pinned).items():
        if name not in ruled:
            yield name, _near_launches(name, size)
        elif name == "grid" or name in pinned:
            unpinned = {other: value for other, value in pinned.items() if other != name}
            yield name, _with_rule(name, size, _own_launch(problem, unpinned).get(name), is_set=name in pinned)
    for name, default in (problem.sizes or {}).items():
        value = whole_number(pinned.get(name, default))
        if value is not None:
            offered = (problem.ranges or {}).get(name, range(min(1, value), value + 3))
            reach = 2 if len(problem.sizes or {}) == 1 else 1
            at = offered.index(value) if isinstance(offered, range | list | tuple) and value in offered else None
            yield name, [[value] if at is None else list(offered[max(0, at - reach) : at + reach + 1])]
