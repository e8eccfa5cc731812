"""Turns a cause's remedies into edits of the user's own text, runs the result, and keeps only what holds."""
