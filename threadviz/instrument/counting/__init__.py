"""The profiled build: statements that count what a kernel does, and the code that adds up their counts."""
