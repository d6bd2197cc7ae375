"""Double end-point attachment, as written by the Classical Text Editor: anchors delimit each lemma."""

import re
from collections.abc import Iterator

from analysis.errors import InputError
from analysis.formats.markup import Element, format_element_location, get_element_id, get_local_name
from analysis.formats.report import Report
from analysis.formats.tei.element_text import clean_text, get_separator, is_text
from analysis.formats.tei.entries import Citation, Entry
from analysis.model.hands import normalize_layer_name

_PUNCTUATION = " ,.;:!?·∙·;—–"
# Number of characters on each side of a lemma that are searched for the target of a transposition.
_CONTEXT_LENGTH = 300
_TRANSPOSITION_PATTERN = re.compile(
    r"(post|ante) (.+) (?:transp|trp|tr)\.|(?:transp|trp|tr)\. (post|ante) (.+)"
)
_ELLIPSIS_PATTERN = re.compile(r"\s*(?:\.\.\.|…)\s*")
_SIC_PATTERN = re.compile(r"\s*(?:\(sic!?\)|\bsic\b!?)$")
_LAYER_PATTERN = re.compile(r"\s*\(?\b(a\. ?c\.|p\. ?c\.|s\. ?l\.|in (?:mg|marg)\.)\)?$")
_INSTRUCTION_PATTERN = re.compile(r"\b(?:om|praem|add|inv|iter|transp|del|eras|corr|mg|marg|ras)\.|\.\.\.|…")
# Maximum distance, in entries, between two overlapping lemmas of one line.
_MAX_ENTRY_DISTANCE = 20
_MAX_OVERLAPS = 100


def attach_lemmas(root: Element, entries: list[Entry], report: Report) -> None:
    """Set each anchored entry's lemma from the base text, and expand the shorthand in its readings."""
    anchored_entries = [entry for entry in entries if _has_pointers(entry.element)]
    if not anchored_entries:
        return
    base_text = _BaseText(root)
    remaining_budget = _MAX_OVERLAPS * len(base_text.text) + 1_000_000
    for entry in anchored_entries:
        app = entry.element
        start_anchor, end_anchor = (app.get(attribute, "").lstrip("#") for attribute in ("from", "to"))
        if missing_anchors := [
            name for name in (start_anchor, end_anchor) if name and name not in base_text.spans
        ]:
            report.add_notice(
                f"An entry points to “{missing_anchors[0]}”, which is not in the text.",
                format_element_location(app),
            )
            if entry.lemma is None:
                continue
        app_offset = base_text.app_offsets.get(app, 0)
        start = base_text.spans.get(start_anchor, (app_offset, app_offset))[0]
        # An app with only @from is located at the end of its lemma, unless @from points to a word.
        anchor_span = base_text.spans.get(end_anchor or start_anchor, (app_offset, app_offset))
        end = (
            anchor_span[1]
            if end_anchor
            or (anchor_span[1] > anchor_span[0] and not anchor_span[0] <= app_offset <= anchor_span[1])
            else app_offset
        )
        entry.span = start, max(start, end)
        # Each expanded reading may contain the whole lemma.
        remaining_budget -= (entry.span[1] - start) * (len(entry.citations) + 1)
        if remaining_budget < 0:
            raise _build_overlap_error(entry)
        context = (
            base_text.text[max(start - _CONTEXT_LENGTH, 0) : start],
            base_text.text[end : end + _CONTEXT_LENGTH],
        )
        _expand_readings(entry, clean_text(base_text.text[start:end]).strip(_PUNCTUATION), context, report)


def iter_nested_entry_pairs(entries: list[Entry]) -> Iterator[tuple[Entry, Entry]]:
    """Yield (inner, outer) pairs of entries, where the outer lemma contains the inner lemma."""
    sorted_entries = sorted(
        ((entry.span, entry) for entry in entries if entry.span), key=lambda pair: (pair[0][0], -pair[0][1])
    )
    active_entries: list[tuple[tuple[int, int], Entry]] = []
    for span, entry in sorted_entries:
        active_entries = [pair for pair in active_entries if pair[0][1] > span[0]]
        yield from (
            (entry, outer_entry)
            for outer_span, outer_entry in active_entries
            if outer_span[1] >= span[1] and outer_span != span
        )
        active_entries.append((span, entry))
        if len(active_entries) > _MAX_OVERLAPS:
            raise _build_overlap_error(entry)
    # An apparatus that is separate from its text has no spans, so compare lemma texts within each line.
    entries_by_line: dict[tuple[Element | None, str], list[tuple[str, Entry]]] = {}
    for entry in entries:
        if not entry.span and entry.lemma and entry.lemma.text and (line := entry.element.get("loc")):
            entries_by_line.setdefault((entry.element.getparent(), line), []).append(
                (f" {entry.lemma.text} ", entry)
            )
    for neighbours in entries_by_line.values():
        for index, (inner_lemma, entry) in enumerate(neighbours):
            nearby_entries = neighbours[max(index - _MAX_ENTRY_DISTANCE, 0) : index + _MAX_ENTRY_DISTANCE]
            yield from (
                (entry, outer_entry)
                for outer_lemma, outer_entry in nearby_entries
                if inner_lemma in outer_lemma and inner_lemma != outer_lemma
            )


