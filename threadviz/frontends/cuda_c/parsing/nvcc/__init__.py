"""Finds code that clang accepts and nvcc does not. The rules are those that nvcc 13.0 shows with g++ on Linux.

`walk` goes through all that a function calls, and asks `calls` and `variables` about what it meets. `strict` reads what
only another parse can tell.
"""
