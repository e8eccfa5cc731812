"""The small changes by which an index may differ from the one that was meant."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, reduce
from itertools import combinations
from typing import Literal, NamedTuple

from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.analysis.causes.what_if.formulas import (
    UNKNOWN,
    Access,
    Applied,
    Counter,
    Formula,
    Given,
    KernelFormulas,
    Mention,
    Token,
    all_in,
    bare,
    is_constant,
    loops_in,
    number,
    operands_of,
    register_of,
    registers_in,
    sources_of,
)
from threadviz.analysis.causes.what_if.mentions import built_in_prefix
from threadviz.analysis.causes.what_if.values import Replacements, is_followed
from threadviz.model.kernel import Kernel, Space
from threadviz.model.source import Span

Role = Literal["step", "start", "index", "limit"]
"""What a token goes into: a loop's step or start, else an index, or else only a guard or a loop's test."""
_ROLES: tuple[Role, ...] = ("step", "start", "index", "limit")
_DIVISIONS = ("//", "quotient", ">>", "shift_right")
_USUAL_FACTORS = ("2", "3", "4")  # elements for each thread, or channels for each pixel

Sum = tuple[tuple[str, ...], ...]
"""New code, as a sum of products of names and numbers. A "-" may stand before either. The empty sum drops a term."""


class Form(IntEnum):
    """What a rewrite does. Of two that come to the same, the earlier is the better patch."""

    SIBLING = 0
    """It writes one name for another."""
    SWAP = 1
    """Two names change places."""
    TERM = 2
    """It adds an offset or a factor."""
    DROP = 3
    """It takes an offset away."""
    DEFINITIONS = 4
    """Two variables change values."""
    AXES = 5
    """Two axes of `blockIdx` change places throughout."""


class Use(NamedTuple):
    """A mention, with what is around it."""

    mention: Mention
    role: Role
    factors: tuple[Formula, ...]
    """The others of the product that it is a factor of."""
    parent: Formula | None


class _Place(NamedTuple):
    """Like a `Use`, for any formula."""

    formula: Formula
    role: Role
    parent: Formula | None = None
    factors: tuple[Formula, ...] = ()


@dataclass(frozen=True, eq=False)
class Rewrite:
    form: Form
    changes: Mapping[Token, Sum]
    use: Use
    """That of the first token."""
    definitions: tuple[tuple[str, Span], ...] = ()
    """Where two variables change values: each one's name, and the line that gives it its value."""

    @property
    def new(self) -> Sum:
        return self.changes[self.use.mention.token]

    @property
    def is_swap(self) -> bool:
        return self.form not in (Form.SIBLING, Form.TERM, Form.DROP)

    @property
    def offset(self) -> str:
        """The code that it adds to each of its tokens, if that is all that it does."""
        adds = all(code[1:] == ((token.text,),) for token, code in self.changes.items())
        return text_of(self.new[:1]) if adds else ""

    @cached_property
    def meant(self) -> Formula:
        """What the first token's new code stands for."""
        return formula_of(self.new, self.use.mention.scope)

    @property
    def replacements(self) -> Replacements:
        return dict.fromkeys(self.changes, lambda mention: formula_of(self.changes[mention.token], mention.scope))


def formula_of(code: Sum, scope: Mapping[str, Formula]) -> Formula:
    def folded(name: str, operands: Sequence[Formula]) -> Formula:
        return reduce(lambda left, right: Applied(name, (left, right)), operands)

    def named(name: str) -> Formula:
        if name.startswith("-"):
            return Applied("unary -", (named(name[1:]),))
        return number(int(name)) if name.isdigit() else scope.get(name, UNKNOWN)

    return folded("+", [folded("*", [named(name) for name in product]) for product in code] or [number(0)])


def text_of(code: Sum) -> str:
    return " + ".join(" * ".join(product) for product in code).replace("+ -", "- ")


