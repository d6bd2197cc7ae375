"""Collation readers and writers, with one module or package per file format."""
