"""The English of findings and reports."""