def uses_in(accesses: Sequence[Access]) -> dict[Token, Use]:
    """The tokens that go into some accesses, each in the first of the roles that it has."""
    places = [_Place(index, "index") for access in accesses for index in access.indices]
    places += [_Place(guard, "limit") for access in accesses for guard in access.guards]
    uses, seen = dict[Token, Use](), set[tuple[Formula, Role]]()
    for place in places:
        formula, role = place.formula, place.role
        if (formula, role) in seen:
            continue
        seen.add((formula, role))
        places += _within(formula, role)
        if isinstance(formula, Mention) and is_followed(formula):
            use = Use(formula, role, place.factors, place.parent)
            uses[formula.token] = min(uses.get(formula.token, use), use, key=lambda each: _ROLES.index(each.role))
    return uses


def _within(formula: Formula, role: Role) -> list[_Place]:
    if isinstance(formula, Counter):
        return [_Place(formula.start, "start", formula), _Place(formula.step, "step", formula)]
    if len(product := operands_of(formula, "*")) > 1:
        return [_Place(each, role, formula, tuple(other for other in product if other is not each)) for each in product]
    return [_Place(part, role, formula) for part in formula.parts]


def _own_mentions(formula: Formula) -> Iterator[Mention]:
    """Those in a formula's own text, and not in the definitions of its variables."""
    if isinstance(formula, Mention):
        yield formula
    elif isinstance(formula, Applied):
        for operand in formula.operands:
            yield from _own_mentions(operand)


def global_axis(formula: Formula) -> int | None:
    """The axis along which a formula is `blockIdx * blockDim + threadIdx`, in any order and under any names."""
    terms = operands_of(bare(formula), "+")
    registers = [[register_of(factor) for factor in operands_of(bare(term), "*")] for term in terms]
    if any(None in product for product in registers):
        return None
    names = sorted(sorted(each.name for each in product if each) for product in registers)
    axes = {each.axis for product in registers for each in product if each}
    return axes.pop() if names == [["block", "block_dim"], ["thread"]] and len(axes) == 1 else None


def _rounded_down(accesses: Sequence[Access]) -> set[Token]:
    """The tokens of a count such as `n / TILE`, and all but the length of one such as `(n + 1) / TILE`.

    Another size there might make up for a remainder that is dropped, but only by luck.
    """
    tokens: set[Token] = set()
    for count in all_in(accesses):
        if isinstance(count, Applied) and count.name in _DIVISIONS and not count.varies:
            mentions = [mention.token for mention in _own_mentions(count)]
            tokens.update(mentions[1:] if isinstance(bare(count.operands[0]), Applied) else mentions)
    return tokens


