"""Utilities that every other package uses: array types, limits, options, terminology, JIT settings."""
