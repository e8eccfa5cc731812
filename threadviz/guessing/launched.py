"""Puts a launch from the text in the place of the guessed one. What the host code does not show stays a guess."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace

from threadviz.analysis.causes.symbolic.polynomials import AXES
from threadviz.guessing.dense import count_of, probe_sizes
from threadviz.guessing.formulas import names_in, number_of, split_formula, substituted
from threadviz.guessing.host.values import Buffer, HostLaunch, Value, symbols_in, three_sides
from threadviz.guessing.launched_sizes import with_sizes
from threadviz.guessing.launches import covered_by_block
from threadviz.guessing.proposal import COUNT, INDICES, RANDOM, SHARED, ZEROS, Proposal, Setting
from threadviz.guessing.roles import is_called, macro_value, usual_integer
from threadviz.guessing.shapes import Shapes
from threadviz.guessing.usage import Usage
from threadviz.model.errors import KernelError
from threadviz.model.halves import dtype_named
from threadviz.model.launch import WARP_SIZE

_SQUARE_SIDE = 16
_PROBE = 2**20  # a size that fills whole blocks


def template_values(launch: HostLaunch, text: str) -> dict[str, str]:
    """A number for each symbol that a template's arguments, or a `case` around the launch, fix."""
    keys = symbols_in(*launch.template)
    symbols = {key: launch.symbols[key] for key in keys}
    values = {key: macro_value(each.name, text) if each.value is None else each.value for key, each in symbols.items()}
    for found in filter(None, (re.fullmatch(r"(_\d+) == (\d+)", each) for each in launch.conditions)):
        if launch.symbols[found[1]].origin != "literal":
            values[found[1]] = int(found[2])
    return {key: str(value) for key, value in values.items()}


def with_launch(guess: Proposal, launch: HostLaunch, usage: Usage, shapes: Shapes) -> Proposal:
    """`guess` is from the kernel's text alone, and `launch` has an argument for each of its parameters."""
    return _Merger(guess, launch, usage, shapes).proposal()


