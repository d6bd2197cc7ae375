"""Terminal output: text, tables and a progress bar."""

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from tqdm import tqdm

from analysis.core.progress import Monitor, ignore_progress
from analysis.core.table import Table
from analysis.errors import InputError
from analysis.formats.import_types import ImportResult

# Prevents text from input files from being interpreted as terminal escape sequences.
_CONTROL_CHARACTER_REPLACEMENTS = {
    code: "�" for code in (*range(32), *range(127, 160)) if code != ord("\n")
} | {ord("\t"): " "}


def print_line(text: str = "") -> None:
    print(text.translate(_CONTROL_CHARACTER_REPLACEMENTS))


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=False))


def print_paragraph(text: str) -> None:
    print_line(textwrap.fill(text, min(shutil.get_terminal_size().columns, 100)))


def print_table(table: Table) -> None:
    rows = [[_format_cell(value) for value in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    numeric_flags = [isinstance(value, int | float) for value in (table.rows or [table.header])[0]]
    rows.insert(1, ["-" * width for width in widths])
    lines = (
        "  ".join(
            text.rjust(width) if is_right_aligned else text.ljust(width)
            for text, width, is_right_aligned in zip(row, widths, numeric_flags, strict=True)
        ).rstrip()
        for row in rows
    )
    print_line("\n".join(lines))


def _format_cell(value: Any) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def print_import_notices(import_result: ImportResult) -> None:
    """Print to standard error, so that standard output stays machine-readable."""
    for question in import_result.questions:
        print(f"note: read with --choose {question.key}={question.chosen}", file=sys.stderr)
    if warning_count := len(import_result.notices):
        print(
            f"note: `stemmarium inspect` has {warning_count} warning(s) about this collation", file=sys.stderr
        )


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{error.strerror}.", file=str(path)) from None


@contextmanager
def show_progress_bar() -> Iterator[Monitor]:
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    with tqdm(
        total=1, leave=False, miniters=0, bar_format="{percentage:3.0f}% {bar} {elapsed} {desc}"
    ) as bar:
        lowest_score = float("inf")

        def report_progress(fraction: float, *, best: float | None = None, note: str = "") -> None:
            nonlocal lowest_score
            lowest_score = min(lowest_score, lowest_score if best is None else best)
            bar.set_description_str(
                note if lowest_score == float("inf") else f"best {lowest_score:.12g}", refresh=False
            )
            bar.update(min(fraction, 1) - bar.n)

        yield report_progress
