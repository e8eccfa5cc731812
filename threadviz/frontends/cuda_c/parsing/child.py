"""The script that the child process runs: a pickled request in, and a pickled answer or error out."""

import os
import pickle
import sys
from pathlib import Path
from types import ModuleType


def main() -> None:
    # The real `threadviz/__init__.py` imports NumPy and the engine, which takes longer than reading a kernel.
    package = sys.modules["threadviz"] = ModuleType("threadviz")
    package.__path__ = [str(Path(__file__).parents[3])]
    from threadviz.frontends.cuda_c.parsing.kernels import read_unit
    from threadviz.frontends.cuda_c.parsing.program import read_program
    from threadviz.frontends.cuda_c.unit import MainRequest
    from threadviz.model.errors import ThreadvizError

    sys.setrecursionlimit(5000)  # enough to read and to pickle a tree of the greatest depth that is accepted
    try:
        request = pickle.load(sys.stdin.buffer)
        answer: object = read_program(request) if isinstance(request, MainRequest) else read_unit(request)
    except ThreadvizError as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # freeing clang's tree would only keep the parent waiting


if __name__ == "__main__":
    main()
