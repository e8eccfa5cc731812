"""Parsing, and the parts of libclang that its Python binding lacks."""

# ruff: noqa: SLF001 - the binding's private names are used here and nowhere else, behind a version bound and a test

import ctypes
import os
import threading
import time
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from clang import cindex

from threadviz.frontends.cuda_c.parsing.files import ANGLED, PRELUDE, Files
from threadviz.frontends.cuda_c.parsing.lookups import HAS_INCLUDE
from threadviz.frontends.cuda_c.refusal import printable
from threadviz.frontends.cuda_c.tree import Extent

Cursor = Any
Type = Any

_PARSE_SECONDS = 1.5  # of processor time; a source of the largest size takes a fraction of that
_WATCH_SECONDS = 0.02  # between two looks at that time
_GAVE_UP = 2  # the exit status that `process.py` reports as too much for the compiler
_FLAGS = (
    *("-x", "cuda", "--cuda-gpu-arch=sm_75", "--target=x86_64-unknown-linux-gnu"),
    *("-nocudainc", "-nocudalib", "-nostdinc", "--cuda-path=/nonexistent"),  # the same with or without a toolkit
    *("-ferror-limit=0", "-fspell-checking", "-Wall", "-Wfor-loop-analysis", "-Wno-register", "-Wno-c++11-narrowing"),
    *("-ivfsoverlay", str(Path(__file__).with_name("no_disk.yaml"))),
)


class Kind(IntEnum):
    """Cursor kinds by number, since the binding raises on those that it does not know."""

    UNEXPOSED_DECLARATION = 1
    STRUCT = 2
    UNION = 3
    CLASS = 4
    ENUM = 5
    FIELD = 6
    ENUMERATOR = 7
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    METHOD = 21
    NAMESPACE = 22
    LINKAGE = 23
    CONSTRUCTOR = 24
    DESTRUCTOR = 25
    CONVERSION = 26
    TYPE_PARAMETER = 27
    VALUE_PARAMETER = 28
    TEMPLATE_PARAMETER = 29
    FUNCTION_TEMPLATE = 30
    CLASS_TEMPLATE = 31
    PARTIAL_SPECIALIZATION = 32
    BASE = 44
    NAMESPACE_NAME = 46
    MEMBER_NAME = 47
    IMPLICIT = 100
    NAME = 101
    MEMBER = 102
    CALL = 103
    STRING = 109
    PARENTHESES = 111
    UNARY = 112
    SUBSCRIPT = 113
    BINARY = 114
    COMPOUND_ASSIGN = 115
    CONDITIONAL = 116
    C_CAST = 117
    COMPOUND_LITERAL = 118
    BRACES = 119
    STATEMENT_EXPRESSION = 121
    GNU_NULL = 123
    STATIC_CAST = 124
    REINTERPRET_CAST = 126
    CONST_CAST = 127
    FUNCTIONAL_CAST = 128
    NULLPTR = 131
    THIS = 132
    THROW = 133
    NEW = 134
    DELETE = 135
    SIZEOF = 136
    LAMBDA = 144
    ATTRIBUTED = 200
    LABEL = 201
    BLOCK = 202
    CASE = 203
    DEFAULT = 204
    IF = 205
    SWITCH = 206
    WHILE = 207
    DO = 208
    FOR = 209
    GOTO = 210
    CONTINUE = 212
    BREAK = 213
    RETURN = 214
    ASM = 215
    RANGE_FOR = 225
    EMPTY = 230
    DECLARATIONS = 231
    ANNOTATION = 406
    CONSTANT_ATTRIBUTE = 412
    DEVICE_ATTRIBUTE = 413
    GLOBAL_ATTRIBUTE = 414
    HOST_ATTRIBUTE = 415
    SHARED_ATTRIBUTE = 416
    STATIC_ASSERT = 602
    FRIEND = 603


class TypeKind(IntEnum):
    """Kinds of type by number, for the same reason. The integers of each sign lie between the two that are named."""

    VOID = 2
    BOOL = 3
    FIRST_UNSIGNED = 4
    UNSIGNED_LONG_LONG = 11
    FIRST_SIGNED = 13
    LONG_LONG = 19
    FLOAT = 21
    DOUBLE = 22
    LONG_DOUBLE = 23
    NULLPTR = 24
    POINTER = 101
    LVALUE_REFERENCE = 103
    RVALUE_REFERENCE = 104
    RECORD = 105
    ENUM = 106
    FUNCTION = 111
    ARRAY = 112
    OPEN_ARRAY = 114
    VARIABLE_ARRAY = 115


