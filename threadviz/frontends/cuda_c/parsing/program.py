"""Finds the `main` of a source, and reads it with all that it uses."""

import re

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.diagnostics import KERNEL_FEATURES, Diagnostic, Diagnostics, named_feature
from threadviz.frontends.cuda_c.parsing.files import files_of
from threadviz.frontends.cuda_c.parsing.host import HostReader
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, Locator, kind
from threadviz.frontends.cuda_c.parsing.nvcc.walk import objections_to
from threadviz.frontends.cuda_c.parsing.relevance import Relevance, declarations
from threadviz.frontends.cuda_c.parsing.text import code_only, host_prelude, prepare
from threadviz.frontends.cuda_c.refusal import placed
from threadviz.frontends.cuda_c.tree import Extent
from threadviz.frontends.cuda_c.unit import MainRequest, ParsedProgram, Residence
from threadviz.model.errors import KernelError, ThreadvizError

# None of these is declared, so each first shows as an error that quotes its name.
_FEATURES = {
    "files": r"f?(?:open|close|read|write)|f(?:scanf|seek|tell|getc|ilesystem)|remove|mkdir|mmap|[io]?fstream",
    "other processes or the environment": r"system|popen|fork|exec[lv]\w*|kill|[gs]etenv",
    "the network": r"socket|connect|getaddrinfo|gethostbyname|sockaddr\w*|MPI_\w+",
    "host threads": r"pthread_\w+|omp_\w+",
    "a CUDA library": r"(?:cu(?:blas|fft|rand|sparse|solver|dnn)|npp|nccl|nvtx)\w*|thrust|cub",
    "CUDA graphs": r"cudaGraph\w*|cudaStream(?:Begin|End)Capture",
    "the CUDA driver API": r"cu[A-Z]\w+|CU[a-z]+",
    "textures and surfaces": r"cuda(?:Array|Texture|Surface|Resource|ChannelFormat|BindTexture)\w*|texture",
    "this part of the CUDA runtime": r"cuda[A-Z]\w+",
    "this part of the standard library": (
        r"string|stringstream|map|set|mt19937|random_device|unordered_\w+|qsort|sscanf|str[a-z]{3,4}|getopt|perror"
    ),
}


class _HostDiagnostics(Diagnostics):
    def feature(self, error: Diagnostic) -> str | None:
        if feature := named_feature(error, _FEATURES) or named_feature(error, KERNEL_FEATURES):
            return feature
        if found := re.search(r"named '(\w+)' in (?:namespace )?'(std\b[\w:]*)", error.message):
            return f"this part of the standard library (`{found[2]}::{found[1]}`)"
        return None


def _only_on_device(cursor: Cursor) -> bool:
    """Such a function is read with the kernels, in the compiler's other mode."""
    if kind(cursor) not in (Kind.FUNCTION, Kind.FUNCTION_TEMPLATE):
        return False
    kinds = libclang.child_kinds(cursor)
    return Kind.GLOBAL_ATTRIBUTE in kinds or (Kind.DEVICE_ATTRIBUTE in kinds and Kind.HOST_ATTRIBUTE not in kinds)


def _residence(variable: Cursor) -> Residence:
    kinds = libclang.child_kinds(variable)
    if not kinds & {Kind.DEVICE_ATTRIBUTE, Kind.CONSTANT_ATTRIBUTE}:
        return "host"
    return "managed" if Kind.ANNOTATION in kinds else "device"


def _matters_unused(variable: Cursor) -> bool:
    """A device variable carries values from launch to launch, and a call before `main` may do anything."""
    if _residence(variable) != "host":
        return True
    return any(kind(each) == Kind.CALL for each in libclang.descendants(variable))


def read_program(request: MainRequest) -> ParsedProgram:
    source = request.source
    prepared, prelude = prepare(source, {})
    text = prepared.encode()
    files = files_of(source, text)
    unit = libclang.parse(files, (prelude + host_prelude(source)).encode(), host=True)
    locator = Locator(unit, files)
    diagnostics = _HostDiagnostics(unit, locator, text, source)
    if pasted := diagnostics.pasted_wrapping():
        raise pasted
    top = [cursor for _, cursor in declarations(unit.cursor, locator)]
    main = next((c for c in top if c.spelling == "main" and kind(c) == Kind.FUNCTION and c.is_definition()), None)
    if main is None:
        if diagnostics.errors and re.search(r"\bmain\s*\(", code_only(prepared)):
            raise diagnostics.explain(diagnostics.stray_errors())
        raise KernelError("The source has no `main` function, so there is no program to run.")

    variables = [each for each in top if kind(each) == Kind.VARIABLE and each.is_definition()]
    variables = [each for each in variables if Kind.SHARED_ATTRIBUTE not in libclang.child_kinds(each)]
    roots = [main, *filter(_matters_unused, variables)]
    relevance = Relevance(top, locator, text)
    extents: list[Extent] = [at for root in roots for at in relevance.extents(root)] if diagnostics.all else []
    on_device = [at for each in top if _only_on_device(each) and (at := locator.extent(each))]
    extents = [at for at in extents if not any(outer.start <= at.start and at.end <= outer.end for outer in on_device)]
    broken = [each.spelling for each in top if _only_on_device(each) and libclang.is_invalid(each)]
    if any(re.search(rf"\b{re.escape(name)}\b[^;()]*<<<", code_only(prepared)) for name in broken):
        extents += on_device  # clang drops the launch of such a kernel without a word
    if errors := diagnostics.errors_in(extents):
        raise diagnostics.explain(errors)

    reader = HostReader(locator, text)
    try:
        function = reader.function(main)
        wanted = [each for each in variables if _matters_unused(each) or reader.has_read(each)]
        residences: dict[tree.Variable, Residence] = {}
        while len(residences) < len(wanted):  # an initializer may name further variables
            residences = {reader.variable(each): _residence(each) for each in wanted}
            wanted = [each for each in variables if reader.has_read(each)]
    except ThreadvizError as error:
        if "<dependent type>" in str(error) and diagnostics.errors:  # clang's stand-in for broken code
            raise diagnostics.explain(diagnostics.errors) from None
        raise placed(error, source) from None
    warnings, objections = diagnostics.warnings_in(extents), objections_to(main, locator, text)
    return ParsedProgram(text, function, residences, tuple(reader.launched), warnings, objections)
