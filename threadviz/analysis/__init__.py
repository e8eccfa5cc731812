"""From a `Recording` to findings."""
