"""TNT and Hennig86 matrices: xread, with ccode, taxcode and cnames."""

import re
from collections.abc import Mapping
from dataclasses import replace

from analysis.core.formatting import format_count
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.text import decode_text, normalize_text
from analysis.errors import InputError
from analysis.formats.assumptions import ORDERED, OTHER_COSTS, UNORDERED, Assumptions, apply_assumptions
from analysis.formats.cells import OMISSION_LABEL, apply_reading_texts, parse_weight
from analysis.formats.import_types import ImportResult, Source
from analysis.formats.nexus.commands import Command
from analysis.formats.nexus.rows import parse_interleaved_rows, parse_sequential_rows
from analysis.formats.phylip import collate_rows
from analysis.formats.report import Report
from analysis.formats.symbols import SYMBOLS, Alphabet

_XREAD_PATTERN = re.compile(r"xread\s*+(?:'[^']*+'\s*+)?(\d{1,18})\s+(\d{1,18})([^;]*+)(;?)", re.IGNORECASE)
_CCODE_PATTERN = re.compile(r"/\s*+(\d+)|([*+\-\[\]()])|(?=[\d.])(\d{0,9})(\.?)(\d{0,9})")
# ccode specifier -> (field of `Assumptions` that it sets, value).
_CCODE_SPECIFIERS = {
    "+": ("costs", ORDERED),
    "-": ("costs", UNORDERED),
    "(": ("costs", OTHER_COSTS),
    "]": ("excluded", True),
    "[": ("excluded", False),
}


def read(source: Source, answers: Mapping[str, str], monitor: Monitor = ignore_progress) -> ImportResult:
    with Report(answers) as report:
        return _read_tnt(decode_text(source.content), report, monitor)


def _read_tnt(text: str, report: Report, monitor: Monitor) -> ImportResult:
    if not ((match := _XREAD_PATTERN.search(text)) and match[4]):
        raise InputError(
            "xread needs the numbers of characters and taxa, the matrix, and a closing semicolon."
        )
    width, height = int(match[1]), int(match[2])
    check_dimensions(height, width)
    if re.search(r"(?i)&\s*\[\s*cont", match[3]):
        raise InputError("The matrix holds measurements, not discrete states.")
    body, block_count = re.subn(r"&[ \t]*\[[^\[\]\n]*\]", "", match[3])
    matrix = Command(
        "xread", body.replace("[", "{").replace("]", "}"), text.count("\n", 0, match.start(3)) + 1
    )
    alphabet = Alphabet()
    if block_count > 1:
        rows = parse_interleaved_rows(matrix, alphabet, height, has_labels=True)
    else:
        rows = parse_sequential_rows(matrix, alphabet, width, has_labels=True)
    for row in rows:
        if row.length != width:
            raise row.build_length_error(row.length, width)
    if len(rows) != height or not rows:
        raise matrix.build_error(
            f"The matrix has {format_count(len(rows), 'row')}, but xread declares {height:,}."
        )
    collation = collate_rows(rows, alphabet, report, monitor)
    units, trailing_text = list(collation.units), text[match.end() :]
    for character_number, name, states in re.findall(
        r"\{\s*+(\d{1,9})\s++([^\s;{]++)([^;{]*+);", trailing_text
    ):
        if int(character_number) < width:
            state_labels = (
                "" if token == OMISSION_LABEL else normalize_text(token.replace("_", " "))
                for token in states.split()
            )
            unit = apply_reading_texts(
                units[int(character_number)], dict(zip(SYMBOLS, state_labels, strict=False)).get
            )
            units[int(character_number)] = unit._replace(name=normalize_text(name.replace("_", " ")))
    assumptions = Assumptions.create_default(collation)
    for command, arguments in re.findall(
        r"(?im)(?:^|;)[ \t]*+(cc(?:o|od|ode)?|taxc(?:o|od|ode)?)\b([^;]*)", trailing_text
    ):
        if command.lower().startswith("cc"):
            _apply_ccode(arguments, assumptions)
        else:
            _apply_taxcode(arguments, collation.column_by_siglum, assumptions)
    return report.build_result(
        apply_assumptions(replace(collation, units=tuple(units)), assumptions, report), "TNT"
    )


def _parse_range(first: str, dot: str, last: str) -> slice:
    """Convert a zero-based TNT range to a slice: "2.5" is 2 to 5 inclusive, and "." is all."""
    return slice(int(first or 0), int(last) + 1 if last else None if dot else int(first) + 1)


def _apply_ccode(arguments: str, assumptions: Assumptions) -> None:
    """Apply each specifier to the characters that follow it, until another specifier or * replaces it."""
    active_settings: dict[str, float] = {}
    for weight_text, specifier, *bounds in _CCODE_PATTERN.findall(arguments):
        if weight_text:
            if (weight := parse_weight(weight_text)) is None:
                raise InputError(f"ccode has the weight {weight_text[:20]}, which is too large.")
            active_settings["weights"] = weight
        elif specifier == "*":
            active_settings.clear()
        elif specifier in _CCODE_SPECIFIERS:
            active_settings.update([_CCODE_SPECIFIERS[specifier]])
        elif not specifier:
            for field, value in active_settings.items():
                getattr(assumptions, field)[_parse_range(*bounds)] = value


def _apply_taxcode(arguments: str, column_by_siglum: Mapping[str, int], assumptions: Assumptions) -> None:
    is_deleting = False
    for token in re.findall(r"[+-]|[^\s+-]\S*", arguments):
        if token in "+-":
            is_deleting = token == "-"
        elif range_match := re.fullmatch(r"(\d{0,9})(\.?)(\d{0,9})", token):
            assumptions.deleted[_parse_range(*range_match.groups())] = is_deleting
        elif token in column_by_siglum:
            assumptions.deleted[column_by_siglum[token]] = is_deleting
        elif token != "=":
            raise InputError(f"taxcode names “{token[:60]}”, which is not a taxon.")