class Rewrites:
    """The rewrites of the tokens that go into some of a kernel's accesses."""

    def __init__(self, kernel: Kernel, formulas: KernelFormulas, accesses: Sequence[Access]) -> None:
        self._kernel, self._formulas, self._accesses, self._prefix = kernel, formulas, accesses, built_in_prefix(kernel)
        self._uses, self._all_uses = uses_in(accesses), uses_in(formulas.accesses)
        self._axes = sorted({register.axis for register in kernel.registers})

    def __iter__(self) -> Iterator[Rewrite]:
        counts = _rounded_down(self._accesses)
        suspects = [use for token, use in self._uses.items() if token not in counts]
        suspects.sort(key=lambda use: (use.mention.token.span.line, use.mention.token.column))
        singles = list(
            {frozenset(each.changes.items()): each for use in suspects for each in self._singles(use)}.values()
        )
        yield from singles
        yield from _on_two_axes(singles)
        yield from _swaps(suspects)
        yield from self._exchanges()
        yield from self._in_tiles()
        yield from self.drops()

    def drops(self) -> Iterator[Rewrite]:
        """Those that take the offset of a block, a row or a tile out of an index, or out of all that have it."""
        mentions = [each for access in self._accesses for index in access.indices for each in _own_mentions(index)]
        for use in self._uses.values():
            is_offset = registers_in(use.mention, "block") or not registers_in(use.mention, "thread")
            if use.role == "index" and use.mention.varies and is_offset and (use.factors or _is_a_term(use)):
                alike = tuple(each.token for each in mentions if _is_alike(each, use.mention))
                for group in dict.fromkeys(
                    group for group in (*self._groups(use), alike) if use.mention.token in group
                ):
                    yield Rewrite(Form.DROP, dict.fromkeys(group, ()), use)

    def _in_tiles(self) -> Iterator[Rewrite]:
        """Those that write a thread's place in a tile with a halo, such as `ty - R`, for its place in the grid."""
        for access in (each for each in self._accesses if self._kernel.array(each.handle).space == Space.SHARED):
            mentions = (each for index in access.indices for each in _own_mentions(index))
            uses = [self._uses[each.token] for each in mentions if _is_global(each) and each.token in self._uses]
            if not uses:
                continue
            names = self._names(uses[0].mention)
            widths = ["1", *(name for name, each in names.items() if name.isidentifier() and is_constant(each))]
            for shift in (*widths, *(f"-{width}" for width in widths)):
                changes: dict[Token, Sum] = {}
                for use in uses:
                    local = _alias(names, self._built_in("threadIdx", min(launch_axes(use.mention))))
                    changes |= dict.fromkeys(self._groups(use)[-1], ((local,), (shift,)))
                yield Rewrite(Form.TERM, changes, uses[0])

    def _singles(self, use: Use) -> Iterator[Rewrite]:
        """Those that write one piece of code for one name."""
        names, groups = self._names(use.mention), self._groups(use)
        if use.mention.varies or use.mention.token.text == "0":
            codes = [*self._other_indices(use, names), *self._with_terms(use, names)]
        else:
            codes = list(self._other_sizes(use, names))
        for code in codes:
            form = Form.SIBLING if len(code) == len(code[0]) == 1 else Form.TERM
            yield from (Rewrite(form, dict.fromkeys(group, code), use) for group in groups)
            if code[1:] == ((use.mention.token.text,),) and (alike := self._lacking_block(use)):
                yield Rewrite(form, {token: (code[0], (token.text,)) for token in alike}, use)

    def _lacking_block(self, use: Use) -> list[Token]:
        """One token of each index of an array that no `blockIdx` goes into, if the first of several is that of `use`.

        A pointer that lacks its row's offset spoils them all, though each may be in a loop of its own.
        """
        by_array: dict[int, dict[Token, None]] = defaultdict(dict)
        for access in (each for each in self._accesses if not registers_in(each.offset, "block")):
            mentions = (each for each in _own_mentions(access.indices[-1]) if each.varies and each.token in self._uses)
            if term := next((each for each in mentions if _counts_elements(self._uses[each.token])), None):
                by_array[access.handle][term.token] = None
        groups = map(list, by_array.values())
        return next((group for group in groups if len(group) > 1 and group[0] == use.mention.token), [])

    def _groups(self, use: Use) -> list[tuple[Token, ...]]:
        """The token alone, and with those like it: on its line, in one access, or in the indices of one array."""
        token = use.mention.token
        if token.text[0].isdigit():
            return [(token,)]
        places = [[each.mention for each in self._all_uses.values() if each.mention.token.span == token.span]]
        by_array: dict[int, list[Mention]] = defaultdict(list)
        for access in self._accesses:
            indices = [each for index in access.indices for each in _own_mentions(index)]
            by_array[access.handle] += indices
            if use.mention.varies:
                places.append(indices + [each for guard in access.guards for each in _own_mentions(guard)])
        groups: list[tuple[Token, ...]] = [(token,)]
        for mentions in (*places, *by_array.values()):
            alike = {each.token for each in mentions if _is_alike(each, use.mention)}
            if token in alike:
                groups.append(tuple(sorted(alike, key=lambda each: (each.span.line, each.column))))
        return groups

    def _names(self, mention: Mention) -> dict[str, Formula]:
        """What could be written at a mention. An axis that the kernel never looks at can only be taken for another."""
        own, names = register_of(mention), {}
        for name, formula in mention.scope.items():
            register = register_of(formula)
            is_idle = (
                register
                and register.axis not in self._axes
                and not (own and own.name == register.name and mention.varies)
            )
            if is_followed(formula) and not is_idle:
                names[name] = formula
        return names

    def _built_in(self, name: str, axis: int) -> str:
        return f"{self._prefix}{name}.{AXES[axis]}"

    def _other_sizes(self, use: Use, names: Mapping[str, Formula]) -> Iterator[Sum]:
        mention, parent, old = use.mention, use.parent, use.mention.token.text
        if old[0].isdigit() and use.role != "step" and (use.role == "start" or old == "1"):
            return
        may_be_launch_size = use.role == "step" or has_launch_size(mention) or any(map(register_of, use.factors))
        for name, formula in names.items():
            is_other_size = not formula.varies and bare(formula) is not bare(mention)
            if is_other_size and (may_be_launch_size or not has_launch_size(formula)):
                yield ((name,),)
        for axis in self._axes if use.role == "step" else ():
            yield ((self._built_in("blockDim", axis), self._built_in("gridDim", axis)),)
        if use.role == "step" and not has_launch_size(mention):  # a pointer that should move on by whole rows
            yield from (((old, name),) for name, each in names.items() if not (each.varies or has_launch_size(each)))
        if isinstance(parent, Applied) and parent.name == "-" and parent.varies and parent.operands[0] is mention:
            yield (old,), ("-1",)  # a mirrored index

    def _other_indices(self, use: Use, names: Mapping[str, Formula]) -> Iterator[Sum]:
        mention = use.mention
        if mention.token.text == "0" and use.role == "limit":
            return
        tests = [
            each for each in self._all_uses.values() if each.role == "limit" and bare(each.mention) is bare(mention)
        ]
        for name, formula in names.items():
            leaves_untested = tests == [use] and sources_of(formula).isdisjoint(sources_of(mention))
            if formula.varies and bare(formula) is not bare(mention) and not leaves_untested:
                yield ((name,),)
        if is_compound(mention) and global_axis(mention) is None:
            for axis in registers_in(mention, "thread"):
                yield (
                    (self._built_in("blockIdx", axis), self._built_in("blockDim", axis)),
                    (self._built_in("threadIdx", axis),),
                )

    def _with_terms(self, use: Use, names: Mapping[str, Formula]) -> Iterator[Sum]:
        """The mention with a stride, or with the offset of a block, a tile or a row."""
        mention, old = use.mention, use.mention.token.text
        if not mention.varies or is_compound(mention):
            return
        sizes = [name for name, each in names.items() if not each.varies and not registers_in(each, "grid_dim")]
        sizes += {each.mention.token.text: None for each in self._all_uses.values() if _is_literal_factor(each)}
        sizes = [size for size in sizes if "/" not in size or size.endswith(")")]  # a factor before it would split it
        tiles = [size for size in sizes if is_tile_size(formula_of(((size,),), names))]
        if use.factors or _is_a_term(use):
            yield from (((old, size),) for size in (*sizes, *_USUAL_FACTORS))
        if not registers_in(mention, "thread") and not loops_in(mention):
            return
        beside = use.parent if use.parent and _is_a_term(use) else mention
        has_offset = registers_in(beside, "block")
        own = [each for each in self._accesses if mention in _own_mentions(each.indices[-1])]
        lacks_row = _counts_elements(use) and any(not registers_in(each.offset, "block") for each in own)
        is_outermost = lacks_row or (bool(own) and not use.factors)
        for axis in (each for each in self._axes if each not in has_offset and not registers_in(mention, "block")):
            block = _alias(names, self._built_in("blockIdx", axis))
            yield from (((block, size), (old,)) for size in (sizes if lacks_row else tiles))
        for name, formula in names.items():
            is_counter = isinstance(bare(formula), Counter)
            is_new = formula.varies and not sources_of(formula) & sources_of(beside)
            if is_new and (is_counter or (is_outermost and name.isidentifier())):
                yield from (((name, size), (old,)) for size in (sizes if is_outermost else tiles))
                yield (name,), (old,)

    def _exchanges(self) -> Iterator[Rewrite]:
        """Rewrites that swap all mentions of two values, each of which lies along one axis of the launch."""
        by_name: dict[tuple[str, Formula], list[Use]] = defaultdict(list)
        for use in self._all_uses.values():
            if len(launch_axes(use.mention)) == 1 and not loops_in(use.mention):
                by_name[use.mention.token.text, use.mention.value].append(use)
        for ((name, value), uses), ((other, its_value), its_uses) in combinations(by_name.items(), 2):
            is_alike = all(
                bool(registers_in(value, kind)) == bool(registers_in(its_value, kind)) for kind in ("thread", "block")
            )
            if not is_alike or launch_axes(value) == launch_axes(its_value):
                continue
            changes: dict[Token, Sum] = {use.mention.token: ((other,),) for use in uses}
            changes |= {use.mention.token: ((name,),) for use in its_uses}
            rewrite, lines = Rewrite(Form.AXES, changes, uses[0]), self._formulas.definitions
            if name.isidentifier() and other.isidentifier() and value in lines and its_value in lines:
                yield replace(
                    rewrite, form=Form.DEFINITIONS, definitions=((name, lines[value]), (other, lines[its_value]))
                )
            elif "blockIdx" in name and "blockIdx" in other:
                yield rewrite


