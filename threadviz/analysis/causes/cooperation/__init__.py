"""Slips in how threads work together: barriers, races, and cells that nothing has set."""
