"""Stored collations: their revisions, members and selections."""
