"""Everything that runs a kernel, or runs it again.

`Trace` and `Problem` are thin fronts for users. The modules under them work on a `Result` and a `ProblemSpec`, and so
does the rest of threadviz: `unwrapping` is only for the places where a user hands a `Trace` in.
"""
