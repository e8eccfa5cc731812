"""How a module of this package offers proposals."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from threadviz.model.cause import Remedy
from threadviz.patching.document import Documents
from threadviz.patching.edits import Proposal

Writers = Mapping[type[Remedy], Callable[[Documents, Any], Iterable[Proposal]]]
"""For each class of remedy, the function that gives the ways to write one into the text, the best first."""
