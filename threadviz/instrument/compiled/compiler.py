"""Numba's CPU compiler, less the work that the recorder and a kernel's thread do not need.

Numba optimises every function together with all that it calls, and makes machine code of the lot. The recorder is five
calls deep, so most of it would go through LLVM five times. Here only the outermost function does, the one that Python
calls. This is the one module that knows the names of Numba's passes, and how it finishes a library.
"""

import copy
import pickle
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from llvmlite import binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target

# These are for closures, comprehensions and array expressions, which our code does not have. Each walks the whole
# function several times all the same, and together they take a quarter of Numba's time on a long kernel.
_NEEDLESS_PASSES = ("with_lifting", "inline_closure_likes", "nopython_rewrites")

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _RememberingTypes:
    """Numba's typing context, with a memory for calls. Numba searches its templates afresh for every `+`, and twice."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        plain = [each.literal_type if isinstance(each, types.IntegerLiteral) else each for each in arguments]
        key = function, *plain
        if not keywords and key in self._signatures:
            return self._signatures[key]
        signature = self._context.resolve_function_type(function, arguments, keywords)
        if signature and not keywords and not any(isinstance(each, types.Literal) for each in signature.args):
            self._signatures[key] = signature  # no constant's value went into it
        return signature


class _ScalarCompiler(Compiler):  # type: ignore[misc]  # Numba ships no types
    """A compiler for functions of numbers and tuples."""

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _RememberingTypes(self.state.typingctx)
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [(step, title) for step, title in pipeline.passes if step.name() not in _NEEDLESS_PASSES]
        return [pipeline]


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A library that stays LLVM code, with only each function's own optimisation."""

    def add_ir_module(self, module: Any) -> None:
        """Take a module, less Numba's promise that no signed sum or product overflows. They then wrap round."""
        for function in module.functions:
            for block in function.blocks:
                for instruction in block.instructions:
                    if "nsw" in getattr(instruction, "flags", ()):
                        instruction.flags.remove("nsw")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        """Leave this to the caller."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def as_bitcode(self) -> bytes:
        self._ensure_finalized()
        return bytes(self._final_module.as_bitcode())

    @classmethod
    def from_bitcode(cls, bitcode: bytes) -> Self:
        library = cls(cpu_target.target_context.codegen(), "cached")
        library._final_module, library._finalized = llvm.parse_bitcode(bitcode), True
        return library


class Linkable(NamedTuple):
    """A compiled function that only compiled code can call. Its fields are named as in Numba's own result."""

    fndesc: Any
    signature: Any
    library: _LinkOnlyLibrary

    def to_bytes(self) -> bytes:
        description = copy.copy(self.fndesc)
        description.typemap = description.calltypes = None  # a caller needs neither, and they cannot be pickled
        return pickle.dumps((description, self.signature, self.library.as_bitcode()))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        description, signature, bitcode = pickle.loads(data)
        return cls(description, signature, _LinkOnlyLibrary.from_bitcode(bitcode))


def processor() -> str:
    """The processor that code is compiled for, with its features."""
    return str(cpu_target.target_context.codegen().magic_tuple())


def compile_for_linking(
    function: Callable[..., Any], arguments: tuple[Any, ...], result: Any = None, *, retypes: bool = True
) -> Linkable:
    """Compile a function of numbers and tuples for these types, in the midst of compiling its caller.

    Unless it `retypes` a variable, Numba need not rename its variables, which takes quadratic time.
    """
    flags = Flags()
    cpu_target.options.parse_as_flags(flags, _OPTIONS)
    flags.no_compile, flags.enable_ssa = True, retypes
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _LinkOnlyLibrary(target.codegen(), function.__qualname__)
    compiled = compile_extra(typing, target, function, arguments, result, flags, {}, library, _ScalarCompiler)
    return Linkable(compiled.fndesc, compiled.signature, library)
