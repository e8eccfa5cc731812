"""Why an operation made a NaN or an infinity of finite values."""

from threadviz.backends.flow.checking import ValueFault
from threadviz.model.cause import Cause
from threadviz.model.kernel import Kernel

_DIVISIONS = ("/", "//", "%", "fmod")
_LOGARITHMS = ("log", "log2", "log10")
_ROOTS = ("sqrt", "rsqrt")


def not_finite(kernel: Kernel, fault: ValueFault) -> Cause | None:
    """The cause that the operation's own operands show, if they show one."""
    name, last, places = fault.site.text, fault.operands[-1], (fault.site.span,)
    where = kernel.where(fault.site.span)
    if name in _DIVISIONS and last == 0:
        advice = "Test for that first, or add a small number to it."
        return Cause("zero-divisor", places, f"The divisor is 0 on {where}.", advice)
    if name in _LOGARITHMS + _ROOTS and last <= 0:
        statement = (
            f"`{name}` needs a positive number, and on {where} it gets {'0' if last == 0 else 'a negative one'}."
        )
        return Cause("outside-domain", places, statement, "Clamp its argument, or test it first.")
    if name.startswith("exp"):
        statement = f"`{name}` overflows on {where}: the result is too large for its type."
        advice = "In a softmax, subtract the largest input from each before `exp`."
        return Cause("float-overflow", places, statement, advice)
    if fault.is_nan:
        return None
    return Cause("float-overflow", places, f"A value on {where} is too large for its type.")
