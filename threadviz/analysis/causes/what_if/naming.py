"""Says in words what slip a rewrite undoes, and makes a cause of it."""

from collections.abc import Sequence
from typing import NamedTuple

from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.analysis.causes.what_if.choice import COMPARISONS
from threadviz.analysis.causes.what_if.formulas import (
    Applied,
    Counter,
    Formula,
    Mention,
    all_in,
    bare,
    is_constant,
    loops_in,
    register_of,
    registers_in,
    sources_of,
)
from threadviz.analysis.causes.what_if.rewrites import (
    Form,
    formula_of,
    global_axis,
    is_compound,
    is_tile_size,
    launch_axes,
    text_of,
)
from threadviz.analysis.causes.what_if.search import Model, Outcome
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause, Remedy
from threadviz.model.kernel import Space
from threadviz.model.remedies.substitution import Change, Reword, SwapDefinitions

_MOST_REMEDIES = 3
_LAUNCH_SIZES = {  # by whether a size depends on `blockDim`, and on `gridDim`
    (True, True): ", the number of threads in the whole grid",
    (True, False): ", the number of threads in a block",
    (False, True): ", the number of blocks",
    (False, False): "",
}


class _Wording(NamedTuple):
    kind: str
    statement: str
    advice: str
    title: str = "Correct the index"
    """For the patch's button."""


def cause_of_rivals(model: Model, groups: Sequence[Sequence[Outcome]]) -> Cause | None:
    """The cause for what `rivals` gives. Where two mends differ, it names both and has no remedy."""
    if not groups:
        return None
    rewrite, slip = groups[0][0].rewrite, _Slip(model, groups[0][0])
    places = tuple(dict.fromkeys([line for _, line in rewrite.definitions] or [each.span for each in rewrite.changes]))
    kind, statement, advice, _ = slip.wording()
    if len(groups) == 1:
        alike = [each for each in groups[0] if each.rewrite.changes.keys() == rewrite.changes.keys()]
        return Cause(kind, places, statement, advice, tuple(remedy_for(model, each) for each in alike[:_MOST_REMEDIES]))
    if rewrite.form >= Form.DEFINITIONS:
        return Cause(kind, places, statement, advice)
    other = _Slip(model, groups[1][0])
    other_kind, _, other_advice, _ = other.wording()
    if len(groups) > 2 or rewrite.form == Form.DROP or other.where != slip.where or other_advice == advice:
        return None
    statement = f"The index on {slip.where} is wrong"
    if (kind, other_kind) == ("wrong-stride", "swapped-indices"):
        statement = f"On {slip.where}, either the row stride is wrong or `{other.old}` and `{other.new}` are swapped"
    advice = f"{advice.removesuffix('.')}, or {other_advice[0].lower()}{other_advice[1:]}"
    return Cause("wrong-index", places, f"{statement}{slip.consequence}.", advice)


def remedy_for(model: Model, outcome: Outcome) -> Remedy:
    rewrite = outcome.rewrite
    if rewrite.definitions:
        return SwapDefinitions(*rewrite.definitions)
    changes = tuple(Change(*token, text_of(code)) for token, code in rewrite.changes.items())
    leaves_border = any(outcome.fits[view].touched < fit.touched for view, fit in model.fits.items())
    return Reword(_Slip(model, outcome).wording().title, changes, leaves_border, rewrite.offset)


