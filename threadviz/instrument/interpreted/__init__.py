"""The target that needs no compiler: a kernel as plain Python, whose numbers behave as compiled ones do."""