def _on_two_axes(singles: Sequence[Rewrite]) -> Iterator[Rewrite]:
    """Rewrites that make both the row and the column local, or both global."""
    by_change: dict[tuple[Form, bool], list[Rewrite]] = defaultdict(list)
    for each in singles:
        written, meant = each.use.mention, each.meant
        local, whole = (written, meant) if register_of(written) else (meant, written)
        is_pair = register_of(local) and launch_axes(whole) == registers_in(local, "thread") == registers_in(
            whole, "block"
        )
        if is_pair and registers_in(whole, "thread") and not loops_in(whole):
            by_change[each.form, local is written].append(each)
    for rewrites in by_change.values():
        for one, other in combinations(rewrites, 2):
            is_near = abs(one.use.mention.token.span.line - other.use.mention.token.span.line) <= 1
            if is_near and launch_axes(one.meant) != launch_axes(other.meant):
                yield replace(one, changes={**one.changes, **other.changes})


def _swaps(suspects: Sequence[Use]) -> Iterator[Rewrite]:
    """Rewrites that swap two names on one line, or two axes of a built-in variable on neighbouring lines."""
    names = [use for use in suspects if not (use.mention.token.text[0].isdigit() or is_compound(use.mention))]
    for use, other in combinations(names, 2):
        first, second = use.mention, other.mention
        registers = register_of(first), register_of(second)
        are_axes = all(registers) and len({each.name for each in registers if each}) == 1
        is_near = second.token.span.line - first.token.span.line <= are_axes
        if is_near and first.varies == second.varies and bare(first) is not bare(second):
            yield Rewrite(Form.SWAP, {first.token: ((second.token.text,),), second.token: ((first.token.text,),)}, use)


