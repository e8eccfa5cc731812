"""Finds the kernels of a source, and reads them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from threadviz.frontends.cuda_c.loose_lines import without_loose_lines
from threadviz.frontends.cuda_c.objections import Objection, Reason
from threadviz.frontends.cuda_c.parsing import libclang, syntax
from threadviz.frontends.cuda_c.parsing.instances import named_instance, naming_instance
from threadviz.frontends.cuda_c.parsing.libclang import TEMPLATE_PARAMETERS, Cursor, Kind, identity, kind
from threadviz.frontends.cuda_c.parsing.linker import Linker
from threadviz.frontends.cuda_c.parsing.nvcc import strict
from threadviz.frontends.cuda_c.parsing.nvcc.walk import objections_to
from threadviz.frontends.cuda_c.parsing.reader import TreeReader
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.text import PreparedText, prepare
from threadviz.frontends.cuda_c.tree import Extent, Variable
from threadviz.frontends.cuda_c.unit import DeclaredParameter, KernelRequest, ParsedKernel, Signature, Unit
from threadviz.model.errors import KernelError, ThreadvizError, UnsupportedError

_SHORT_SOURCE = 8_000  # bytes of source whose kernels are all read at once, which saves starting a second process

# Following a kernel's values shows whether such a variable does any harm. Often one lane sets it, and shuffles it.
_UNSET_ON_SOME_PATH = "-Wsometimes-uninitialized"


def _is_kernel(cursor: Cursor) -> bool:
    if kind(cursor) not in (Kind.FUNCTION, Kind.FUNCTION_TEMPLATE):
        return False
    kinds = libclang.child_kinds(cursor)
    return Kind.GLOBAL_ATTRIBUTE in kinds and Kind.BLOCK in kinds and libclang.template_of(cursor) is None


def _is_settable(cursor: Cursor) -> bool:
    """Whether `constants` can give a variable its values. The uses of a constant number are folded, so not that."""
    if kind(cursor) != Kind.VARIABLE:
        return False
    on_device = bool(libclang.child_kinds(cursor) & {Kind.CONSTANT_ATTRIBUTE, Kind.DEVICE_ATTRIBUTE})
    return on_device and (not cursor.type.is_const_qualified() or libclang.evaluate(cursor) is None)


def _signature(cursor: Cursor) -> Signature:
    children = list(cursor.get_children())
    named = (each for each in children if kind(each) == Kind.PARAMETER)
    parameters = tuple(
        DeclaredParameter(each.spelling or f"arg{position}", each.type.spelling) for position, each in enumerate(named)
    )
    needed = (each for each in children if kind(each) in TEMPLATE_PARAMETERS and "=" not in libclang.printed(each))
    template = tuple(each.spelling for each in needed) if kind(cursor) == Kind.FUNCTION_TEMPLATE else None
    return Signature(cursor.location.line, parameters, template)


class _DeviceParse:
    """A source as device code. `before_prelude` defines macros that change what our headers declare."""

    def __init__(self, request: KernelRequest, before_prelude: str = "") -> None:
        def prepared(unit: Source) -> PreparedText:
            text, prelude = prepare(
                unit, dict(request.macros), arranged=without_loose_lines, instance=request.kernel or ""
            )
            return PreparedText(text, before_prelude + prelude)

        self._request, ending = request, naming_instance(request.kernel)
        self.linker = Linker(request.source, prepared, ending)
        self.text, self.diagnostics, self.top = (
            self.linker.first.text,
            self.linker.first.diagnostics,
            self.linker.first.top,
        )
        self._end_of_source = len(self.text) - len(ending)

    def read_instance(self, template: Cursor) -> ParsedKernel:
        """The instance of a template that the request names."""
        # An error in the naming counts even if clang guessed its way on.
        naming = Extent(0, self._end_of_source + 1, len(self.text))
        return self.read_kernel([named_instance(self.top) or template], [naming])

    def read_kernel(self, overloads: list[Cursor], also: Sequence[Extent] = ()) -> ParsedKernel:
        """The kernel that has these definitions. Errors count in all that it reaches, and `also` in these extents."""
        try:
            return self._read_kernel(overloads, also)
        except ThreadvizError as error:
            return ParsedKernel(error=self.linker.parse_at(error.line).diagnostics.explain_reader_error(error))

    def _read_kernel(self, overloads: list[Cursor], also: Sequence[Extent]) -> ParsedKernel:
        cursor, warnings = overloads[-1], []
        for parse, extents in self.linker.reached(overloads).items():
            diagnostics = parse.diagnostics
            if errors := diagnostics.errors_in([*extents, *also]):
                return ParsedKernel(
                    error=diagnostics.explain(errors), lacks_macro=diagnostics.constants_may_cure(errors)
                )
            warnings += [each for each in diagnostics.warnings_in(extents) if each.option != _UNSET_ON_SOME_PATH]
        if kind(cursor) != Kind.FUNCTION or libclang.is_invalid(cursor):
            errors = self.diagnostics.errors
            return ParsedKernel(error=self.diagnostics.explain(errors) if errors else KernelError("No such instance."))
        if len(overloads) > 1:
            raise UnsupportedError(f"a second kernel with the name `{cursor.spelling}`", line=cursor.location.line)
        reader = TreeReader(syntax.DEVICE, self.linker)
        function = reader.function(cursor)
        self._check_variables(reader.variables.values())
        called = [each for each in self.linker.crossings if identity(each) in reader.functions]
        return self._as_nvcc_sees_it(cursor, called, ParsedKernel(function, tuple(warnings)))

    def _check_variables(self, used: Iterable[Variable]) -> None:
        """A launch is given its variables by name, and where two units have one name, those of the kernel's own."""
        own = {each.cursor.spelling for each in self.top if _is_settable(each.cursor) and each.cursor.is_definition()}
        for variable in used:
            if variable.unit and variable.at and variable.storage in ("static", "constant") and variable.name in own:
                what = f"a device variable `{variable.name}`, while the kernel's own file has another of that name"
                raise UnsupportedError(what, line=variable.at.line)

    @cached_property
    def _with_bounds(self) -> "_DeviceParse":
        return _DeviceParse(self._request, strict.WITH_BOUNDS)

    @cached_property
    def _with_variable_warp_size(self) -> "_DeviceParse":
        return _DeviceParse(self._request, strict.WITH_VARIABLE_WARP_SIZE)

    def _as_nvcc_sees_it(self, kernel: Cursor, called: list[Cursor], parsed: ParsedKernel) -> ParsedKernel:
        """The parsed kernel with nvcc's objections, and with its launch bound. It has `called` those of other units."""
        objections, bound = list(objections_to([kernel, *called], self.linker.locator, self.text)), None
        if b"__launch_bounds__" in self.text:
            declared = self._with_bounds.declarations_of(kernel)
            bound = strict.written_bound(declared)
            if bound is None and any(map(strict.has_launch_bounds, declared)):
                objections.append(Objection(Reason.UNREAD_BOUND, kernel.location.line, kernel.spelling))
        if b"warpSize" in self.text and (errors := self._with_variable_warp_size.diagnostics.errors):
            lines = strict.lines_that_need_warp_size(
                errors, self.linker.first.relevance.reach(kernel, self.linker.definition).extents
            )
            objections += [Objection(Reason.WARP_SIZE, line) for line in lines]
        return replace(parsed, objections=tuple(objections), launch_bound=bound or None)  # nvcc ignores a bound of 0

    def declarations_of(self, kernel: Cursor) -> list[Cursor]:
        """This parse's declarations of a kernel that another parse has found."""
        if instance := named_instance(self.top):
            return [instance.canonical, instance]
        functions = (each.cursor for each in self.top if kind(each.cursor) == Kind.FUNCTION)
        return [each for each in functions if each.get_usr() == kernel.get_usr()]


