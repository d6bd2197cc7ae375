"""Sorting and parsing of sigla."""

import re
from collections.abc import Container
from functools import lru_cache

from analysis.core.text import normalize_text

# Apparatus abbreviations for "all remaining witnesses".
CETERI_ABBREVIATIONS = frozenset({"cett", "cett.", "cet.", "ceteri", "rell", "rell.", "reliqui"})
_MAX_SIGLUM_WORDS = 20
_NEW_TESTAMENT_CLASS_PATTERNS = tuple(
    re.compile(start) for start in (r"[P𝔓]\d", r"0\d", r"[1-9]", r"[Llℓ]\d")
)


@lru_cache(maxsize=8192)
def get_siglum_sort_key(siglum: str) -> tuple[int, tuple[str | int, ...]]:
    """Sort key: named witnesses, then papyri, majuscules, minuscules and lectionaries, each by number."""
    rank = next(
        (rank for rank, pattern in enumerate(_NEW_TESTAMENT_CLASS_PATTERNS) if pattern.match(siglum)), -1
    )
    tokens = re.split(r"(\d{1,18})", siglum)
    return rank, tuple(int(token) if index % 2 else token for index, token in enumerate(tokens))


def parse_sigla(text: str, known_sigla: Container[str]) -> list[str]:
    """Split a list of sigla separated by newlines, commas, semicolons or spaces.

    A siglum in `known_sigla` may contain a comma or a space, so the longest known match is used.
    """
    names = []
    for line in map(normalize_text, text.splitlines()):
        tokens, position = list(re.finditer("[^ ,;]+", line)), 0
        for index, first_token in enumerate(tokens):
            if (start := first_token.start()) >= position:
                ends = (token.end() for token in tokens[index : index + _MAX_SIGLUM_WORDS])
                position = max(
                    (end for end in ends if line[start:end].strip('"') in known_sigla),
                    default=first_token.end(),
                )
                names.append(line[start:position].strip('"'))
    return names
