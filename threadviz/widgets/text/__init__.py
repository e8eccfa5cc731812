"""The views that are made of text: the verdict, the source, the output and the arithmetic."""