RECORDS = (Kind.STRUCT, Kind.UNION, Kind.CLASS)
TEMPLATE_PARAMETERS = (Kind.TYPE_PARAMETER, Kind.VALUE_PARAMETER, Kind.TEMPLATE_PARAMETER)
METHODS = (Kind.METHOD, Kind.CONVERSION)
FUNCTIONS = (Kind.FUNCTION, Kind.CONSTRUCTOR, *METHODS)
CASTS = (Kind.C_CAST, Kind.STATIC_CAST, Kind.REINTERPRET_CAST, Kind.CONST_CAST, Kind.FUNCTIONAL_CAST)


def _function(name: str, result: Any, *parameters: Any) -> Any:
    """One of libclang's C functions, by its name without `clang_`."""
    return ctypes.CFUNCTYPE(result, *parameters)((f"clang_{name}", cindex.conf.lib))


_HANDLE, _UNSIGNED = ctypes.c_void_p, ctypes.POINTER(ctypes.c_uint)
_binary_kind = _function("getCursorBinaryOperatorKind", ctypes.c_int, cindex.Cursor)
_unary_kind = _function("getCursorUnaryOperatorKind", ctypes.c_int, cindex.Cursor)
_evaluate = _function("Cursor_Evaluate", _HANDLE, cindex.Cursor)
_result_kind = _function("EvalResult_getKind", ctypes.c_int, _HANDLE)
_as_integer = _function("EvalResult_getAsLongLong", ctypes.c_longlong, _HANDLE)
_as_float = _function("EvalResult_getAsDouble", ctypes.c_double, _HANDLE)
_dispose = _function("EvalResult_dispose", None, _HANDLE)
_initializer = _function("Cursor_getVarDeclInitializer", cindex.Cursor, cindex.Cursor)
_printed = _function("getCursorPrettyPrinted", cindex._CXString, cindex.Cursor, _HANDLE)
_file_location = _function(
    "getFileLocation", None, cindex.SourceLocation, ctypes.POINTER(_HANDLE), _UNSIGNED, _UNSIGNED, _UNSIGNED
)
is_invalid = _function("isInvalidDeclaration", ctypes.c_uint, cindex.Cursor)
is_inline = _function("Cursor_isFunctionInlined", ctypes.c_uint, cindex.Cursor)
_linkage = _function("getCursorLinkage", ctypes.c_int, cindex.Cursor)
_EXTERNAL = 4  # of clang's kinds of linkage
has_static_storage = _function("Cursor_hasVarDeclGlobalStorage", ctypes.c_int, cindex.Cursor)
template_argument_kind = _function("Cursor_getTemplateArgumentKind", ctypes.c_int, cindex.Cursor, ctypes.c_uint)
is_anonymous_member = _function("Cursor_isAnonymousRecordDecl", ctypes.c_uint, cindex.Cursor)
_RESULT_READERS = {1: _as_integer, 2: _as_float}  # by clang's kind of result

# In the order of clang's enumerations, which start at 1.
_BINARY = (
    *(".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|"),
    *("&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", ","),
)
_UNARY = ("x++", "x--", "++x", "--x", "&", "*", "+", "-", "~", "!", "__real__", "__imag__", "__extension__", "co_await")


def parse(files: Files, prelude: bytes, standard: str, *, host: bool = False) -> Any:
    """Clang's translation unit for the files. If parsing takes too long, the process ends."""
    finished = threading.Event()
    deadline = time.process_time() + _PARSE_SECONDS

    def watch() -> None:
        while not finished.wait(_WATCH_SECONDS):
            if time.process_time() > deadline:
                os._exit(_GAVE_UP)

    threading.Thread(target=watch, daemon=True).start()
    flags = [
        *_FLAGS,
        f"-std={standard}",
        f"--cuda-{'host' if host else 'device'}-only",
        "-I",
        ANGLED,
        "-include",
        PRELUDE,
    ]
    flags += [f"-fmacro-prefix-map={path}={printable(name)}" for path, name in files.shown.items()]
    texts = [*files.own.items(), *files.stubs.items(), (PRELUDE, prelude + HAS_INCLUDE.encode())]
    try:
        return cindex.Index.create().parse(next(iter(files.own)), flags, texts)
    except cindex.TranslationUnitLoadError:  # clang crashed, and recovered
        os._exit(_GAVE_UP)
    finally:
        finished.set()


