"""The one rule for holes and short copies: they are judged by buffer, over all of a program's launches."""
