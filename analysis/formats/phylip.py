"""PHYLIP matrices: strict or relaxed names, sequential or interleaved."""

import re
from collections.abc import Callable, Mapping, Sequence

from analysis.core.formatting import format_count
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.text import decode_text, normalize_text
from analysis.errors import InputError
from analysis.formats.alignment import build_listed_witnesses
from analysis.formats.cells import encode_rows
from analysis.formats.import_types import ImportResult, Source
from analysis.formats.nexus.rows import MatrixRow
from analysis.formats.report import Report
from analysis.formats.symbols import Alphabet, decode_code_points, encode_code_points, get_molecular_codes
from analysis.model.collation import Collation, Unit

type NumberedLines = Sequence[tuple[int, str]]
type NameSplitter = Callable[[str], tuple[str, str]]


def read(source: Source, answers: Mapping[str, str], monitor: Monitor = ignore_progress) -> ImportResult:
    report = Report(answers)
    text = decode_text(source.content)
    if not (header_match := re.match(r"\s*(\d+)\s+(\d+)", text)):
        raise InputError("A PHYLIP file must begin with the numbers of taxa and characters.")
    height, width = (int(count[:18]) for count in header_match.groups())
    check_dimensions(height, width)
    lines = [
        (line_number, line) for line_number, line in enumerate(text.split("\n"), start=1) if line.strip()
    ][1:]
    if not lines or not height or not width:
        raise InputError("The PHYLIP file has no matrix below its first line.")
    alphabet = Alphabet(respect_case=True)
    attempts = []
    for split_name in (_split_relaxed_name, _split_strict_name):
        for parse_layout in (_parse_interleaved_layout, _parse_sequential_layout):
            rows = parse_layout(lines, split_name, alphabet, height, width)
            if len(rows) == height and all(row.length == width for row in rows):
                return report.build_result(collate_rows(rows, alphabet, report, monitor), "PHYLIP")
            attempts.append(rows)
    best_attempt = max(attempts, key=lambda rows: sum(row.length == width for row in rows))
    for row in best_attempt:
        if row.length != width:
            raise row.build_error(
                f"has {format_count(row.length, 'state')}, but the first line declares {width:,}."
            )
    raise InputError(
        f"The matrix has {format_count(len(best_attempt), 'row')}, but the first line declares {height:,}."
    )


def _split_relaxed_name(line: str) -> tuple[str, str]:
    name, *states = line.split(maxsplit=1)
    return name, "".join(states)


def _split_strict_name(line: str) -> tuple[str, str]:
    return line[:10], line[10:]


def _parse_interleaved_layout(
    lines: NumberedLines, split_name: NameSplitter, alphabet: Alphabet, height: int, width: int
) -> list[MatrixRow]:
    rows: list[MatrixRow] = []
    for index, (line_number, line) in enumerate(lines):
        if index < height:
            name, line = split_name(line)
            rows.append(MatrixRow(normalize_text(name), line_number))
        rows[index % height].add(alphabet.parse_cells(line))
    return rows


def _parse_sequential_layout(
    lines: NumberedLines, split_name: NameSplitter, alphabet: Alphabet, height: int, width: int
) -> list[MatrixRow]:
    rows: list[MatrixRow] = []
    for line_number, line in lines:
        if not rows or rows[-1].length >= width:
            name, line = split_name(line)
            rows.append(MatrixRow(normalize_text(name), line_number))
        rows[-1].add(alphabet.parse_cells(line))
    return rows


def collate_rows(
    rows: Sequence[MatrixRow], alphabet: Alphabet, report: Report, monitor: Monitor
) -> Collation:
    """Build a collation from equal-length `rows`, one per witness, for formats that declare no symbols."""
    lines = ["".join(row.fragments) for row in rows]
    symbols = set("".join(lines).upper())
    for datatype in ("dna", "rna"):
        bases, codes = get_molecular_codes(datatype)
        if set(bases) <= symbols <= {*bases, *codes, *"?-."}:
            sample = "".join(line[:1000] for line in lines).upper()
            if sum(map(sample.count, bases + "N?-.")) > 0.9 * len(sample):
                report.add_notice("The states are read as nucleotides, with the IUPAC codes for ambiguity.")
                alphabet = Alphabet(bases, equate=codes)
                break
    alphabet.match = "."
    for row, line in zip(rows, lines, strict=True):
        if (cell := alphabet.find_invalid_cell(line)) is not None:
            raise row.build_error(
                f"has “{alphabet.get_source_token(cell)}” as its state {line.index(cell) + 1}, "
                "which is not a valid symbol."
            )
    alphabet.ask_about_gaps(lines, report)
    states = alphabet.resolve_match_symbols(encode_code_points(lines).T)
    names = map(str, range(1, len(states) + 1))
    units = [Unit(name, name, (), place=f"character {name}") for name in names]
    encoded_units, cells = encode_rows(
        units, decode_code_points(states), alphabet.decode_cell, uses_state_codes=True, monitor=monitor
    )
    locations = [f"line {row.line}" for row in rows]
    sigla = [row.label or location for row, location in zip(rows, locations, strict=True)]
    return Collation(build_listed_witnesses(sigla, locations), encoded_units, cells)
