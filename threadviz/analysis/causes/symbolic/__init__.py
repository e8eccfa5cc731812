"""A kernel's indices, guards and loops as formulas. The rules read these, and nothing here names a cause."""
