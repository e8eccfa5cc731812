"""Run as a script, this compiles the pickled `ThreadCode` on its standard input into the disk cache."""

import os
import pickle
import sys

_NICENESS = 10  # where there is one core, the notebook goes first

if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    from threadviz.backends.cpu.kernels import compile_launch

    compile_launch(pickle.load(sys.stdin.buffer))
