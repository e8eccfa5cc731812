"""Turns a `Recording` into a `Result`: `verdict` runs the `checks`, which ask `causes` for their hints."""