def _build_overlap_error(entry: Entry) -> InputError:
    cause = f"More than {_MAX_OVERLAPS} readings cover the same words. Check the anchor positions."
    return InputError(cause, place=format_element_location(entry.element))


def _has_pointers(app: Element) -> bool:
    """Return whether @from or @to points to an anchor. In ITSEE files they are word numbers instead."""
    pointer = app.get("to") or app.get("from")
    return bool(pointer) and not (pointer or "")[0].isdigit()


def _is_chapter_number(element: Element) -> bool:
    """Detect a chapter number, which the Classical Text Editor writes directly before its milestone."""
    next_element = element.getnext()
    return (
        next_element is not None
        and get_local_name(next_element) == "milestone"
        and not (element.tail or len(element))
        and (element.text or "").strip() == next_element.get("n")
    )


class _BaseText:
    def __init__(self, root: Element) -> None:
        self.spans: dict[str, tuple[int, int]] = {}
        self.app_offsets: dict[Element, int] = {}
        self._fragments: list[str] = []
        self._length = 0
        self._visit_element(root, is_visible=True)
        self.text = "".join(self._fragments)

    def _append_text(self, text: str | None, is_visible: bool) -> None:
        if text and is_visible:
            self._fragments.append(text)
            self._length += len(text)

    def _visit_element(self, element: Element, is_visible: bool) -> None:
        start = self._length
        if get_local_name(element) == "app":
            self.app_offsets[element] = start
            return
        is_visible = is_visible and is_text(element) and not _is_chapter_number(element)
        self._append_text(get_separator(element) + (element.text or ""), is_visible)
        for child in element:
            self._visit_element(child, is_visible)
            self._append_text(child.tail, is_visible)
        self._append_text(get_separator(element), is_visible)
        if name := get_element_id(element):
            self.spans[name] = start, self._length


def _expand_readings(entry: Entry, lemma: str, context: tuple[str, str], report: Report) -> None:
    is_unit = entry.is_unit
    if entry.lemma is None:
        entry.lemma = Citation(entry.element, "", text=lemma, is_lemma=True)
        entry.citations.insert(0, entry.lemma)
    for citation in entry.citations:
        if citation.is_marker_only and is_unit:
            # In the Classical Text Editor, an empty reading is an omission even if it contains a marker.
            citation.missing = None
        if citation.is_lemma or not citation.text or citation.missing is not None:
            continue
        text = _SIC_PATTERN.sub("", citation.text)
        if layer_match := _LAYER_PATTERN.search(text):
            citation.hand, text = (
                normalize_layer_name(layer_match[1]) or "",
                text[: layer_match.start()] or lemma,
            )
        expanded_text = expand_shorthand(text, entry.lemma.text or "")
        if expanded_text is None:
            expanded_text = expand_transposition(text, entry.lemma.text or "", *context)
        if expanded_text is None:
            message = (
                f"“{citation.text}” could not be spelled out from “{lemma}”. It is a reading as it stands."
            )
            report.add_notice(message, format_element_location(citation.element))
        else:
            citation.text = expanded_text


def expand_transposition(shorthand: str, lemma: str, preceding_text: str, following_text: str) -> str | None:
    """Return the reordered words between the lemma's old and new positions.

    `shorthand` is an instruction such as "post qui transp.". The result is None unless its target occurs
    exactly once in `preceding_text` and `following_text`.
    """
    if not (match := _TRANSPOSITION_PATTERN.fullmatch(shorthand)):
        return None
    left, words, right, anchor_words = (
        [stripped_word for word in clean_text(text).split() if (stripped_word := word.strip(_PUNCTUATION))]
        for text in (preceding_text, lemma, following_text, match[2] or match[4])
    )
    offset = len(anchor_words) if "post" in (match[1], match[3]) else 0

    def find_positions(text: list[str]) -> list[int]:
        return [
            index + offset
            for index in range(len(text))
            if text[index : index + len(anchor_words)] == anchor_words
        ]

    word_orders = [words + left[index:] for index in find_positions(left) if left[index:]]
    word_orders += [right[:index] + words for index in find_positions(right) if index]
    return " ".join(word_orders[0]) if len(word_orders) == 1 else None


def expand_shorthand(shorthand: str, lemma: str) -> str | None:
    """Expand `shorthand` such as "om." or "x add.", or return None if `lemma` does not determine the text."""
    words = lemma.split()
    if shorthand == "om.":
        return ""
    if shorthand == "iter.":
        return f"{lemma} {lemma}"
    if shorthand in ("inv.", "transp."):
        return " ".join(reversed(words)) if len(words) == 2 else None
    for instruction, pattern in (("praem.", "{0} {1}"), ("add.", "{1} {0}")):
        added_text = shorthand.removesuffix(f" {instruction}").removeprefix(f"{instruction} ")
        if added_text != shorthand and not _INSTRUCTION_PATTERN.search(added_text):
            return pattern.format(added_text, lemma).strip()
    if len(fragments := [end.split() for end in _ELLIPSIS_PATTERN.split(shorthand)]) == 2:
        first, last = fragments
        if (
            first
            and last
            and len(first) + len(last) <= len(words)
            and not _INSTRUCTION_PATTERN.search(" ".join(first + last))
        ):
            return " ".join(first + words[len(first) : -len(last)] + last)
    return None if _INSTRUCTION_PATTERN.search(shorthand) else shorthand.strip(_PUNCTUATION) or shorthand
