"""The pieces of a thread's source that are the same for Numba and for plain Python."""

from threadviz.instrument import layout
from threadviz.model import ir

_AXES = "xyz"


def call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def tuple_of(*items: object) -> str:
    return f"({items[0]},)" if len(items) == 1 else call("", *items)


def type_name(dtype: ir.Type) -> str:
    if dtype == ir.RNG_STATE:
        return "rng_state"
    return "bool_" if dtype == ir.BOOL else dtype.name


def table_word(place: object) -> str:
    """The text that reads the word at this offset of the launch's table."""
    return call("fixed", f"t.table + {place}")


def register_name(register: ir.SpecialRegister) -> str:
    """The variable that holds a special register."""
    return "lane" if register.name == "lane" else f"{register.name}_{_AXES[register.axis]}"


def scalar_words(node: ir.ScalarArgument) -> str:
    """The text that reads the bits of a scalar argument."""
    place = f"{table_word(layout.SCALARS)} + {2 * layout.WORD * node.number}"
    return tuple_of(call("fixed", place), call("fixed", f"{place} + {layout.WORD}"))


def array_property(node: ir.ArrayProperty, handle: str) -> str:
    """The text that reads an array's extent, stride or size, given that of its handle."""
    first = {"extent": layout.SHAPE, "stride": layout.STRIDES, "nbytes": layout.NBYTES}[node.name]
    return call("fixed", f"{call('row_of', 't.table', handle)} + {first + layout.WORD * node.axis}")