class FilePosition(NamedTuple):
    """A place in the text of the whole source."""

    line: int
    offset: int
    """In bytes."""


class Locator:
    """Finds places in the user's text. Inside a macro that is its argument, or else where it is used."""

    def __init__(self) -> None:
        self._files: dict[int | None, Any] = {}
        """Each has its unit, which must live on so that no other file gets its address."""

    def add(self, unit: Any, files: Files) -> None:
        """From now on, know the user's files in this translation unit too."""
        self._files |= {ctypes.cast(unit.get_file(name).obj, _HANDLE).value: unit for name in files.own}

    def position(self, location: Any) -> FilePosition | None:
        """Where one of clang's locations is, or None if it is in our own headers."""
        file, line, offset = _HANDLE(), ctypes.c_uint(), ctypes.c_uint()
        _file_location(location, file, line, None, offset)
        return FilePosition(line.value, offset.value) if file.value in self._files else None

    def extent(self, cursor: Cursor) -> Extent | None:
        start, end = self.position(cursor.extent.start), self.position(cursor.extent.end)
        return Extent(start.line, start.offset, max(start.offset, end.offset)) if start and end else None


def inclusions(unit: Any, locator: Locator) -> list[tuple[str, int]]:
    """The path of each file that the user's text has included, and the line that did. `#if` may have hidden others.

    The binding's `get_includes` keeps locations that are gone by the time that it returns.
    """
    found = []

    def visit(file: Any, includers: Any, depth: int, _: object) -> None:
        if depth and (position := locator.position(includers.contents)):
            found.append((cindex.File(file).name, position.line))

    cindex.conf.lib.clang_getInclusions(unit, cindex.callbacks["translation_unit_includes"](visit), None)
    return found


def kind(cursor: Cursor) -> int:
    return int(cursor._kind_id)


def type_kind(declared: Type) -> int:
    """The kind of a type, seen through its typedefs."""
    return int(declared.get_canonical()._kind_id)


def identity(declaration: Cursor) -> int:
    """A number that all cursors of one declaration share."""
    return int(declaration.data[0])


def has_external_linkage(declaration: Cursor) -> bool:
    return bool(_linkage(declaration) == _EXTERNAL)


def defines(declaration: Cursor) -> bool:
    """Whether it is a definition. Clang does not say that of a function whose head has an error."""
    return bool(declaration.is_definition()) or Kind.BLOCK in child_kinds(declaration)


def is_same_statement(first: Cursor, second: Cursor) -> bool:
    """Whether two cursors are one statement, though they may have been reached from different declarations."""
    return bool(first.data[1] == second.data[1])


def is_expression(cursor: Cursor) -> bool:
    return Kind.IMPLICIT <= kind(cursor) < Kind.ATTRIBUTED


def operands(cursor: Cursor) -> list[Cursor]:
    """The cursor's children that are expressions."""
    return [child for child in cursor.get_children() if is_expression(child)]


def child_kinds(cursor: Cursor) -> set[int]:
    return {kind(child) for child in cursor.get_children()}


def descendants(cursor: Cursor) -> Iterator[Cursor]:
    """The cursor and all below it, in source order."""
    pending = [cursor]
    while pending:
        yield (current := pending.pop())
        pending += reversed(list(current.get_children()))


def operator(cursor: Cursor) -> str:
    """How a unary or a binary operator is written. In `++` and `--`, an `x` stands for the operand."""
    return str(_UNARY[_unary_kind(cursor) - 1] if kind(cursor) == Kind.UNARY else _BINARY[_binary_kind(cursor) - 1])


def evaluate(cursor: Cursor) -> int | float | None:
    """The value of a constant expression. It drops side effects, so ask only where there are none."""
    if not (result := _evaluate(cursor)):
        return None
    reader = _RESULT_READERS.get(_result_kind(result))
    value = reader(result) if reader else None
    _dispose(result)
    return value


def initializer(variable: Cursor) -> Cursor | None:
    found = _initializer(variable)
    found._tu = variable.translation_unit
    return found if is_expression(found) else None


def template_of(declaration: Cursor) -> Cursor | None:
    """The template that a declaration is an instance of, if it is one."""
    return cindex.conf.lib.clang_getSpecializedCursorTemplate(declaration)


def printed(declaration: Cursor) -> str:
    """The declaration as clang would write it, with its macros expanded."""
    return str(cindex._CXString.from_result(_printed(declaration, None)))