class _Merger:
    def __init__(self, guess: Proposal, launch: HostLaunch, usage: Usage, shapes: Shapes) -> None:
        self._guess, self._launch, self._usage, self._shapes = guess, launch, usage, shapes
        passed = {name: each for name, each in zip(guess.names, launch.arguments, strict=True) if isinstance(name, str)}
        self._buffers = {
            name: each for name, each in passed.items() if name in usage.arrays and isinstance(each, Buffer)
        }
        self._scalars = {name: each for name, each in passed.items() if self._is_usable(name, each)}
        self._host_shapes = {name: sides for name in self._buffers if self._is_tied(sides := self._host_shape(name))}
        self._block = three_sides(launch.block)
        self._meanings: dict[str, str | None] = dict(template_values(launch, guess.kernel.listing.text))
        """What each symbol becomes: a size's name, another formula, or None where nothing can stand for it."""
        self._sizes: dict[str, int | None] = {}
        """The sizes that come from symbols, with the values that the text gives them."""
        self._invented = [name for name in guess.sizes if name not in usage.scalars]
        """The guess's sizes that are no parameter of the kernel."""
        self._solved: dict[str, str] = {}
        """The host's formula for some of those."""

    def _is_usable(self, name: str, value: Value) -> bool:
        """Whether a scalar argument says more than the guess: a bare name of unknown value does not."""
        if name not in self._usage.scalars or not isinstance(value, str):
            return False
        is_free = any(self._launch.symbols[key].value is None for key in symbols_in(value))
        if is_free and "int" not in self._usage.scalars[name]:  # a free symbol is taken for a whole number
            passed = zip(self._guess.names, self._launch.arguments, strict=True)
            integers = [each for other, each in passed if "int" in self._usage.scalars.get(other, "")]
            return set(symbols_in(value)) <= set(symbols_in(self._launch.grid, *integers))
        if not is_free or value not in self._launch.symbols:
            return True
        others = [each for each in self._launch.arguments if isinstance(each, str) and each is not value]
        launch = self._launch
        is_needed = name in self._guess.sizes or value in symbols_in(
            launch.grid, launch.block, launch.shared_bytes, *others
        )
        in_subscripts = any(name in names for names in self._guess.subscript_names.values())
        return is_needed or (in_subscripts and name not in self._shapes.pitches)

    def _is_tied(self, sides: list[str]) -> bool:
        """Whether the launch shows what a shape's sizes are to the kernel. A size by itself could be anything."""
        launch = self._launch
        tied = symbols_in(launch.grid, launch.block, *self._scalars.values())
        loose = [key for key in symbols_in(*sides) if key not in tied and launch.symbols[key].value is None]
        return bool(sides) and not (loose and self._scalars)

    def _host_shape(self, name: str) -> list[str]:
        buffer = self._buffers[name]
        if buffer.nbytes:
            return [_divided(buffer.nbytes, dtype_named(self._usage.arrays[name].dtype).itemsize)]
        if buffer.layout.is_whole:
            return list(buffer.layout.sides.values())
        return [buffer.layout.count] if buffer.layout.count and self._usage.arrays[name].axes == 1 else []

    # What the symbols become

    def _solve_invented_sizes(self) -> None:
        """Where a side of the guess is a size that it made up, the host's side takes its place."""
        for name, buffer in self._buffers.items():
            guessed, shown = split_formula(self._guess.settings[name].formula), self._host_shapes.get(name)
            if shown:
                sides = dict(enumerate(shown)) if len(shown) == len(guessed) else {}
            else:
                sides = buffer.layout.sides if self._guess.kernel.language == "python" else {}
            for axis, side in sides.items():
                size = guessed[axis] if axis in range(-len(guessed), len(guessed)) else ""
                if size in self._invented and self._solved.setdefault(size, side) != side and self._is_asked(side):
                    self._meanings[side] = self._formula(self._solved[size])

    def _is_asked(self, formula: str) -> bool:
        return formula in self._launch.symbols and self._launch.symbols[formula].origin == "parameter"

    def _formula(self, value: Value) -> str | None:
        """A host's formula in the proposal's names."""
        if not isinstance(value, str):
            return None
        for key in names_in(value):
            if key not in self._meanings:
                self._meanings[key] = self._meaning(key)
        meanings = {key: meaning for key in names_in(value) if (meaning := self._meanings[key]) is not None}
        return substituted(value, meanings) if len(meanings) == len(names_in(value)) else None

    def _meaning(self, key: str) -> str | None:
        symbol = self._launch.symbols[key]
        if symbol.name in self._guess.macros:
            return symbol.name
        if key in symbols_in(*self._block) and self._only_tunes(key):
            if self._block.count(key) == 1:
                return f"blockDim.{AXES[self._block.index(key)]}"
            return str(symbol.value or (_SQUARE_SIDE if self._block.count(key) else 2 * WARP_SIZE))
        if symbol.value is not None:
            limits = {str(limit) for each in self._usage.bounds.values() for limit in each}
            is_limit = any(self._scalars[name] == key and name in names_in(*limits) for name in self._takers(key))
            is_size = (
                is_limit or self._is_in_shapes(key) or (self._takers(key) and key in symbols_in(self._launch.grid))
            )
            return self._new_size(key) if is_size and not _names_launch(symbol.name) else str(symbol.value)
        is_size = symbol.origin == "parameter" or any(is_called(symbol.name, role) for role in ("length", *AXES))
        is_size = is_size and not is_called(symbol.name, "blocks")
        return self._new_size(key) if is_size or self._takers(key) or self._is_in_shapes(key) else None

    def _only_tunes(self, key: str) -> bool:
        """Whether a symbol in the block is a free choice of the launcher's, and no size of the data."""
        symbol = self._launch.symbols[key]
        if is_called(symbol.name, "threads"):
            return True
        is_size = symbol.value is None and (self._takers(key) or usual_integer(symbol.name, 0))
        return not (is_size or self._is_in_shapes(key))

    def _takers(self, key: str) -> list[str]:
        """The scalar parameters that depend on a symbol."""
        return [name for name, value in self._scalars.items() if key in symbols_in(value)]

    def _is_in_shapes(self, key: str) -> bool:
        return key in symbols_in(*map(tuple, self._host_shapes.values()), *self._solved.values())

    def _new_size(self, key: str) -> str:
        """A size is called as the kernel calls it, if it is passed as it is."""
        symbol = self._launch.symbols[key]
        names = [name for name, value in self._scalars.items() if value == key]
        names.sort(key=lambda name: name != symbol.name)
        names += [name for name, side in self._solved.items() if side == key and not symbol.name.isidentifier()]
        name = names[0] if names else symbol.name
        while not names and (name in self._guess.types or name in self._sizes):
            name = re.sub(r"\W", "_", name) + "_"
        self._sizes[name] = symbol.value
        return name

    # The parts of the proposal

    def _block_sides(self) -> tuple[list[str], bool]:
        """The block's sides, and whether the text gives them all."""
        # A guessed side may be a size of the guess's own.
        guessed = [str(number_of(side, self._guess.sizes)) for side in split_formula(self._guess.block)]
        sides, is_given = [], True
        is_bare_name = self._launch.block in self._launch.symbols if isinstance(self._launch.block, str) else False
        for axis, side in enumerate(self._block):
            formula = self._formula(side)
            if formula == f"blockDim.{AXES[axis]}":
                value = self._launch.symbols[str(side)].value
                formula = None if value is None else str(value)
            if formula is None and is_bare_name and len(self._guess.axes) > 1:  # a `dim3` that is declared elsewhere
                return guessed, False
            if formula is None and len(self._guess.axes) == 1 and (number_of(guessed[axis]) or WARP_SIZE) < WARP_SIZE:
                guessed[axis] = str(min(2 * WARP_SIZE, self._usage.most_threads))  # launchers count on whole warps
            is_given &= formula is not None
            sides.append(formula or guessed[axis])
        return sides, is_given

    def _invented_by_launch(self, grid: list[str], known: Mapping[str, int]) -> dict[str, str]:
        """For a kernel that never learns the data's size: the size that the grid is made from, or all it covers."""
        formulas = {}
        for axis, found in self._shapes.axes.items():
            if (size := str(found.extent)) in self._invented and size not in formulas:
                covered, side = str(covered_by_block(found, axis)), grid[AXES.index(axis)]
                names = [name for name in names_in(side) if name in self._sizes]
                reach = number_of(f"({side}) * ({covered})", {**known, **dict.fromkeys(names, _PROBE)})
                is_made_from = len(names) == 1 and reach is not None and _PROBE // 4 <= reach <= 2 * _PROBE
                formulas[size] = names[0] if is_made_from else substituted(f"({side}) * ({covered})", {})
        return formulas

    def _scalar_setting(self, name: str, formula: str) -> Setting:
        """C converts a number to the parameter's type. In Python, the number's own type counts."""
        dtype = self._usage.scalars[name]
        if "int" in dtype and isinstance(number_of(formula, dict.fromkeys(names_in(formula), 1)), float):
            return Setting(f"int({formula})", dtype) if self._usage.declared else Setting(formula, "float64")
        return Setting(formula, dtype)

    def _array_setting(self, name: str, setting: Setting) -> Setting:
        buffer, array = self._buffers.get(name, Buffer()), self._usage.arrays[name]
        dtype = buffer.dtype if buffer.dtype and not self._usage.declared else setting.dtype
        is_placeholder = buffer.fill == ZEROS and not array.written  # the lines that fill it are not understood
        is_replaced = setting.fill == COUNT if buffer.fill == RANDOM else setting.fill != INDICES
        fill = buffer.fill if buffer.fill and is_replaced and not is_placeholder else setting.fill
        return replace(setting, dtype=dtype, fill=fill)

    def proposal(self) -> Proposal:
        guess, launch = self._guess, self._launch
        self._solve_invented_sizes()
        scalars = {name: formula for name, value in self._scalars.items() if (formula := self._formula(value))}
        shapes = {
            name: ", ".join(self._formula(side) or "" for side in sides) for name, sides in self._host_shapes.items()
        }
        block, has_block = self._block_sides()
        grid = [self._formula(side) or "" for side in three_sides(launch.grid)]
        shared = self._formula(launch.shared_bytes)
        given = [
            *shapes,
            *(name for name, each in scalars.items() if each != name),
            *["block"] * has_block,
            *["grid"] * all(grid),
        ]

        formulas = {name: self._formula(side) or name for name, side in self._solved.items()}
        if all(grid):
            sides = {f"blockDim.{axis}": number_of(side) or 1 for axis, side in zip(AXES, block, strict=True)}
            formulas = self._invented_by_launch(grid, sides) | formulas
        settings = {
            name: replace(each, formula=substituted(each.formula, formulas)) for name, each in guess.settings.items()
        }
        settings |= {name: self._array_setting(name, settings[name]) for name in self._usage.arrays}
        own = {name: self._scalar_setting(name, each) for name, each in scalars.items() if each != name}
        macros = {name: settings[name] for name in guess.macros}
        settings = macros | own | {name: each for name, each in settings.items() if name not in scalars}
        if shared and (SHARED in settings or shared != "0"):
            settings[SHARED] = Setting(shared, "int64")
            given.append(SHARED)

        every = formulas | scalars
        sizes = {name: size for name, size in guess.sizes.items() if name not in every or every[name] == name}
        proposal = replace(
            guess,
            sizes=sizes | {name: 1 if value is None else value for name, value in self._sizes.items()},
            settings=settings,
            grid=", ".join(grid) if all(grid) else substituted(guess.grid, every),
            block=", ".join(block),
            widths={name: substituted(width, formulas) for name, width in guess.widths.items()},
            one_block=guess.one_block and not all(grid),
            unguarded=(),
            ends_inside={},
            launch_line=launch.line,
            launch_checksum=launch.checksum,
            given=(*given, *(name for name, value in self._sizes.items() if value is not None)),
            notes=self._type_notes(),
        )
        proposal = self._with_copies(_with_shapes(proposal, shapes, self._usage))
        free = {name: self._is_any_value(name) for name in proposal.sizes if name not in proposal.given}
        return with_sizes(_without_unused_sizes(proposal), free, self._usage, self._shapes)

    def _is_any_value(self, size: str) -> bool:
        """Whether a size is a parameter of the launcher, and not only a name whose value was left out."""
        return any(self._meanings[key] == size and self._is_asked(key) for key in self._meanings)

    def _with_copies(self, proposal: Proposal) -> Proposal:
        """Add what the host's copies move, and the conditions under which it comes to the launch."""

        def is_known(formula: str | None) -> bool:
            return formula is not None and all(key in self._meanings for key in names_in(formula))

        def only(copies: "list[str | None] | tuple[str | None, ...]") -> str | None:
            return self._formula(copies[0]) if len(copies) == 1 and is_known(copies[0]) else None

        before = dict(zip(proposal.names, self._launch.copies_in, strict=True))
        shown = {name: buffer for name, buffer in self._buffers.items() if name in self._host_shapes}
        first = {id(buffer): name for name, buffer in reversed(self._buffers.items())}
        conditions = [self._formula(each) for each in self._launch.conditions if is_known(each)]
        return replace(
            proposal,
            copied_in={name: nbytes for name in shown if (nbytes := only(before[name]))},
            copied_back={name: nbytes for name, each in self._buffers.items() if (nbytes := only(each.copies_back))},
            aliases={name: first[id(each)] for name, each in self._buffers.items() if first[id(each)] != name},
            conditions=tuple(filter(None, conditions)),
        )

    def _type_notes(self) -> tuple[str, ...]:
        """C takes whatever bytes it is given, and the guess has only the signature's types."""
        return tuple(
            f"`{name}` is taken for {wanted}, as it is declared, but line {self._launch.line} passes {each.dtype}."
            for name, each in self._buffers.items()
            if self._usage.declared and each.dtype not in (None, wanted := self._usage.arrays[name].dtype)
        )