def is_compound(mention: Mention) -> bool:
    """Whether a token is a whole sum or product of built-in variables."""
    return not is_constant(mention) and bool(set("+*") & set(mention.token.text))


def _is_alike(one: Mention, other: Mention) -> bool:
    return one.token.text == other.token.text and bare(one) is bare(other)


def _is_global(mention: Mention) -> bool:
    """Whether a value is a thread's place in the grid, along one axis."""
    threads = registers_in(mention, "thread")
    return len(threads) == 1 and threads == registers_in(mention, "block")


def _counts_elements(use: Use) -> bool:
    """Whether a mention has no factor, but for the size of an element, which C's pointers add unseen."""
    return all(isinstance(factor, Given) and is_constant(factor) for factor in use.factors)


def _is_literal_factor(use: Use) -> bool:
    return use.mention.token.text.isdigit() and any(factor.varies for factor in use.factors)


def launch_axes(formula: Formula) -> set[int]:
    return registers_in(formula, "thread") | registers_in(formula, "block")


def has_launch_size(formula: Formula) -> bool:
    return bool(registers_in(formula, "block_dim") or registers_in(formula, "grid_dim"))


def _is_a_term(use: Use) -> bool:
    """Whether a mention is added to a number or to a pointer."""
    return isinstance(use.parent, Applied) and use.parent.name in ("+", "advance")


def is_tile_size(formula: Formula) -> bool:
    """Whether a value is made of constants and the block's size alone."""
    leaves = (each for each in formula.walk() if not each.parts)
    return all(is_constant(leaf) or registers_in(leaf, "block_dim") for leaf in leaves)


def _alias(names: Mapping[str, Formula], built_in: str) -> str:
    """The user's own name for a built-in variable, such as `bx`, or else CUDA's."""
    own = (name for name, formula in names.items() if name.isidentifier() and bare(formula) is names[built_in])
    return next(own, built_in)
