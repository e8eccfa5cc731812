"""Finds the kernels of a source, and reads them."""

from dataclasses import replace
from functools import cached_property

from threadviz.frontends.cuda_c.objections import Objection, Reason
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.diagnostics import Diagnostics
from threadviz.frontends.cuda_c.parsing.files import files_of
from threadviz.frontends.cuda_c.parsing.libclang import TEMPLATE_PARAMETERS, Cursor, Kind, Locator, kind
from threadviz.frontends.cuda_c.parsing.nvcc import strict
from threadviz.frontends.cuda_c.parsing.nvcc.walk import objections_to
from threadviz.frontends.cuda_c.parsing.relevance import Relevance, declarations
from threadviz.frontends.cuda_c.parsing.statements import Reader
from threadviz.frontends.cuda_c.parsing.text import prepare
from threadviz.frontends.cuda_c.refusal import placed
from threadviz.frontends.cuda_c.tree import Extent
from threadviz.frontends.cuda_c.unit import KernelRequest, ParsedKernel, Signature, Unit
from threadviz.model.errors import KernelError, ThreadvizError, UnsupportedError

_SHORT = 8_000  # bytes of source whose kernels are all read at once, which saves starting a second process
_CHOSEN = "__threadviz_chosen"


def _is_kernel(cursor: Cursor) -> bool:
    if kind(cursor) not in (Kind.FUNCTION, Kind.FUNCTION_TEMPLATE):
        return False
    kinds = libclang.child_kinds(cursor)
    return Kind.GLOBAL_ATTRIBUTE in kinds and Kind.BLOCK in kinds and libclang.template_of(cursor) is None


def _is_settable(cursor: Cursor) -> bool:
    if kind(cursor) != Kind.VARIABLE or not libclang.child_kinds(cursor) & {
        Kind.CONSTANT_ATTRIBUTE,
        Kind.DEVICE_ATTRIBUTE,
    }:
        return False
    return not cursor.type.is_const_qualified() or libclang.evaluate(cursor) is None  # else its uses are folded


def _signature(cursor: Cursor) -> Signature:
    children = list(cursor.get_children())
    named = (each for each in children if kind(each) == Kind.PARAMETER)
    parameters = tuple((each.spelling or f"arg{n}", each.type.spelling) for n, each in enumerate(named))
    needed = (each for each in children if kind(each) in TEMPLATE_PARAMETERS and "=" not in libclang.printed(each))
    template = tuple(each.spelling for each in needed) if kind(cursor) == Kind.FUNCTION_TEMPLATE else None
    return Signature(cursor.location.line, parameters, template)


