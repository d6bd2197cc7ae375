"""Alignment tables in JSON, from CollateX (Java and Python) and Stemmaweb."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.text import decode_text, normalize_text
from analysis.errors import InputError
from analysis.formats.alignment import (
    build_listed_witnesses,
    collate_grid,
    compute_row_similarity,
    select_unit_rows,
)
from analysis.formats.format_detection import NotACollationError
from analysis.formats.grid import Grid, Vocabulary
from analysis.formats.import_types import ImportResult, Source
from analysis.formats.notation import LACUNA, Notation
from analysis.formats.report import Report
from analysis.model.collation import Unit


class Token(NamedTuple):
    original_text: str
    normalised_text: str


def read(source: Source, answers: Mapping[str, str], monitor: Monitor = ignore_progress) -> ImportResult:
    report = Report(answers)
    document = _parse_json(decode_text(source.content))
    table: Any
    if isinstance(document, dict) and isinstance(document.get("alignment"), list):
        format_name, entries = "Stemmaweb JSON", document["alignment"]
        if not all(isinstance(entry, dict) and "witness" in entry for entry in entries):
            raise InputError("Each entry of “alignment” must have a “witness” and its “tokens”.")
        sigla = [
            f"{entry['witness']} ({entry['layer']})" if entry.get("layer") else entry["witness"]
            for entry in entries
        ]
        table = [entry.get("tokens") for entry in entries]
    elif isinstance(document, dict) and isinstance(document.get("witnesses"), list):
        format_name, sigla, table = "CollateX JSON", document["witnesses"], document.get("table")
        if table is None:
            raise InputError(
                "These are texts for CollateX to collate. Run CollateX, and upload its JSON output."
            )
    else:
        raise NotACollationError("This JSON is neither a CollateX or Stemmaweb alignment nor CLDF metadata.")
    _check_shape(sigla, table)
    original_grid, normalised_grid = _build_grids(table)
    body = original_grid
    if not np.array_equal(original_grid.ids, normalised_grid.ids):
        forms = {"normalised": "The normalised form (n)", "written": "The text as written (t)"}
        answer = report.ask_question("form", "Which form of each word is compared?", forms, "normalised")
        body = normalised_grid if answer == "normalised" else original_grid
        difference_count = int((original_grid.ids != normalised_grid.ids).sum())
        report.set_question_effect(
            "form", f"The two differ in {difference_count:,} of {body.ids.size:,} cells."
        )
    if format_name == "Stemmaweb JSON" or _is_witness_major(body, table, len(sigla), report):
        body = body.transpose()
    locations = [f"witness {witness_number}" for witness_number in range(1, len(sigla) + 1)]
    witnesses = build_listed_witnesses(
        [normalize_text(str(siglum)) or location for siglum, location in zip(sigla, locations, strict=True)],
        locations,
    )
    units = [Unit(str(row), str(row), (), place=f"segment {row}") for row in range(1, len(body.ids) + 1)]
    collation = select_unit_rows(
        collate_grid(body, witnesses, units, Notation(uses_state_codes=False), report, monitor), report
    )
    return report.build_result(
        replace(collation, title=normalize_text(str(document.get("name") or ""))), format_name
    )


def _parse_json(text: str) -> Any:
    if witnesses_match := re.search(r'"witnesses"\s*:\s*\[([^\[\]{}]*)\]', text):
        # Check estimated dimensions first, because parsing needs many times the memory of the text.
        witness_count = witnesses_match[1].count('"') // 2
        check_dimensions(
            witness_count,
            (sum(map(text.count, ("[{", "[]", "null,"))) - witness_count) // max(witness_count, 1) * 9 // 10,
        )
    tokens: dict[Any, Token] = {}

    def decode_token(entry: dict[str, Any]) -> Any:
        original_text = LACUNA if entry.get("is_lacuna") is True else entry.get("t", entry.get("text"))
        if not isinstance(original_text, str) or "table" in entry or "alignment" in entry:
            return entry
        normalised_text = (
            original_text
            if original_text == LACUNA
            else entry.get("n") or entry.get("normal_form") or original_text
        )
        forms = original_text, str(normalised_text)
        return tokens.get(forms) or tokens.setdefault(forms, Token(*forms))

    try:
        return json.loads(text, object_hook=decode_token)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is malformed or was cut short ({error.msg.removesuffix(' at').lower()}).",
            place=f"line {error.lineno}, column {error.colno}",
        ) from None
    except RecursionError, ValueError:
        raise InputError(
            "The JSON is nested too deeply, or has a number too long, to be a collation."
        ) from None


def _check_shape(sigla: list[Any], table: Any) -> None:
    if not all(isinstance(siglum, str | int) for siglum in sigla):
        raise InputError("“witnesses” must be a list of sigla.")
    if (
        not sigla
        or not isinstance(table, list)
        or not table
        or not all(type(row) is list and row for row in table)
    ):
        raise InputError("The alignment is empty, or is not a list of lists.")
    for row_number, row in enumerate(table, start=1):
        if len(row) != len(table[0]):
            raise InputError(
                f"This list has {len(row):,} cells, but the first list has {len(table[0]):,}.",
                place=f"list {row_number}",
            )
    if len(sigla) not in (len(table), len(table[0])):
        raise InputError(
            f"The table is {len(table):,} by {len(table[0]):,}, but there are {len(sigla):,} witnesses."
        )
    check_dimensions(len(sigla), len(table) * len(table[0]) // len(sigla))


def _build_grids(table: list[list[Any]]) -> tuple[Grid, Grid]:
    vocabulary = Vocabulary()
    index_by_cell: dict[Any, int] = {}
    pairs: list[tuple[int, int]] = []

    def intern_cell(cell: Any) -> int:
        key = tuple(cell) if type(cell) is list else (cell,)
        if key not in index_by_cell:
            tokens = [
                Token(token, token) if isinstance(token, str) else token for token in key if token is not None
            ]
            original_forms, normalised_forms = (
                [token.original_text for token in tokens],
                [token.normalised_text for token in tokens],
            )
            # Tokens created by CollateX include trailing whitespace. Pre-tokenized input rarely does.
            has_whitespace = any(token != token.strip() for token in original_forms)
            text = ("" if has_whitespace else " ").join(original_forms)
            index_by_cell[key] = len(pairs)
            pairs.append(
                (
                    vocabulary[text],
                    vocabulary[text if original_forms == normalised_forms else " ".join(normalised_forms)],
                )
            )
        return index_by_cell[key]

    rows = []
    for index, row in enumerate(table, start=1):
        try:
            rows.append(np.fromiter(map(intern_cell, row), np.int32, len(row)))
        except TypeError, AttributeError:
            raise InputError(
                "A cell must be a list of tokens, each with its text in “t”.", place=f"list {index}"
            ) from None
    original_forms, normalised_forms = np.array(pairs, dtype=np.int32).T[:, np.array(rows)]
    grid = Grid(original_forms, vocabulary.texts, np.arange(len(table)) + 1, np.arange(len(table[0])) + 1)
    return grid, replace(grid, ids=normalised_forms)


def _is_witness_major(grid: Grid, table: list[list[Any]], witness_count: int, report: Report) -> bool:
    """Ask whether each list is a witness (CollateX for Python) or a segment (CollateX for Java)."""
    if len(table) != len(table[0]):
        return len(table) == witness_count
    difference = compute_row_similarity(grid.ids.T) - compute_row_similarity(grid.ids)
    is_witness_major = difference > 0 if difference else any(None in row for row in table)
    layouts = {"columns": "A segment (CollateX for Java)", "rows": "A witness (CollateX for Python)"}
    answer = report.ask_question(
        "layout", "What is each list in the table?", layouts, "rows" if is_witness_major else "columns"
    )
    first_witness_texts = grid.get_row(0) if answer == "rows" else grid.get_column(0)
    report.set_question_effect(
        "layout", f"The first witness then begins “{normalize_text(' '.join(first_witness_texts))[:80]}”."
    )
    return answer == "rows"
