"""The slips behind findings, each as a `Cause`. A rule gives None where it does not apply, or is not sure.

`context.py` has what all rules are given, and `symbolic/` reads the kernel for them. `bounds/` and `what_if/` are the
workings of the rules for guards and for indices. The other packages have the rules for one family of slips each.
"""
