"""`compare`: versions of one kernel, side by side."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

from threadviz.analysis.comparing.agreement import agreement
from threadviz.analysis.comparing.matching import Outputs, output_counterparts
from threadviz.analysis.comparing.table import Counted, Table, counted, plain_text, table
from threadviz.analysis.comparing.versions import Version, labelled
from threadviz.analysis.costs.totals import Cost
from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.api.unwrapping import result_of
from threadviz.export.comparison_maps import maps_of
from threadviz.export.files import checked_path, write_whole
from threadviz.export.subject import Look
from threadviz.model.errors import ThreadvizError
from threadviz.render.array_cells import ArrayCells

_MOST_VERSIONS = 16

Launched = Trace | Problem


class Comparison:
    """Versions side by side. `compare` makes it. A notebook shows it as a picture, and `print` as a table."""

    def __init__(self, versions: Sequence[Version], outputs: Outputs | None, look: Look) -> None:
        self._versions, self._agreement = versions, agreement(versions, outputs)
        self._look = self._checked(look)

    @property
    def agree(self) -> bool | None:
        """True if all results agree, False if any two differ, and None if they cannot be compared."""
        return self._agreement.agree

    @property
    def costs(self) -> dict[str, Cost | None]:
        """Each version's totals, by its label. None where they cannot be counted. This runs the kernels again."""
        return {version.label: cost if isinstance(cost, Cost) else None for version, cost in self._counted.items()}

    def save(
        self,
        path: str | PathLike[str],
        *,
        array: str | None = None,
        color: str | None = None,
        show: str | None = None,
        slide: bool = False,
    ) -> None:
        """Write a `.png`, `.svg` or `.html` file, by its suffix. The keywords take the place of those of `compare`.

        A `slide` is 16:9, with large labels, and has the statements and the totals.

        >>> import tempfile, threadviz as tv
        >>> p = tv.examples["index-1d"]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tv.compare(p, p.trace(block=4)).save(f"{folder}/blocks.svg", color="thread")
        """
        from threadviz.export.comparison import SUFFIXES, comparison_file  # comparing needs no library that draws
        from threadviz.export.saving import check_slide

        target, given = checked_path(path, SUFFIXES), {"array": array, "color": color, "show": show}
        check_slide(target.suffix.lower(), slide)
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        look = self._checked(replace(self._look, **changes))
        write_whole(target, comparison_file(self._table, self._maps(look), target.suffix.lower(), slide=slide))

    def __repr__(self) -> str:
        return plain_text(self._table)

    def _repr_mimebundle_(self, **_: Any) -> Any:
        try:
            from threadviz.export.comparison import comparison_bundle

            return comparison_bundle(self._table, self._maps(self._look))
        except ImportError:  # with only NumPy and Numba, the table stands alone
            return {"text/plain": repr(self)}

    @cached_property
    def _counted(self) -> dict[Version, Counted]:
        return {version: counted(version.result) for version in self._versions}

    @cached_property
    def _table(self) -> Table:
        return table(self._agreement, self._counted)

    def _maps(self, look: Look) -> list[ArrayCells | None]:
        return maps_of(self._versions, look, self._agreement.array)

    def _checked(self, look: Look) -> Look:
        if look.array is not None:
            _require_among(look.array, [name for each in self._versions for name in each.result.arrays], "has")
        return look


def compare(
    *versions: Launched | Sequence[Launched] | Mapping[str, Launched],
    outputs: str | Iterable[str] | None = None,
    array: str | None = None,
    color: str = "block",
    show: str | None = None,
    **named: Launched,
) -> Comparison:
    """Put versions of a kernel side by side: whether their results agree, their totals, worst accesses and maps.

    Args:
        versions: Two or more traces or problems, in either language; or a list of them, or a dict by label.
        outputs: The arrays whose results are compared. By default, all that are written.
        array: The array to draw, by its name in any version. By default, an output.
        color: As in `Trace.save`.
        show: Likewise.
        named: Versions by label, as in `compare(naive=a, tiled=b)`. The others take their kernels' names.

    >>> import threadviz as tv
    >>> p = tv.examples["coalesced-copy"]
    >>> both = tv.compare(columns=p, rows=p.variants["row-major"])
    >>> both.agree, both.costs["columns"].sectors, both.costs["rows"].sectors
    (True, 2048, 256)
    """
    looks: dict[str, Any] = {"array": array, "color": color, "show": show}
    for option, value in {"outputs": outputs, **looks}.items():
        if isinstance(value, Launched):
            raise ThreadvizError(
                f'`{option}` is an option of compare. To call a version that, give a dict: {{"{option}": ...}}.'
            )
    look, given = Look(**looks), [*_flattened(versions), *named.items()]
    for label, version in given:
        _require_version(label, version)
    if not 2 <= len(given) <= _MOST_VERSIONS:
        raise ThreadvizError(f"compare takes 2 to {_MOST_VERSIONS} traces or problems, and was given {len(given)}.")
    compared = labelled([(label, result_of(_traced(version))) for label, version in given])
    return Comparison(compared, None if outputs is None else _outputs(compared, outputs), look)


def _flattened(versions: Iterable[Any]) -> Iterator[tuple[str | None, Any]]:
    """Each version with its label, if it has one."""
    for each in versions:
        if isinstance(each, Mapping):
            yield from ((str(label), version) for label, version in each.items())
        else:
            yield from ((None, version) for version in (each if isinstance(each, list | tuple) else [each]))


def _require_version(label: str | None, version: Any) -> None:
    if isinstance(version, Launched):
        return
    kind = type(version).__name__
    if label is None:
        raise ThreadvizError(f"compare takes traces and problems, not a {kind}. `tv.trace` makes one from a kernel.")
    raise ThreadvizError(
        f"`{label}` is a {kind}, and a version must be a trace or a problem. "
        "The options of compare are `outputs`, `array`, `color` and `show`."
    )


def _traced(version: Launched) -> Trace:
    return version if isinstance(version, Trace) else version.trace()


def _outputs(versions: Sequence[Version], given: Any) -> Outputs:
    """What each version calls the arrays that the user has named."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    written = [name for version in versions for name in version.written]
    for name in names:
        _require_among(name, written, "writes")
    found = [output_counterparts(versions, name) for name in names]
    return {version: [each[at] for each in found] for at, version in enumerate(versions)}


def _require_among(name: Any, known: Collection[str], verb: str) -> None:
    if not isinstance(name, str) or name not in known:
        listed = ", ".join(f"`{each}`" for each in dict.fromkeys(known)) or "none"
        raise ThreadvizError(f"No version {verb} an array called `{name}`. There are: {listed}.")
