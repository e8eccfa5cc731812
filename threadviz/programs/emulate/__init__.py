"""Stand-ins for the host side of `numba.cuda`, so that an ordinary script runs traced."""
