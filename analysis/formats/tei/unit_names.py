"""Derives a unit's key, name and section from its app element."""

import re

from analysis.formats.markup import Element, get_element_id, get_local_name
from analysis.formats.tei.entries import Entry

_ECM_VERSE_PATTERN = re.compile(r"B\d+K\w+V\d+")
_LABEL_CHAPTER_PATTERN = re.compile(r"(.*\d):\d")
_REFERENCE_CHAPTER_PATTERN = re.compile(r"(B\d+K\d+)V|(\d?[A-Za-z]{2,}\.?\d+)\.\d+/")
_MAX_NAME_WORDS = 3


def build_unit_reference(entry: Entry, first_reading: str, chapter: str) -> tuple[str, str, str]:
    """Return (key, name, section).

    `first_reading` is the text to use if there is no lemma. `chapter` is the @n of the last milestone.
    """
    app = entry.element
    number, first_word, last_word = app.get("n", "").strip(), app.get("from", ""), app.get("to", "")
    if number and first_word[:1].isdigit():
        word_range = first_word if last_word in ("", first_word) else f"{first_word}-{last_word}"
        number += f"U{word_range}" if _ECM_VERSE_PATTERN.fullmatch(number) else f"/{word_range}"
    section, line = _find_section_and_line(app)
    section = section or chapter
    key = get_element_id(app) or number
    if not key:
        # Unlike a sequence number, location and text stay the same when the editor inserts an entry.
        lemma_words = ((entry.lemma and entry.lemma.text) or first_reading).split()
        location = app.get("loc") or ".".join(filter(None, (section, line)))
        key = " ".join(
            [location, *lemma_words[:_MAX_NAME_WORDS], "…" * (len(lemma_words) > _MAX_NAME_WORDS)]
        ).strip()
    name = entry.label or (number if not number.isdigit() else "") or key or "unit"
    if label_match := _LABEL_CHAPTER_PATTERN.match(entry.label or ""):
        section = label_match[1]
    elif not section and (reference_match := _REFERENCE_CHAPTER_PATTERN.match(name)):
        section = reference_match[1] or reference_match[2]
    return key or name, name, section


def _find_section_and_line(app: Element) -> tuple[str, str]:
    """Return the numbers of the divisions that contain `app`, and of its line or paragraph."""
    section = line = inner_number = ""
    for ancestor in app.iterancestors():
        if not (number := ancestor.get("n", "").strip()):
            continue
        name = get_local_name(ancestor)
        if name.startswith("div"):
            # Numbers such as "B25K1" and "2.4" already include the number of the enclosing book.
            is_redundant = (
                inner_number.startswith(number)
                and not inner_number[len(number) :].isdigit()
                and inner_number != number
            )
            if not is_redundant and not number.startswith("urn:"):
                section = f"{number}.{section}" if section else number
            inner_number = number
        elif name in ("l", "p", "ab", "seg", "s") and not line:
            line = number
    return section, line
