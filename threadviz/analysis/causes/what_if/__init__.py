"""Finds a slip in an index by asking what the kernel would touch if one name in it were another. Nothing is run again.

`reader.py` turns a kernel into `formulas.py`, which keep the user's own tokens. `rewrites.py` lists small changes of
those, `values.py` works the formulas out for all threads at once, and `footprints.py` grades what each array gets.
`search.py` looks for the one change after which everything fits, and `naming.py` makes a cause of it.
`recounts.py` uses the same formulas to tell whether a loop counts some elements twice.
"""
