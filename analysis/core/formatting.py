"""Formatting of counts, lists and labels."""

from collections.abc import Iterable


def format_truncated_list(names: Iterable[str], max_items: int = 8) -> str:
    """Join the first `max_items` distinct names and count the rest: "A, B and 12 more"."""
    distinct_names = list(dict.fromkeys(names))
    suffix = f" and {len(distinct_names) - max_items:,} more" if len(distinct_names) > max_items else ""
    return ", ".join(distinct_names[:max_items]) + suffix


def format_count(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_letter_label(index: int) -> str:
    """Return the label for a zero-based `index`: a to z, then aa, ab and so on."""
    return (format_letter_label(index // 26 - 1) if index >= 26 else "") + chr(ord("a") + index % 26)
