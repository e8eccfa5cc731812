"""The checks that draw findings from a recording."""
