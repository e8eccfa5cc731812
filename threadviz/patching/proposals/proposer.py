"""The two ways in which a module of this package offers proposals."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from threadviz.model.cause import Remedy
from threadviz.patching.document import Documents
from threadviz.patching.edits import Proposal
from threadviz.patching.trial import Trial

Writers = Mapping[type[Remedy], Callable[[Documents, Any], Iterable[Proposal]]]
"""For each class of remedy, the function that gives the ways to write one into the text, the best first."""

Guesser = Callable[[Trial], Iterable[Proposal]]
"""Gives small edits that might mend a trial's faults, where no cause says which is right."""
