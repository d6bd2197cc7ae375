"""Random identifiers for URLs."""

import secrets


def generate_key() -> str:
    """Return an unguessable key without characters that are easily confused in a printed citation."""
    return "".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(14))
