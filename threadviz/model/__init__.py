"""Plain data that every other part shares."""
