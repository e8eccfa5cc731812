"""Writes host code as the Python function `main(m)`, in calls of the functions of `instructions.py`."""

from threadviz.frontends.cuda_c.host.code import AskRuntime, CountTrip, HostCode, HostLoad, HostStore, NextRandom
from threadviz.instrument.compiled.printer import cast, exact, inexact
from threadviz.instrument.half_bits import with_halves_as_bits
from threadviz.instrument.text import call, tuple_of, type_name
from threadviz.instrument.writer import FunctionWriter
from threadviz.model import ir

_STATE = "m"  # the parameter that holds the address of the machine's state


def main_source(code: HostCode) -> str:
    writer = _MainWriter()
    writer.block(with_halves_as_bits(code.body))
    return writer.source


class _MainWriter(FunctionWriter):
    def __init__(self) -> None:
        super().__init__("main", _STATE)
        self.handlers |= {
            HostLoad: self._load,
            HostStore: self._store,
            AskRuntime: self._ask,
            NextRandom: self._random,
            CountTrip: self._count_trip,
            ir.CheckDivisor: self._check_divisor,
        }

    def exact(self, node: ir.Expr) -> str:
        return exact(node)

    def _load(self, node: HostLoad) -> None:
        element = exact(node.handle), exact(node.offset), type_name(node.target.type)
        self.assign(node.target.name, call("load", _STATE, node.site, *element))

    def _store(self, node: HostStore) -> None:
        element = exact(node.handle), exact(node.offset), type_name(node.value.type)
        self.call("store", _STATE, node.site, *element, inexact(node.value))  # `store` converts it

    def _ask(self, node: AskRuntime) -> None:
        self.assign(node.target.name, call("ask", _STATE, node.call, tuple_of(*map(exact, node.words))))

    def _random(self, node: NextRandom) -> None:
        self.assign(node.target.name, cast(call("rand", _STATE), node.target.type))

    def _count_trip(self, node: CountTrip) -> None:
        self.line(f"if {call('stopped', _STATE, node.site)}: return")

    def _check_divisor(self, node: ir.CheckDivisor) -> None:
        self.call("divisor", _STATE, node.site, exact(node.dividend), exact(node.divisor))