def _kernels_to_read(request: KernelRequest, signatures: dict[str, Signature], source_bytes: int) -> list[str]:
    if request.kernel is not None:
        return [request.kernel] if request.kernel.partition("<")[0] in signatures else []
    plain = [name for name, signature in signatures.items() if signature.template is None]
    return plain if source_bytes <= _SHORT_SOURCE or len(plain) == 1 else []


def read_unit(request: KernelRequest) -> Unit:
    parse = _DeviceParse(request)
    overloads: dict[str, list[Cursor]] = {}
    for name, cursor in parse.top:
        if _is_kernel(cursor):
            overloads.setdefault(name, []).append(cursor)
    signatures = {name: _signature(cursors[0]) for name, cursors in overloads.items()}
    kernels = {}
    for name in _kernels_to_read(request, signatures, len(request.source.unit_text)):
        plain, bracket, _ = name.partition("<")
        kernels[name] = parse.read_instance(overloads[plain][0]) if bracket else parse.read_kernel(overloads[name])
    stray = parse.diagnostics.stray_errors()
    declared = (each.cursor for unit in parse.linker.parsed for each in unit.top)
    settable = frozenset(each.spelling for each in declared if _is_settable(each))
    return Unit(parse.text, signatures, kernels, settable, parse.diagnostics.explain(stray) if stray else None)
