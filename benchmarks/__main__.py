"""Measures each speed that the manual gives, beside its peer: `python -m benchmarks [GROUP ...]`."""

import argparse
from importlib import import_module

GROUPS = (
    "cpu",
    "first_result",
    "compiling",
    "values",
    "sweep",
    "c_twins",
    "browser",
    "edits",
    "start_up",
    "site",
    "grading",
    "gpu",
    "against_ncu",
    "products",
)

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; by default, all")
chosen = parser.parse_args().groups or GROUPS
if unknown := set(chosen) - set(GROUPS):
    parser.error(f"there is no group {min(unknown)!r}")
for group in chosen:
    print(f"\n== {group}", flush=True)
    import_module(f"benchmarks.{group}").main()
