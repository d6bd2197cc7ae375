"""The JSON API and its personal tokens."""
