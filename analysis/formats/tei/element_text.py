"""Extracts the text of an element, with editorial brackets and underdots."""

import html

from analysis.core.text import normalize_text
from analysis.formats.markup import Element, get_local_name

EXTENT_MARKERS = ("witStart", "lacunaEnd", "witEnd", "lacunaStart")

_NON_TEXT_TAGS = frozenset({"note", "noteGrp", "wit", "witDetail", "certainty", "fw", "teiHeader", "desc"})
_SPACED_TAGS = frozenset({"w", "l", "p", "ab", "head", "div", "lg"})
_BREAK_TAGS = frozenset({"lb", "pb", "cb", "space"})
_BRACKETS_BY_TAG = {"supplied": "[]", "ex": "()", "del": "⟦⟧"}
# Children of a choice element that are not what the scribe wrote.
_EDITORIAL_TAGS = frozenset({"corr", "reg", "abbr", "am"})
_UNDERDOT = "\u0323"


def extract_text(element: Element) -> str:
    return clean_text(_render_content(element) if len(element) else element.text or "")


def clean_text(text: str) -> str:
    if "&#" in text:
        # ITSEE escapes its underdots twice.
        text = html.unescape(text)
    return normalize_text(text)


def is_text(element: Element) -> bool:
    return get_local_name(element) not in _NON_TEXT_TAGS and "display:none" not in element.get("rend", "")


def get_separator(element: Element) -> str:
    """Return the padding around `element`, because files often have no whitespace between word tags."""
    name = get_local_name(element)
    return " " if name in _SPACED_TAGS or (name in _BREAK_TAGS and element.get("break") != "no") else ""


def _render_content(element: Element) -> str:
    # A generator would add a stack frame for each of up to 256 nesting levels.
    fragments = [element.text or ""]
    for child in element:
        fragments += _render_element(child), child.tail or ""
    return "".join(fragments)


def _render_element(element: Element) -> str:
    name = get_local_name(element)
    if not is_text(element):
        return ""
    if name == "gap":
        return "[…]"
    if name == "app":
        displayed_reading = next(element.iter("{*}lem"), None)
        displayed_reading = (
            next(element.iter("{*}rdg"), None) if displayed_reading is None else displayed_reading
        )
        return "" if displayed_reading is None else _render_content(displayed_reading)
    if name == "choice" and len(element):
        return _render_element(
            next((child for child in element if get_local_name(child) not in _EDITORIAL_TAGS), element[0])
        )
    text = _render_content(element)
    if name == "unclear":
        return "".join(letter + _UNDERDOT if letter.isalpha() else letter for letter in clean_text(text))
    if name in _BRACKETS_BY_TAG:
        return _BRACKETS_BY_TAG[name][0] + text.strip() + _BRACKETS_BY_TAG[name][1]
    if name == "ref" and not text:
        return f" ({element.get('target', '').lstrip('#')}) "
    padding = get_separator(element)
    return padding + text + padding
