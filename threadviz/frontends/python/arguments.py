"""Matches a call's arguments with the parameters of a function that has no Python source."""

from collections.abc import Callable
from inspect import Parameter, Signature

from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.values import Scalar, Value, intrinsic
from threadviz.model import ir

Handler = Callable[[Lowering, CallArguments], Value]


def take(lowering: Lowering, call: CallArguments, *required: str, **optional: Value) -> tuple[Value, ...]:
    """The arguments in the order of these parameters."""
    kind = Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter(name, kind) for name in required]
    parameters += [Parameter(name, kind, default=default) for name, default in optional.items()]
    try:
        bound = Signature(parameters).bind(*call.arguments, **call.keywords)
    except TypeError as error:
        wanted = ", ".join([*required, *optional])
        raise lowering.error(f"Wrong arguments for `{call.name}({wanted})`: {error}.") from None
    bound.apply_defaults()
    return bound.args


def take_numbers(lowering: Lowering, call: CallArguments, *required: str, **optional: Value) -> list[ir.Expr]:
    values = take(lowering, call, *required, **optional)
    return [lowering.code(value, f"an argument of `{call.name}`") for value in values]


def positional(lowering: Lowering, call: CallArguments, least: int = 0, most: int | None = None) -> tuple[Value, ...]:
    if call.keywords:
        raise lowering.refusal(f"`{next(iter(call.keywords))}=` in `{call.name}`")
    if len(call.arguments) < least or (most is not None and len(call.arguments) > most):
        raise lowering.error(f"`{call.name}` cannot take {len(call.arguments)} arguments.")
    return call.arguments


def pure(name: str, count: int = 1) -> Handler:
    """A handler for one of the intrinsics in `model/intrinsics.py`."""
    return lambda lowering, call: Scalar(intrinsic(name, *take_numbers(lowering, call, *"xyz"[:count])))
