"""Explicit signatures, such as `@cuda.jit("void(float32[:], int32)")`: they convert numbers and insist on arrays."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from threadviz.frontends.python.dtypes import dtype_of, element_dtype, numba_class
from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.values import ArrayRef, Items, Scalar, Value, cast, is_number
from threadviz.model.errors import KernelError, UnsupportedError
from threadviz.model.kernel import ArgumentType, ArrayType, ScalarType, TupleType

_KINDS = "buifc"  # a number converts to a later kind without losing its nature


class SignatureError(KernelError):
    """A kernel's arguments fit none of its signatures."""


@dataclass(frozen=True)
class Declared:
    """A function's declared signature, in Numba's own types. `result` is None where it is left to inference."""

    parameters: tuple[Any, ...]
    result: Any = None

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.parameters))})"


def declared_signatures(dispatcher: object) -> tuple[Declared, ...]:
    given = getattr(dispatcher, "declared_signatures", None)
    if given is None:
        # Nothing public tells a list of declared signatures from those that launches have compiled.
        closed = getattr(dispatcher, "specialized", False) or not getattr(dispatcher, "_can_compile", True)
        given = [compiled.signature for compiled in getattr(dispatcher, "overloads", {}).values()] if closed else []
    return tuple(map(_declared, given))


def _declared(signature: Any) -> Declared:
    parsed = _parse(signature) if isinstance(signature, str) else signature
    if not (isinstance(parsed, tuple) or hasattr(parsed, "return_type")):
        raise KernelError(f"`{signature}` is not a signature. Write it like `void(float32[:], int32)`.")
    declared = Declared(parsed) if isinstance(parsed, tuple) else Declared(tuple(parsed.args), parsed.return_type)
    if any(numba_class(each) in ("CPointer", "RawPointer") for each in declared.parameters):
        raise UnsupportedError(f"The pointer in the signature {declared} is not supported. Declare an array.")
    return declared


@cache
def _parse(text: str) -> Any:
    """A signature is a Python expression over Numba's types, and Numba too reads it with `eval`."""
    import numba  # whoever has declared a signature has it

    try:
        return eval(text, {"__builtins__": {}}, vars(numba.types))
    except Exception as error:
        raise KernelError(f"The signature `{text}` cannot be read: {error}.") from None


def cost(given: ArgumentType, declared: Any) -> int | None:
    """How far a kernel's argument is from a declared type, or None if a launch would refuse it."""
    match given:
        case ArrayType(dtype, ndim, layout):
            fits = numba_class(declared) == "Array" and declared.ndim == ndim and _same(element_dtype(declared), dtype)
            return 0 if fits and (declared.layout in ("A", layout) or (ndim == 1 and layout != "A")) else None
        case TupleType(items):
            return total_cost(items, declared.types) if "Tuple" in numba_class(declared) else None
        case ScalarType(dtype):
            wanted = dtype_of(declared)
            if wanted is None or (dtype.kind in "fc" and _KINDS.index(wanted.kind) < _KINDS.index(dtype.kind)):
                return None
            return (wanted != dtype) + (wanted.itemsize < dtype.itemsize) + 4 * (wanted.kind != dtype.kind)


def _same(first: Any, second: Any) -> bool:
    return first is not None and bool(first == second)  # to NumPy, None means float64


def total_cost(given: tuple[ArgumentType, ...], declared: tuple[Any, ...]) -> int | None:
    costs = [each for each in map(cost, given, declared) if each is not None]
    return sum(costs) if len(costs) == len(given) == len(declared) else None


def converted_type(given: ArgumentType, declared: Any) -> ArgumentType:
    if isinstance(given, TupleType):
        return TupleType(tuple(map(converted_type, given.items, declared.types)))
    dtype = dtype_of(declared)
    return given if dtype is None else ScalarType(dtype)


def accepts(value: Value, declared: Any) -> bool:
    """Whether a device function's argument can be converted to a declared type."""
    if isinstance(value, ArrayRef):
        array = numba_class(declared) == "Array"
        return array and declared.ndim == value.ndim and _same(element_dtype(declared), value.dtype)
    if isinstance(value, Items):
        types = declared.types if "Tuple" in numba_class(declared) else None
        return types is not None and len(types) == len(value.items) and all(map(accepts, value.items, types))
    return is_number(value) == (dtype_of(declared) is not None)


def convert(lowering: Lowering, value: Value, declared: Any) -> Value:
    if isinstance(value, Items) and accepts(value, declared):
        return Items(tuple(convert(lowering, *pair) for pair in zip(value.items, declared.types, strict=True)))
    dtype = dtype_of(declared)
    if dtype is not None and is_number(value):
        return Scalar(cast(lowering.code(value), dtype))
    return value
