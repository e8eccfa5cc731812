"""Slips that leave an output unwritten, an input unread or a value out of a result."""
