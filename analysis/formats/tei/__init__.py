"""Reads all TEI dialects and writes TEI. `read` receives every XML file, and delegates GraphML."""

from analysis.formats.tei.reader import read
from analysis.formats.tei.writer import write_tei

__all__ = ["read", "write_tei"]
