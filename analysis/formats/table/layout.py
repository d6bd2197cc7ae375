"""Infers the orientation of a table, and which columns contain unit metadata."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from analysis.core.limits import MAX_WITNESSES
from analysis.formats.alignment import compute_row_similarity
from analysis.formats.grid import BLANK, Grid
from analysis.formats.notation import compute_code_fraction, parse_marker
from analysis.formats.table.headings import WITNESS_ROLES, get_heading_role, unquote_siglum

MIN_CODE_FRACTION = 0.9
_POSITION_INDEPENDENT_ROLES = ("note", "weight", "type", "id", "meaning", "unit", "lemma", "section")
# A layout score of smaller magnitude means that the orientation is uncertain.
MIN_LAYOUT_SCORE = 0.5
_DECISIVE_SCORE = 10.0
_SAMPLE_SIZE = 300
# Positive scores indicate a unit name, and negative scores a siglum. The first matching pattern is used.
_NAME_PATTERN_SCORES = tuple(
    (re.compile(pattern), score)
    for pattern, score in (
        (r"(?i).*(?:\d[.:,/_ ]\s*\d|K\d+V\d).*", 1.4),
        (r"(?i:unit|u|vu|var|char|site|loc|locus|pos|line|verse?)[ _.]*\d.*|(?:[lvpf]\. ?|v)\d.*", 1.0),
        (r"(?:[P𝔓Llℓ]|0|(?i:w|wit|witness|m|ms|cod|t|taxon|lang)[ ._]*)\d+\S{0,4}|.*\([ap]\.c\.\)", -1.0),
        (r"[A-Z][a-z]?\*?|[Α-Ωα-ωא-ת]\*?", -1.0),
        (r"[a-z]\*?|[A-Z]\d\d?", -0.4),
    )
)


def score_row_layout(table: Grid) -> float:
    """Return a positive score if the rows are probably witnesses, and a negative one if the columns are."""
    header, first_column = table.get_row(0), table.get_column(0)
    if (len(header) > MAX_WITNESSES + 20) != (len(first_column) > MAX_WITNESSES + 20):
        return _DECISIVE_SCORE if len(header) > len(first_column) else -_DECISIVE_SCORE
    corner_role = get_heading_role(header[0])
    has_unit_metadata = get_heading_role(header[1]) in (
        "weight",
        "meaning",
        "unit",
        "type",
        "lemma",
        "reading",
        "set",
    ) or (
        {"weight", "meaning"} <= set(map(get_heading_role, header))
        and not _compute_duplicate_fraction(header)
    )
    if has_unit_metadata and corner_role not in WITNESS_ROLES:
        return -_DECISIVE_SCORE
    # Exclude note columns, whose repeated values resemble a witness's readings.
    compared_columns = [
        column
        for column, name in enumerate(header[:_SAMPLE_SIZE])
        if not column or get_heading_role(name) != "note"
    ]
    sample = table.select_subgrid(slice(_SAMPLE_SIZE), compared_columns)
    score = (
        score_unit_names(header[1:])
        - score_unit_names(first_column[1:])
        + 1.5 * (_compute_duplicate_fraction(header) - _compute_duplicate_fraction(first_column))
    )
    # The top-left cell usually labels the first column, but sometimes the first row.
    if corner_role in WITNESS_ROLES:
        score += 1.5
    elif corner_role not in (None, "id") and header[0].lower() not in ("name", "label"):
        score -= 1.2
    elif header[0] and corner_role is None:
        # If units are unnamed, the first row or column is a witness, so it agrees with other witnesses.
        score += 2 * (
            _compute_first_column_agreement(sample.transpose()) - _compute_first_column_agreement(sample)
        )
    # Most collations have more units than witnesses.
    return score + _score_column_agreement(sample) + (0.1 if len(header) > len(first_column) else -0.1)


def _score_column_agreement(table: Grid) -> float:
    """Return a positive score if words repeat within columns, or 0 for codes, which repeat on both axes."""
    body = table.select_subgrid(slice(1, None), slice(1, None))
    counts = body.count_texts()
    if compute_code_fraction(counts) >= MIN_CODE_FRACTION:
        return 0
    word_ids = np.where(
        body.build_text_mask(text for text in counts if parse_marker(text) is not None), BLANK, body.ids
    )
    column_similarity, row_similarity = compute_row_similarity(word_ids.T), compute_row_similarity(word_ids)
    contrast = (column_similarity - row_similarity) / (column_similarity + row_similarity + 0.02)
    return 4 * contrast * abs(contrast)


def _compute_first_column_agreement(table: Grid) -> float:
    """Return the fraction of filled cells in the first column whose value recurs in the same row."""
    body = table.ids[1:]
    recurrence_mask = (body[:, 1:] == body[:, :1]).any(axis=1)[body[:, 0] != BLANK]
    return float(recurrence_mask.mean()) if len(recurrence_mask) else 0


def _compute_duplicate_fraction(names: Sequence[str]) -> float:
    nonempty_names = [name for name in names if name]
    return 1 - len(set(nonempty_names)) / len(nonempty_names) if nonempty_names else 0


def score_unit_names(names: Sequence[str]) -> float:
    """Score `names` from -1 (sigla) to about 1 (unit references or consecutive numbers)."""
    names = [unquote_siglum(name) for name in names[:_SAMPLE_SIZE] if name]
    if not names:
        return 0
    if all(re.fullmatch(r"0|[1-9]\d{0,8}", name) for name in names):
        # Line and verse numbers ascend in small steps, whereas manuscript numbers are far apart.
        steps = [current - previous for previous, current in pairwise([0, *map(int, names)])]
        return (
            1 if set(steps) <= {0, 1} else 0.6 if 0 <= min(steps) <= max(steps[1:], default=0) < 50 else -0.3
        )
    if names[:2] == ["I", "II"]:
        return 1
    stem = names[0].rstrip("0123456789")
    is_sequential = any(names == [f"{stem}{start + i}" for i in range(len(names))] for start in (0, 1))
    if is_sequential and _score_unit_name(names[0]) > -1:
        return 0.8
    return sum(map(_score_unit_name, names)) / len(names)


def _score_unit_name(name: str) -> float:
    # Library and language names are capitalised, whereas lemmas and meanings are not.
    case_score = -0.4 if name[0].isupper() else 0.4 if name[0].islower() else 0
    return next(
        (score for pattern, score in _NAME_PATTERN_SCORES if pattern.fullmatch(name[:40])), case_score
    )


def find_metadata_columns(table: Grid) -> dict[int, str]:
    """Return the role of each column that is not a witness, keyed by column index."""
    header = table.get_row(0)
    roles: dict[int, str] = {}
    for column, heading in enumerate(header):
        role = get_heading_role(heading)
        # "No" and "Wt" may be sigla and "Text" a base text, so among witnesses only full words are roles.
        is_full_word = column == 0 or len(heading) > 2 or heading.lower() == "id"
        is_leading = column == len(roles) and is_full_word and heading.lower() != "text"
        is_position_independent = (
            (role in _POSITION_INDEPENDENT_ROLES or heading.lower() == "reading")
            and (len(heading) > 3 or heading == "id")
            and (role == "note" or role not in roles.values())
        )
        if column == 0 and (role in WITNESS_ROLES or (role is None and _has_row_labels(table))):
            roles[column] = "unit"
        elif column == len(roles) and not any(header[: column + 1]):
            if not _compute_first_column_agreement(table.select_subgrid(columns=slice(column, None))):
                roles[column] = "unit"
        elif role and role not in WITNESS_ROLES and (is_leading or is_position_independent):
            roles[column] = role
    return roles


def find_numbering_columns(table: Grid, columns: Sequence[int]) -> list[int]:
    """Return those `columns` that contain page or folio numbers, if the others contain words or letters."""
    sample = table.select_subgrid(slice(1, _SAMPLE_SIZE), columns)
    filled_mask = sample.ids != BLANK
    numeric_mask = sample.build_text_mask(text for text in sample.count_texts() if re.search(r"\d", text))
    numeric_fraction = numeric_mask.sum(axis=0) / np.maximum(filled_mask.sum(axis=0), 1)
    numeric_column_mask = numeric_fraction > 0.9
    if (~numeric_column_mask).sum() < 2 or numeric_fraction[~numeric_column_mask].mean() > 0.1:
        return []
    header = table.get_row(0)
    return [
        column
        for index, column in enumerate(columns)
        if numeric_column_mask[index]
        and score_unit_names([header[column]]) > -1
        and not (
            (sample.ids[:, ~numeric_column_mask] == sample.ids[:, [index]]) & numeric_mask[:, [index]]
        ).any()
    ]


def _has_row_labels(table: Grid) -> bool:
    """Return whether the first column, whose heading has no role, contains unit names instead of readings."""
    first_column, body = table.ids[1:, 0], table.select_subgrid(slice(1, None), slice(1, None))
    names = table.select_subgrid(slice(1, None), slice(1)).count_texts()
    if not names or all(parse_marker(name) is not None for name in names):
        return False
    agreement = _compute_first_column_agreement(table)
    heading = table.get_row(0)[0]
    if not heading:
        return True
    is_sequential = len(first_column) > 3 and table.get_column(0)[1:] == list(
        map(str, range(1, len(first_column) + 1))
    )
    if is_sequential or (
        not agreement and score_unit_names(table.get_column(0)[1:]) > MIN_LAYOUT_SCORE and len(names) > 1
    ):
        return True
    if score_unit_names([heading]) == -1:
        return False
    if compute_code_fraction(body.select_subgrid(slice(2000)).count_texts()) >= MIN_CODE_FRACTION:
        all_distinct = len(names) == len(first_column) > 3 and not set(names) <= set(body.count_texts())
        return bool(all_distinct or (compute_code_fraction(names) < MIN_CODE_FRACTION and agreement < 0.5))
    is_numbered = np.mean([bool(re.search(r"\d", name)) for name in names]) > 0.8
    return bool(is_numbered and agreement < 0.1)
