"""Utilities shared by every app of the site."""
