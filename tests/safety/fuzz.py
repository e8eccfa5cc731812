"""Tries generated kernels and programs with extreme indices and strides, and stops at the first that is misjudged.

    python tests/safety/fuzz.py --seed 1000 --minutes 20

It is a process of its own, since what it looks for may be a crash. Each line names a seed before that seed is tried.
"""

import argparse
import faulthandler
import itertools
import random
import time
from functools import partial

from c_pointers import Walk
from extremes import extreme
from python_views import Views

import threadviz as tv

TARGETS = {"c": partial(Walk, on_host=False), "host": partial(Walk, on_host=True), "python": Views}


def try_one(target, seed, runs, backend):
    """Gives how many of the runs made a valid access."""
    generator = random.Random(seed)
    case, valid = TARGETS[target](generator), 0
    for _ in range(runs):
        given = [extreme(generator) for _ in range(case.inputs)]
        try:
            valid += case.check(given, backend)
        except Exception as error:
            error.add_note(f"with x = {given} in:\n{case.source}")
            raise
    return valid


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", choices=TARGETS, action="append", help="by default, each in turn")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=1, help="try at least so many")
    parser.add_argument("--minutes", type=float, default=0, help="and go on for at least so long")
    parser.add_argument("--runs", type=int, default=300, help="sets of indices for each generated source")
    parser.add_argument("--backend", default="cpu", help="cpu, which is always compiled here; python; or cuda")
    options = parser.parse_args()
    faulthandler.enable()
    tv.limits.interpret_seconds = 0
    end, runs, valid = time.monotonic() + 60 * options.minutes, 0, 0
    for seed in itertools.count(options.seed):
        if seed >= options.seed + options.seeds and time.monotonic() >= end:
            break
        for target in options.target or TARGETS:
            print(target, seed, flush=True)
            valid += try_one(target, seed, options.runs, options.backend)
            runs += options.runs
    print(f"{runs} runs were judged rightly, and {valid} of them were in bounds")


if __name__ == "__main__":
    main()
