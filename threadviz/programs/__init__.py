"""Ordinary programs, with all their launches, as a series of traces."""
