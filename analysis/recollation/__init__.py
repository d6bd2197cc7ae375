"""Compares two revisions of a collation, and transfers editorial decisions between them."""