class _Slip:
    """What a rewrite undoes: the user has written `old`, and meant `new`."""

    def __init__(self, model: Model, outcome: Outcome) -> None:
        self._model, self._outcome, self._kernel = model, outcome, model.recording.kernel
        self._rewrite, self._use = outcome.rewrite, outcome.rewrite.use
        self._written, self._meant = self._use.mention, self._rewrite.meant
        self._mended = [view for view in model.fits if model.is_mended(view, outcome)]
        self._pairs = {token.text: text_of(code) for token, code in self._rewrite.changes.items()}
        self._write = f"Write {words.joined([f'`{new}` for `{old}`' for old, new in self._pairs.items()])}."
        self.old, self.new = self._written.token.text, text_of(self._rewrite.new)
        self.where = self._kernel.where(self._written.token.span)
        self._subject = self.where[0].upper() + self.where[1:]

    @property
    def consequence(self) -> str:
        """A clause that begins with ", so", if the slip spoils an array."""
        before = [self._model.footprints[access] for access in self._outcome.footprints]
        if missing := next((each for each in before if each.misses), None):
            return f", so the index leaves `{missing.view.array.name}`"
        if colliding := next((each for each in before if each.collides), None):
            return f", so several threads store to the same elements of `{colliding.view.array.name}`"
        for view in self._mended:
            if self._model.fits[view].touched < self._outcome.fits[view].touched:
                return f", so part of `{view.array.name}` is left out"
        return ""

    def wording(self) -> _Wording:
        if self._rewrite.is_swap:
            return self._swap() if self._rewrite.form == Form.SWAP else self._swapped_axes()
        if self._rewrite.form == Form.DROP:
            return self._surplus_offset()
        if self._meant.varies:
            found = self._global_into_shared() or self._wrong_place() or self._offset() or self._missing_factor()
            return found or self._sibling("wrong-variable", "Correct the index")
        found = self._step() or self._stride() or self._mirror() or self._limit()
        return found or self._sibling("wrong-size", "Correct the size")

    def _sibling(self, kind: str, title: str) -> _Wording:
        verb = "tests" if self._use.role == "limit" and self._written.varies else "has"
        statement = f"{self._subject} {verb} `{self.old}` instead of `{self.new}`{self.consequence}."
        return _Wording(kind, statement, self._write, title)

    # Two names that have changed places

    def _swap(self) -> _Wording:
        statement = f"`{self.old}` and `{self.new}` are swapped on {self.where}{self.consequence}."
        advice = f"Write `{code}`." if (code := self._swapped_access()) else f"Swap `{self.old}` and `{self.new}`."
        return _Wording("swapped-indices", statement, advice, "Swap them")

    def _swapped_access(self) -> str | None:
        """The access as it should read, if both names stand in it."""
        first, second = self._rewrite.changes
        line = first.span.listing.line_text(first.span.line).lstrip()
        for site in (access.site for access in self._outcome.footprints if access.site.span == first.span):
            start, end = line.find(site.text), line.find(site.text) + len(site.text)
            if first.span == second.span and 0 <= start <= first.column and second.column < end:
                between = line[first.column + len(first.text) : second.column]
                after = line[second.column + len(second.text) : end]
                return f"{line[start : first.column]}{second.text}{between}{first.text}{after}"
        return None

    def _swapped_axes(self) -> _Wording:
        spans = sorted({span for _, span in self._rewrite.definitions}, key=lambda span: span.line)
        lines = words.joined([self._kernel.where(span) for span in spans] or [self.where])
        one, other = (AXES[min(launch_axes(each))] for each in (self._written, self._meant))
        if registers_in(self._written, "thread") and flow_of(self._kernel).cooperates:  # no other launch would do
            statement = (
                f"{min(one, other)} and {max(one, other)} are swapped in the definitions of `{self.old}` and "
                f"`{self.new}` ({lines}){self.consequence}."
            )
            return _Wording("swapped-definitions", statement, "Swap their values.", "Swap the axes")
        statement = (
            f"{min(one, other)} and {max(one, other)} are swapped: the kernel takes `{self.old}` along {one} and "
            f"`{self.new}` along {other} ({lines}), and the launch is sized the other way round."
        )
        return _Wording("swapped-axes", statement, "Swap them in the kernel or in the launch.", "Swap the axes")

    # A value that differs between threads or trips

    def _surplus_offset(self) -> _Wording:
        factors = (each.token for each in (self._written, *self._use.factors) if isinstance(each, Mention))
        term = " * ".join(token.text for token in sorted(factors, key=lambda token: token.column))
        view = next(iter(self._outcome.footprints.values())).view
        name = view.array.name
        reason = f"`{name}` has only {words.counted(view.size, 'element')}, which all blocks use"
        if view.array.space == Space.SHARED:
            reason = f"`{name}` holds only one tile"
        statement = f"The index on {self.where} has an offset too many: `{term}` is added, but {reason}."
        return _Wording("surplus-offset", statement, f"Leave out `{term}`.", "Drop the offset")

    def _all_new(self) -> str:
        return words.joined([f"`{new}`" for new in self._pairs.values()])

    def _global_into_shared(self) -> _Wording | None:
        shared = [view.array.name for view in self._mended if view.array.space == Space.SHARED]
        if (
            not (shared and registers_in(self._written, "block"))
            or self._use.role == "limit"
            or registers_in(self._meant, "block")
        ):
            return None
        statement = f"Each block has its own `{shared[0]}`, but {self.where} uses the global index `{self.old}` in it."
        return _Wording("global-index-into-shared", statement, f"Use the local index, {self._all_new()}.")

    def _wrong_place(self) -> _Wording | None:
        if not is_compound(self._written) or global_axis(self._meant) is None:
            return None
        statement = f"The block's offset is wrong on {self.where}: `{self.old}` is not a thread's place in the grid."
        return _Wording("wrong-offset", statement, f"Write `{self.new}`.")

    def _offset(self) -> _Wording | None:
        """The place within a block, a tile or a row stands for the place in the whole array."""
        written, meant, old = self._written, self._meant, self.old
        if not written.varies or not sources_of(written) < sources_of(meant):
            return None
        if len(self._rewrite.new) > 1 and not self._adds_a_tile():
            statement = f"An offset is missing on {self.where}: the index ignores `{self._rewrite.new[0][0]}`."
            advice = f"Add `{self._rewrite.offset}`." if len(self._pairs) > 1 and self._rewrite.offset else self._write
            return _Wording("missing-offset", statement, advice, "Add the offset")
        if registers_in(meant, "block") and not registers_in(written, "block"):
            if self.new.isidentifier():
                statement = f"{self._subject} uses the local index `{old}`, which starts from 0 in every block."
                return _Wording("missing-offset", statement, f"Use the global index, {self._all_new()}.")
            statement = f"The block's offset is missing on {self.where}: `{old}` starts from 0 in every block."
            return _Wording("missing-offset", statement, self._write, "Add the block's offset")
        if loops := loops_in(meant) - loops_in(written):
            loop = self._kernel.where(min(loops, key=lambda each: each.depth).span)
            statement = f"The tile's offset is missing on {self.where}: `{old}` ignores the loop on {loop}."
            return _Wording("missing-offset", statement, self._write, "Add the tile's offset")
        return None

    def _adds_a_tile(self) -> bool:
        """Whether the new term is the number of a block or of a trip, times a tile's size."""
        first, *sizes = (formula_of(((name,),), self._written.scope) for name in self._rewrite.new[0])
        is_trip = isinstance(bare(first), Counter) and not launch_axes(first)
        return bool(register_of(first) or is_trip) and all(map(is_tile_size, sizes))

    def _missing_factor(self) -> _Wording | None:
        if len(self._rewrite.new) > 1 or len(self._rewrite.new[0]) == 1:
            return None
        size, register = self._rewrite.new[0][-1], register_of(self._written)
        if self._use.factors:
            statement = f"The stride is too short on {self.where}: a factor of `{size}` is missing{self.consequence}."
        elif register and register.name == "block":
            statement = f"The block's offset is wrong on {self.where}: `{self.old}` counts blocks, not their elements."
        else:
            statement = f"The stride is missing on {self.where}: each step of `{self.old}` moves the index by only 1."
        return _Wording("missing-stride", statement, f"Multiply `{self.old}` by `{size}`.", "Add the stride")

    # A size

    def _step(self) -> _Wording | None:
        counters = (each for each in all_in(self._outcome.footprints) if isinstance(each, Counter))
        loop = next((each.trip for each in counters if self._written.token in each.step.inputs), None)
        if loop is None or (self._use.factors and not _launch_size(self._meant)):
            return None
        if self._use.factors or (self._rewrite.form == Form.TERM and not _launch_size(self._meant)):
            return self._sibling("wrong-step", "Correct the step")
        defined = "" if loop.span == self._written.token.span else f" ({self.where})"
        statement = (
            f"The loop on {self._kernel.where(loop.span)} steps by `{self.old}`{defined}{_launch_size(self._written)}"
            f"{self.consequence or ', so threads repeat the same work'}."
        )
        advice = f"Step by `{self.new}`{_launch_size(self._meant)}."
        return _Wording("wrong-step", statement, advice, "Correct the step")

    def _stride(self) -> _Wording | None:
        factor = max(self._use.factors, key=lambda each: each.varies, default=None)
        if factor is None or (self._use.role == "limit" and not factor.varies):
            return None
        name, register = _quoted(factor, "the row"), register_of(factor)
        instead = f"{name} is multiplied by `{self.old}` instead of `{self.new}`"
        if register and register.name == "block" and (_launch_size(self._written) or _launch_size(self._meant)):
            statement = f"The block's offset is wrong on {self.where}: {instead}."
            if registers_in(self._written, "grid_dim"):
                statement += f" `{self.old}` counts blocks, not a block's threads."
            return _Wording("wrong-offset", statement, f"Use `{self.new}`.", "Correct the offset")
        is_of_tiles = is_constant(self._meant) and not registers_in(factor, "thread")
        statement = f"{'A stride' if is_of_tiles else 'The row stride'} is wrong on {self.where}: {instead}."
        return _Wording("wrong-stride", statement, f"Multiply {name} by `{self.new}`.", "Correct the stride")

    def _mirror(self) -> _Wording | None:
        if len(self._rewrite.new) == 1:
            return None
        statement = f"Off by one on {self.where}: the index counts down from `{self.old}`, one too high."
        return _Wording("off-by-one", statement, self._write)

    def _limit(self) -> _Wording | None:
        test = self._use.parent
        if not (self._use.role == "limit" and isinstance(test, Applied) and test.name in COMPARISONS and test.varies):
            return None
        tested = next(each for each in test.operands if each.varies)
        subject = f"{self._subject} tests {_quoted(tested, 'the index')} against"
        if any(loop.span == self._written.token.span for loop in loops_in(tested)):
            subject = f"The loop on {self.where} runs to"
        statement = f"{subject} `{self.old}` instead of `{self.new}`{self.consequence}."
        return _Wording("wrong-limit", statement, self._write, "Correct the limit")


def _quoted(formula: Formula, otherwise: str) -> str:
    return f"`{formula.token.text}`" if isinstance(formula, Mention) else otherwise


def _launch_size(formula: Formula) -> str:
    """What a size of the launch counts, after a comma; or else ""."""
    return _LAUNCH_SIZES[bool(registers_in(formula, "block_dim")), bool(registers_in(formula, "grid_dim"))]
