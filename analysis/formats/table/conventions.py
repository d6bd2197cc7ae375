"""Handles conventions in manually typed tables: markers, ditto marks and letter case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from analysis.core.formatting import format_count, format_truncated_list
from analysis.errors import InputError
from analysis.formats.cells import OMISSION_LABEL
from analysis.formats.grid import BLANK, Grid
from analysis.formats.notation import (
    AMBIGUOUS_MARKERS,
    DASHES,
    DATE_PATTERN,
    DITTO_MARKS,
    Notation,
    compute_code_fraction,
    parse_marker,
)
from analysis.formats.report import Report
from analysis.formats.table.layout import score_unit_names
from analysis.model.collation import MissingReason, Witness


def validate_codes(body: Grid, counts: Mapping[str, int], report: Report) -> Grid:
    """Reject dates, report irregular codes, and ask whether case matters. `counts` is cells per text."""
    notation = Notation(uses_state_codes=True, has_sign_states="+" in counts)
    irregular_codes = [
        text for text in counts if compute_code_fraction({text: 1}) < 1 or DATE_PATTERN.fullmatch(text)
    ]
    for text in irregular_codes:
        if DATE_PATTERN.fullmatch(text):
            raise InputError(
                f"The cell holds a date, {text}. A spreadsheet does that to a code such as 1/2: "
                "format the cells as text and type the code again.",
                place=body.locate_text(text),
            )
    if irregular_codes:
        report.add_notice(
            f"Among the codes, each of these is a reading too: {format_truncated_list(irregular_codes)}.",
            body.locate_text(irregular_codes[0]),
        )
    if markers := [
        text
        for text in counts
        if parse_marker(text) is None and isinstance(notation.parse_cell(text), MissingReason)
    ]:
        report.add_notice(
            f"These marks count as missing: {format_truncated_list(markers)}.", body.locate_text(markers[0])
        )
    uppercase_codes = (text for text in counts if text.isupper() and notation.parse_cell(text) == text)
    case_variants = [text for text in uppercase_codes if text.lower() in counts]
    if not case_variants:
        return body
    answers = {"same": "The same reading", "different": "Different readings"}
    # If the codes reach z, uppercase letters are probably additional codes.
    default_answer = "different" if {"z", "Z"} & counts.keys() else "same"
    answer = report.ask_question(
        "case", "What are codes that differ only in case, such as a and A?", answers, default_answer
    )
    first_location = body.locate_text(case_variants[0])
    report.set_question_effect(
        "case", f"This concerns {format_truncated_list(case_variants)}, first in {first_location}."
    )
    return body.replace_texts({text: text.lower() for text in case_variants}) if answer == "same" else body


def fill_from_base_text(table: Grid, body: Grid, roles: Mapping[int, str], report: Report) -> Grid:
    """Fill blank or ditto cells from the lemma or first witness, in tables that list only differences."""
    lemma_column = next((column for column, role in roles.items() if role == "lemma"), None)
    base_ids, other_ids = (
        (body.ids[:, :1], body.ids[:, 1:])
        if lemma_column is None
        else (table.ids[:, [lemma_column]], body.ids)
    )
    ditto_mask = body.build_text_mask(DITTO_MARKS)
    explicit_match_count = ((other_ids == base_ids) & (base_ids != BLANK)).sum()
    if ditto_mask.any() and ditto_mask.sum() > explicit_match_count:
        implicit_mask, cell_description = ditto_mask, "a ditto mark"
    elif ((other_ids == BLANK) & (base_ids != BLANK)).sum() > max(10 * explicit_match_count, 1) and (
        base_ids != BLANK
    ).mean() > 0.7:
        implicit_mask, cell_description = body.ids == BLANK, "an empty cell"
    else:
        return body
    base_description = "the first witness" if lemma_column is None else "the lemma"
    answers = {"yes": "Yes: only differences are written out", "no": "No"}
    # A lemma may be an unattested headword, and long lacunae also leave many blank cells.
    is_negative_table = ditto_mask.any() or (
        (lemma_column is not None or not explicit_match_count) and (other_ids == BLANK).mean() > 0.3
    )
    default_answer = "yes" if is_negative_table else "no"
    answer = report.ask_question(
        "base",
        f"Does {cell_description} stand for the reading of {base_description}?",
        answers,
        default_answer,
    )
    report.set_question_effect("base", f"This concerns {format_count(int(implicit_mask.sum()), 'cell')}.")
    if answer == "no":
        return body
    ids = np.where(implicit_mask, np.where(base_ids == BLANK, len(body.texts), base_ids), body.ids)
    # `replace_texts` deduplicates the appended omission label if the table already contains it.
    return replace(body, ids=ids, texts=[*body.texts, OMISSION_LABEL]).replace_texts({})


def check_agreement(
    body: Grid, roles: Mapping[int, str], witnesses: Sequence[Witness], report: Report
) -> None:
    metadata_roles = {"meaning", "weight", "lemma", "type"} & set(roles.values())
    if metadata_roles or "layout" in report.answers or (roles and len(body.ids) <= 5):
        return
    sorted_ids = np.sort(body.ids, axis=1)
    has_agreement = ((sorted_ids[:, 1:] == sorted_ids[:, :-1]) & (sorted_ids[:, 1:] != BLANK)).any()
    if not has_agreement and score_unit_names([witness.siglum for witness in witnesses]) > -1:
        raise InputError(
            "No two witnesses agree anywhere, so this does not look like a collation. A table needs a column "
            "for each witness and a row for each passage of the text, or the other way round."
        )


def resolve_ambiguous_markers(body: Grid, report: Report) -> Grid:
    """Ask whether cells such as "om", "lac" or a dash are markers or reading text, and apply the answer."""
    counts = body.count_texts()
    markers = {text: AMBIGUOUS_MARKERS[text.lower()] for text in counts if text.lower() in AMBIGUOUS_MARKERS}
    if not markers:
        return body
    if body.ids.all():
        # CollateX writes a dash instead of an empty cell.
        markers |= {dash: "" for dash in DASHES if dash in markers}
    # A row in which every witness has the same marker suggests that the marker is reading text.
    filled_mask = body.ids != BLANK
    has_unanimous_row = (
        (body.build_text_mask(markers) == filled_mask).all(axis=1) & (body.ids == body.ids[:, :1]).all(axis=1)
    ).any()
    answers = {"marks": "Marks of omission or lacuna", "words": "Part of the text"}
    answer = report.ask_question(
        "marks",
        f"What are these cells: {format_truncated_list(markers)}?",
        answers,
        "words" if has_unanimous_row else "marks",
    )
    cell_count_text = format_count(sum(map(counts.__getitem__, markers)), "cell")
    report.set_question_effect(
        "marks", f"This concerns {cell_count_text}, such as {body.locate_text(next(iter(markers)))}."
    )
    return body.replace_texts(markers) if answer == "marks" else body
