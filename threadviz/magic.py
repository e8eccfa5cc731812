"""The `%%threadviz` cell magic."""

import re
from typing import Any

from IPython.display import display

from threadviz.model.errors import KernelError, ThreadvizError

_MAIN = re.compile(r"\b(?:int|void)\s+main\s*\(")
_COMMENTS = re.compile(r"//.*|/\*[\s\S]*?\*/")


def register(shell: Any) -> None:
    """Add the magic to an IPython shell."""

    def threadviz(line: str, cell: str) -> Any:
        """Open the explorer on the kernels in this cell, which is CUDA C or Numba Python.

        Their arguments and their launch are guessed, and can be changed in the widget. C with a `main` is run whole.
        """
        from threadviz.guessing.cells import proposals_in  # loading the extension must be quick
        from threadviz.programs.run_file import follow_c
        from threadviz.widgets.guessed_explorer import GuessedExplorer, Refusal
        from threadviz.widgets.opening import explore

        try:
            if words := line.partition("#")[0].partition("//")[0].strip():
                raise KernelError(f"`%%threadviz` stands alone on its line. Move `{words[:60]}` down, or remove it.")
            # The blank line stands for the magic's own, so that lines count as the cell shows them.
            if _MAIN.search(_COMMENTS.sub(" ", cell)):
                return explore(follow_c(None, f"\n{cell}")[0])
            found = proposals_in(f"\n{cell}", shell.user_ns)
            errors = [each for each in found.values() if isinstance(each, ThreadvizError)]
            if len(errors) == len(found):
                raise errors[0]
        except ThreadvizError as error:
            return display(Refusal(str(error)))  # type: ignore[no-untyped-call]
        return GuessedExplorer(found)

    shell.register_magic_function(threadviz, "cell")
