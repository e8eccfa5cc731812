"""Guessed arguments for a pasted kernel, as JSON. A link then holds the very guess that its maker saw.

A guess has the kernel's `name`, a `proposal` if one could be made, and the names of the settings that were `typed`.
"""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import numba

from threadviz.api.editing import cleaned
from threadviz.api.running import read_kernel
from threadviz.guessing.cells import kernels_in_cell, proposal_for
from threadviz.guessing.edits import revised
from threadviz.guessing.proposal import DTYPES, FILLS, SHARED, ParameterType, Proposal, Setting
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.kernel import KernelSource
from threadviz.site.live.choice import Json

# A kernel is often pasted without the imports above it.
_USUAL_TYPES = ("float32", "float64", "int32", "int64", "uint8", "uint32", "uint64")


def pasted_kernels(text: str) -> dict[str, Any]:
    return kernels_in_cell(cleaned(text), {name: getattr(numba, name) for name in _USUAL_TYPES})


def guess_for(text: str, before: Json | None, wanted: str | None) -> Json:
    """The guess for the `wanted` kernel of a text, or for the same as `before`, or else for its last.

    An edit keeps the guess from before, so that a slip is not made up for. Where there is none, a run says why.
    """
    guess = before or {"name": "", "proposal": None, "typed": []}
    with suppress(ThreadvizError):
        kernels = pasted_kernels(text)
        name = next(each for each in (wanted, guess["name"], list(kernels)[-1]) if each in kernels)
        kernel = read_kernel(kernels[name])
        if name == guess["name"] and guess["proposal"]:
            return guess | {"proposal": _as_json(revised(proposal_in(guess, kernels), kernel).proposal)}
        guess = {"name": name, "proposal": None, "typed": []}
        return guess | {"proposal": _as_json(proposal_for(kernel))}
    return guess


def proposal_in(guess: Json, kernels: dict[str, Any]) -> Proposal:
    if guess["name"] not in kernels:
        raise KernelError(f"The text has no kernel `{guess['name']}`.")
    kernel = read_kernel(kernels[guess["name"]])
    return _from_json(guess["proposal"], kernel) if guess["proposal"] else proposal_for(kernel)


def guess_rows(proposal: Proposal) -> list[Json]:
    """For each setting, what its controls offer."""
    return [
        {
            "name": name,
            "meaning": "shape" if setting.fill else "bytes" if name == SHARED else "value",
            "dtype": [] if name == SHARED else sorted({*DTYPES, setting.dtype}),
            "fill": FILLS if setting.fill else [],
        }
        for name, setting in proposal.settings.items()
    ]


def _as_json(proposal: Proposal) -> Json:
    fields = asdict(replace(proposal, kernel=None))  # type: ignore[arg-type]
    del fields["kernel"]
    return fields


def _from_json(fields: Json, kernel: KernelSource) -> Proposal:
    parts: Json = {
        "settings": {name: Setting(**each) for name, each in fields["settings"].items()},
        "types": {name: each and ParameterType(**each) for name, each in fields["types"].items()},
    }
    return Proposal(kernel, **{name: _with_tuples(value) for name, value in fields.items()} | parts)


def _with_tuples(value: Any) -> Any:
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
