"""Interprets the text of table cells: reading text, codes and editorial markers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from analysis.formats.cells import OMISSION_LABEL, CellValue, build_state_set
from analysis.model.collation import MissingReason

LACUNA = "#LACUNA#"
# Editorial terms that replace a reading. Without brackets or italics, most could also be reading text.
EDITORIAL_TERMS: dict[str, CellValue] = {
    **dict.fromkeys(("om", OMISSION_LABEL, "omm.", "omit", "omitted", "omission", "omisit", "omittit"), ""),
    **dict.fromkeys(("lac", "lac.", "lacuna", "def.", "deficit", "deest", "desunt"), MissingReason.LACUNA),
    **dict.fromkeys(("illeg.", "illegible"), MissingReason.ILLEGIBLE),
}
_UNIVERSAL_MARKERS: dict[str, CellValue] = {
    **{
        bracketed_term: cell_value
        for term, cell_value in EDITORIAL_TERMS.items()
        for bracketed_term in (f"[{term}]", f"({term})", f"<{term}>")
    },
    **{term: EDITORIAL_TERMS[term] for term in (OMISSION_LABEL, "omm.", "lac.", "illeg.")},
    **dict.fromkeys(("#lacuna#", "[...]", "[…]"), MissingReason.LACUNA),
    **dict.fromkeys(("?", "n/a", "#n/a", "<na>"), MissingReason.UNKNOWN),
}
# Markers only in coded tables. In reading text they may be words: "lac" is Latin for milk.
_CODE_MARKERS: dict[str, CellValue] = {
    **dict.fromkeys(("zz", "lac", "lacuna"), MissingReason.LACUNA),
    **dict.fromkeys(("na", "n.a.", "nan", "null", "none", "zx", "zy", "zw", "."), MissingReason.UNKNOWN),
    "zu": MissingReason.OVERLAP,
    "zv": MissingReason.ILLEGIBLE,
    "om": "",
}
DASHES = ("-", "–", "—", "−")
# Marker that may also be a word -> its unambiguous equivalent.
AMBIGUOUS_MARKERS = {
    **dict.fromkeys(("om", "omit", "omitted", "omission", "omisit", *DASHES), OMISSION_LABEL),
    **dict.fromkeys(("lac", "lacuna", "def."), LACUNA),
    "illegible": "illeg.",
}
DITTO_MARKS = ("=", '"', "〃", "id.", "ditto")
_CODE_PATTERN = re.compile(
    r"\d{1,6}(?:[.,]0+|[a-z])?|[a-zA-Z][fo]?\d{0,2}|[yz][a-z]|[+\-–—−]|(?i:true|false|yes|no)"
)
_WORD_SET_PATTERN = re.compile(r"\{(?=.*\}\Z)(.+ \| .+)\}")
# Dates to which spreadsheets convert a code such as 1/2.
DATE_PATTERN = re.compile(
    r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.](?:19|20)\d\d|\d\d?[-. ]+[A-Z][a-zä]{2}|[A-Z][a-z]{2}-\d\d"
)


def parse_marker(text: str) -> CellValue | None:
    """Return the value of a marker that is valid in every table, or None if `text` is not one."""
    return MissingReason.UNKNOWN if text == "NA" else _UNIVERSAL_MARKERS.get(text.lower())


def is_literal_text(text: str) -> bool:
    return (
        parse_marker(text) is None
        and text.lower() not in (*AMBIGUOUS_MARKERS, *DITTO_MARKS)
        and not _WORD_SET_PATTERN.fullmatch(text)
    )


def _split_codes(text: str) -> list[str]:
    if text[0] + text[-1] in ("()", "{}"):
        inner_text = text[1:-1]
        return list(inner_text) if inner_text.isalnum() else re.findall(r"[^\s,;/&|]+", inner_text)
    # A spreadsheet with decimal commas writes 1 as "1,0".
    return [text] if _CODE_PATTERN.fullmatch(text) else re.split(r"\s*[,;/&|]\s*", text.removeprefix("zw-"))


def compute_code_fraction(counts: Mapping[str, int]) -> float:
    """Return the fraction of non-marker cells that look like codes. `counts` maps text to cell count."""
    code_count = total_count = 0
    for text, count in counts.items():
        if parse_marker(text) is None and text.lower() not in _CODE_MARKERS:
            total_count += count
            code_count += count * (len(text) < 60 and all(map(_CODE_PATTERN.fullmatch, _split_codes(text))))
    return code_count / total_count if total_count else 1.0


@dataclass(frozen=True)
class Notation:
    uses_state_codes: bool
    # The `StateSet.reason` of a cell with several readings: "ambiguous" or "polymorphic".
    reason: str = "ambiguous"
    # If true, the table uses "+" as a state, so a dash is the other state instead of missing data.
    has_sign_states: bool = False

    def parse_cell(self, text: str) -> CellValue:
        if (marker_value := parse_marker(text)) is not None:
            return marker_value
        if match := _WORD_SET_PATTERN.fullmatch(text):
            return build_state_set(
                self.reason, ("" if option == OMISSION_LABEL else option for option in match[1].split(" | "))
            )
        if not self.uses_state_codes or not text:
            return text
        cell_values = [self._parse_code(code) for code in _split_codes(text) if code]
        if len(cell_values) == 1:
            return cell_values[0]
        codes = [cell_value for cell_value in cell_values if isinstance(cell_value, str)]
        return (
            build_state_set(self.reason, codes) if len(codes) == len(cell_values) else MissingReason.UNKNOWN
        )

    def _parse_code(self, code: str) -> CellValue:
        if code in DASHES:
            return "-" if self.has_sign_states else MissingReason.UNKNOWN
        if (marker_value := parse_marker(code)) is not None:
            return marker_value
        return _CODE_MARKERS.get(code.lower(), re.sub(r"^(\d+)[.,]0+$", r"\1", code))