def _divided(nbytes: str, itemsize: int) -> str:
    """The elements in so many bytes, without the `* sizeof(float)` where the formula starts or ends with it."""
    match ast.parse(nbytes, mode="eval").body:
        case ast.BinOp(left=left, op=ast.Mult(), right=right) if str(itemsize) in map(ast.unparse, (left, right)):
            return ast.unparse(left if ast.unparse(right) == str(itemsize) else right)
    return nbytes if itemsize == 1 else substituted(f"({nbytes}) // {itemsize}", {})


def _names_launch(name: str) -> bool:
    return is_called(name, "threads") or is_called(name, "blocks")


def _with_shapes(proposal: Proposal, shapes: Mapping[str, str], usage: Usage) -> Proposal:
    """The proposal with the host's shapes. For a flat buffer of C, the guess's rows stay if they hold as much."""
    try:
        known = proposal.numbers(probe_sizes(proposal, usage))
    except KernelError:
        known = {}
    for name, shape in shapes.items():
        guessed = proposal.settings[name].formula
        has_rows = proposal.kernel.language == "c" and len(split_formula(guessed)) > len(split_formula(shape))
        if not (has_rows and "Dim." not in guessed and 0 < count_of(shape, known) == count_of(guessed, known)):
            proposal = proposal.changed(name, formula=shape)
    return proposal


def _without_unused_sizes(proposal: Proposal) -> Proposal:
    formulas = [proposal.grid, proposal.block, *proposal.widths.values(), *proposal.conditions]
    formulas += [*proposal.copied_in.values(), *proposal.copied_back.values()]
    used = {*proposal.types, *names_in(*formulas, *(each.formula for each in proposal.settings.values()))}
    return replace(proposal, sizes={name: size for name, size in proposal.sizes.items() if name in used})
