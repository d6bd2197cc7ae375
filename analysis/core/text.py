"""Decodes and normalizes text."""

import re
import unicodedata

lazy from charset_normalizer import from_bytes

from analysis.errors import InputError

# In order of preference.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# NUL and lone surrogates, which escapes in JSON or XLSX can produce and databases cannot store.
UNSTORABLE_PATTERN = re.compile("[\0\ud800-\udfff]")
# Bidirectional controls, soft hyphens and zero-width spaces, which pasted text often contains.
_INVISIBLE_PATTERN = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def decode_text(content: bytes) -> str:
    """Decode `content` and convert line endings to LF. Unicode normalization is left to `normalize_text`."""
    # A threshold above 1 disables the library's noise check, which would reject a matrix of codes.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.01, preemptive_behaviour=False)
    match = min(
        matches,
        key=lambda candidate: min(map(_ENCODINGS.index, candidate.could_be_from_charset)),
        default=None,
    )
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            "This is neither a spreadsheet nor text in UTF-8, UTF-16 or Windows-1252. "
            "If it is a collation, save it again as UTF-8."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def replace_unstorable_characters(text: str) -> str:
    return UNSTORABLE_PATTERN.sub("\ufffd", text)


def normalize_text(text: str) -> str:
    """Normalize to NFC, remove invisible characters and collapse whitespace."""
    if not text.isprintable():
        text = " ".join(replace_unstorable_characters(_INVISIBLE_PATTERN.sub("", text)).split())
    elif " " in text:
        text = " ".join(text.split())
    return unicodedata.normalize("NFC", text)
