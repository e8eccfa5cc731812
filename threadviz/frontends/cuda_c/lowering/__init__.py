"""What C means, written out as lines of a lowered body. Nothing here is particular to device code.

Each class extends the one before: `Storage`, `Notes`, `Expressions`, `Statements`, `Calls`. A target, such as `device`,
extends the last with where memory lives and what the built-in functions do.
"""
