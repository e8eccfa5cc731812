"""The interpreter: the instrumented kernel runs as plain Python, with no compiler."""
