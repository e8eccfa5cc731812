"""The variables that host code keeps for the whole run, and their initializers."""

from collections.abc import Mapping

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, CType
from threadviz.frontends.cuda_c.host.memory import HostMemory
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.objects import initial_items, store_items
from threadviz.frontends.cuda_c.lowering.places import InMemory
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, literal
from threadviz.frontends.cuda_c.unit import Residence


class HostStatics:
    """Makes each variable's object when it is first named. Those in no function have their residence given."""

    def __init__(self, memory: HostMemory, residences: Mapping[tree.Variable, Residence]) -> None:
        self._memory = memory
        self._residences = residences
        self._places: dict[tree.Variable, InMemory] = {}
        self._computed: dict[tree.Variable, dict[int, tree.Expression]] = {}
        """The items of each initializer that take code to work out, by offset. The others are the object's data."""
        self._guards: dict[tree.Variable, InMemory] = {}
        """For each variable with such items, a flag that is set once they have been worked out."""

    def place(self, lowering: CLowering, variable: tree.Variable) -> InMemory:
        if variable.reference or variable.storage in ("external", "shared"):
            lowering.refuse(f"`{variable.name}` in host code")
        if variable in self._places:
            return self._places[variable]
        data: dict[int, bytes] = {}
        address = self._new_object(variable, variable.name, variable.type, data)
        self._places[variable] = InMemory(variable.type, address, variable.at)  # its initializer may name it
        self._computed[variable] = {}
        for offset, node in initial_items(variable.initial) if variable.initial else ():
            if (known := _as_data(lowering, node, offset)) is None:
                self._computed[variable][offset] = node
            else:
                data |= known
        return self._places[variable]

    def _new_object(
        self, variable: tree.Variable, name: str, ctype: CType, data: dict[int, bytes] | None = None
    ) -> Address:
        """The variable's own object, or with no `data` its guard, which is always the host's."""
        residence = "host" if data is None else self._residences.get(variable, "host")
        is_global = variable in self._residences
        return self._memory.new_object(
            name, ctype, residence, {} if data is None else data, unit=variable.unit, is_global=is_global
        )

    def initialize(self, lowering: CLowering, variable: tree.Variable) -> None:
        """Run the items of an initializer that are code, the first time that the program comes here."""
        place = self.place(lowering, variable)
        if not self._computed[variable]:
            return
        if self._residences.get(variable) == "device":
            lowering.refuse(f"an initializer of `{variable.name}` that is more than numbers in braces")
        if variable not in self._guards:
            self._guards[variable] = InMemory(BOOL, self._new_object(variable, f"{variable.name} is set", BOOL), None)
        done = lowering.storage.load(self._guards[variable])
        assert isinstance(done, CScalar)
        with lowering.builder.branch(values.negation(done).node):
            lowering.storage.store(self._guards[variable], literal(1, BOOL))
            store_items(lowering, place, self._computed[variable])


def _as_data(lowering: CLowering, node: tree.Expression, offset: int) -> dict[int, bytes] | None:
    """The bytes of a value that lies at `offset`, by offset; or None if it takes code to work it out."""
    span = lowering.builder.span
    with lowering.builder.aside() as statements:
        value = lowering.value(node)
    lowering.builder.span = span
    numbers = lowering.storage.as_numbers(value)
    if statements or any(number.literal is None for number in numbers.values()):
        return None
    return {offset + at: values.bytes_of(each) for at, each in numbers.items()}
