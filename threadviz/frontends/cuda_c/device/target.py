"""The target of a kernel's lowering."""

from collections.abc import Mapping
from typing import Any

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.device import built_ins
from threadviz.frontends.cuda_c.device.memory import DeviceMemory
from threadviz.frontends.cuda_c.device.statics import DeviceStatics
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.passes import LoweringPass
from threadviz.frontends.cuda_c.lowering.places import Place
from threadviz.frontends.cuda_c.lowering.state import CLowering, Need
from threadviz.frontends.cuda_c.lowering.values import Value
from threadviz.model import ir
from threadviz.model.finding import Finding


class DeviceTarget:
    """`variables` holds the caller's values for `__constant__` and `__device__` variables."""

    wants_notes = True

    def __init__(self, emitter: Emitter, this_pass: LoweringPass, variables: Mapping[str, Any]) -> None:
        self.findings: list[Finding] = []
        """What lowering has to say of the kernel, beyond what the compiler said."""
        self.memory = DeviceMemory(emitter, this_pass, self.findings)
        self._statics = DeviceStatics(self.memory, variables, self.findings)
        self._builder = emitter.builder

    def static_place(self, lowering: CLowering, variable: tree.Variable) -> Place:
        return self._statics.place(lowering, variable)

    def declare_static(self, lowering: CLowering, variable: tree.Variable) -> None:
        """The array is made even if nothing names it, since it takes up room all the same."""
        self._statics.place(lowering, variable)

    def call_built_in(self, lowering: CLowering, node: tree.Call, need: Need) -> Value:
        return built_ins.call(lowering, self.memory, node, need)

    def start_trip(self) -> None:
        """The instrumenter counts a kernel's trips itself."""

    def leave(self, lowering: CLowering, node: tree.Return) -> None:
        if node.value:
            lowering.evaluate(node.value, Need.EFFECTS)
        self._builder.emit(ir.Exit())
