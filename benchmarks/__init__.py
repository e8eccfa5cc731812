"""How fast threadviz is. `python -m benchmarks` runs them all."""
