"""NEXUS character matrices."""

from analysis.formats.nexus.characters import read

__all__ = ["read"]
