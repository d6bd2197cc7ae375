"""Tests for a change of affiliation along the text."""
