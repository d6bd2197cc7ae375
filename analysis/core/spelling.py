"""Normalizes text for comparisons that ignore case, accents or punctuation."""

import re
import unicodedata
from functools import lru_cache

# Latin, Greek and Coptic diacritics, and Hebrew, Arabic and Syriac pointing. The combining marks of
# other scripts, such as Devanagari's vowels, are letters and are kept.
_ACCENT_PATTERN = re.compile(
    "[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe20-\ufe2f\u2cef-\u2cf1"
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u0652\u0670\u0730-\u074a]"
)
# Editors type angle brackets as < and >, and elision as a spacing koronis or a modifier letter.
_EXTRA_PUNCTUATION = "<>\u1fbd\u1fbf\u02bc"
_SYMBOL_PATTERN = re.compile(r"[^\w\s]|[_\u02bc]")


@lru_cache(maxsize=1 << 17)
def normalize_spelling(
    text: str, ignore_case: bool = True, ignore_accents: bool = True, ignore_punctuation: bool = True
) -> str:
    """Return `text` in NFD, with whitespace collapsed and the ignored features removed."""
    text = unicodedata.normalize("NFD", text)
    if ignore_accents:
        text = _ACCENT_PATTERN.sub("", text)
    if ignore_punctuation:
        text = _SYMBOL_PATTERN.sub(_strip_punctuation, text)
    if ignore_case:
        # Not casefold(), which would turn an iota subscript into a letter.
        text = text.lower().replace("ς", "σ").replace("ϲ", "σ")
    return " ".join(text.split())


def _strip_punctuation(match: re.Match[str]) -> str:
    return "" if match[0] in _EXTRA_PUNCTUATION or unicodedata.category(match[0])[0] == "P" else match[0]