class _Source:
    def __init__(self, request: KernelRequest, before_prelude: str = "") -> None:
        """`before_prelude` defines macros that change what our headers declare."""
        self._request, self._source = request, request.source
        text, prelude = prepare(request.source, dict(request.macros))
        self._end = len(text.encode())
        if request.kernel and "<" in request.kernel:  # naming an instance makes clang build it
            text += f"\n\n;auto *{_CHOSEN} = &{request.kernel};\n"
        self.text = text.encode()
        files = files_of(request.source, self.text)
        self._unit = libclang.parse(files, (before_prelude + prelude).encode())
        self._locator = Locator(self._unit, files)
        self.diagnostics = Diagnostics(self._unit, self._locator, self.text, request.source)
        self.top = list(declarations(self._unit.cursor, self._locator))
        self._relevance = Relevance([cursor for _, cursor in self.top], self._locator, self.text)

    def instance(self, template: Cursor) -> ParsedKernel:
        naming = [Extent(0, self._end + 1, len(self.text))]  # an error here counts even if clang guessed its way on
        return self.kernel([self._chosen() or template], naming)

    def _chosen(self) -> Cursor | None:
        """The instance of a template that the request names."""
        chosen = (each for name, top in self.top if name == _CHOSEN for each in libclang.descendants(top))
        for cursor in chosen:
            if kind(cursor) == Kind.NAME and cursor.referenced and kind(cursor.referenced) == Kind.FUNCTION:
                return cursor.referenced.get_definition() or cursor.referenced
        return None

    def kernel(self, overloads: list[Cursor], also: list[Extent] | None = None) -> ParsedKernel:
        diagnostics, cursor = self.diagnostics, overloads[-1]
        extents = [at for each in overloads for at in self._relevance.extents(each)] if diagnostics.all else []
        if errors := diagnostics.errors_in(extents + (also or [])):
            return ParsedKernel(error=diagnostics.explain(errors), lacks_macro=diagnostics.constants_may_cure(errors))
        if kind(cursor) != Kind.FUNCTION or libclang.is_invalid(cursor):
            error = diagnostics.explain(diagnostics.errors) if diagnostics.errors else KernelError("No such instance.")
            return ParsedKernel(error=error)
        try:
            if len(overloads) > 1:
                raise UnsupportedError(f"a second kernel with the name `{cursor.spelling}`", line=cursor.location.line)
            function = Reader(self._locator, self.text).function(cursor)
            return self._as_nvcc_sees_it(cursor, ParsedKernel(function, diagnostics.warnings_in(extents)))
        except ThreadvizError as error:
            if "<dependent type>" in str(error) and diagnostics.errors:  # clang's stand-in for broken code
                return ParsedKernel(error=diagnostics.explain(diagnostics.errors))
            return ParsedKernel(error=placed(error, self._source))

    @cached_property
    def _with_bounds(self) -> "_Source":
        return _Source(self._request, strict.WITH_BOUNDS)

    @cached_property
    def _with_variable_warp_size(self) -> "_Source":
        return _Source(self._request, strict.WITH_VARIABLE_WARP_SIZE)

    def _as_nvcc_sees_it(self, kernel: Cursor, reading: ParsedKernel) -> ParsedKernel:
        """Add nvcc's objections and the launch bound to a kernel's reading."""
        objections, bound = list(objections_to(kernel, self._locator, self.text)), None
        if b"__launch_bounds__" in self.text:
            declared = self._with_bounds._declarations_of(kernel)
            bound = strict.written_bound(declared)
            if bound is None and any(map(strict.has_launch_bounds, declared)):
                objections.append(Objection(Reason.UNREAD_BOUND, kernel.location.line, kernel.spelling))
        if b"warpSize" in self.text and (errors := self._with_variable_warp_size.diagnostics.errors):
            lines = strict.lines_that_need_warp_size(errors, self._relevance.extents(kernel))
            objections += [Objection(Reason.WARP_SIZE, line) for line in lines]
        return replace(reading, objections=tuple(objections), launch_bound=bound or None)  # nvcc ignores a bound of 0

    def _declarations_of(self, kernel: Cursor) -> list[Cursor]:
        """This parse's declarations of a kernel that another parse has found."""
        if instance := self._chosen():
            return [instance.canonical, instance]
        return [each for _, each in self.top if kind(each) == Kind.FUNCTION and each.get_usr() == kernel.get_usr()]


def read_unit(request: KernelRequest) -> Unit:
    source = _Source(request)
    kernels: dict[str, list[Cursor]] = {}
    for name, cursor in source.top:
        if _is_kernel(cursor):
            kernels.setdefault(name, []).append(cursor)
    signatures = {name: _signature(overloads[0]) for name, overloads in kernels.items()}
    if request.kernel is None:
        plain = [name for name, signature in signatures.items() if signature.template is None]
        wanted = plain if len(source.text) <= _SHORT or len(plain) == 1 else []
    else:
        wanted = [request.kernel] if request.kernel.partition("<")[0] in kernels else []
    readings = {
        name: source.instance(kernels[name.partition("<")[0]][0]) if "<" in name else source.kernel(kernels[name])
        for name in wanted
    }
    stray = source.diagnostics.stray_errors()
    settable = frozenset(cursor.spelling for _, cursor in source.top if _is_settable(cursor))
    return Unit(source.text, signatures, readings, settable, source.diagnostics.explain(stray) if stray else None)
