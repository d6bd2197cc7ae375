"""Reads the DATA and CHARACTERS blocks of a NEXUS file."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.limits import check_dimensions
from analysis.core.progress import Monitor, ignore_progress
from analysis.core.text import decode_text
from analysis.errors import InputError
from analysis.formats.binary import regroup_binary_rows, split_binary_names
from analysis.formats.cells import OMISSION_LABEL, apply_reading_texts, encode_rows
from analysis.formats.import_types import ImportResult, Source
from analysis.formats.nexus.assumptions import COMMAND_BLOCKS, MatrixBlock, merge_with_assumptions
from analysis.formats.nexus.commands import Block, read_blocks, split_tokens, unquote_token
from analysis.formats.nexus.rows import MatrixRow, parse_interleaved_rows, parse_sequential_rows
from analysis.formats.report import Report
from analysis.formats.symbols import (
    MOLECULAR_ALPHABETS,
    STATE_SET_REGEX,
    Alphabet,
    decode_code_points,
    encode_code_points,
    get_molecular_codes,
)
from analysis.model.collation import Collation, Unit, Witness

_MATRIX_BLOCKS = ("data", "characters")
_MAX_SYMBOL_RANGE = 100


def read(source: Source, answers: Mapping[str, str], monitor: Monitor = ignore_progress) -> ImportResult:
    with Report(answers) as report:
        return _read_nexus(read_blocks(decode_text(source.content)), report, monitor)


def _read_nexus(blocks: Sequence[Block], report: Report, monitor: Monitor) -> ImportResult:
    taxa: list[str] = []
    matrix_blocks: list[MatrixBlock] = []
    for block in blocks:
        if labels := block.find_command("taxlabels"):
            taxa = [
                unquote_token(token) for token in re.findall(r"'(?:[^']|'')*+'|\"[^\"]*\"|\S+", labels.body)
            ]
        if block.name in _MATRIX_BLOCKS and (
            block.find_command("matrix") or block.find_command("dimensions")
        ):
            matrix_blocks.append(MatrixBlock(block, _read_block(block, taxa, report, monitor), taxa))
        elif block.name not in ("taxa", *COMMAND_BLOCKS):
            report.add_notice(f"The {block.name.upper()[:60]} block is not used.", f"line {block.line}")
    if not matrix_blocks:
        verb_phrase = "holds trees but" if any(block.name == "trees" for block in blocks) else "has"
        raise InputError(
            f"This NEXUS file {verb_phrase} no matrix of readings (no DATA or CHARACTERS block)."
        )
    if len(matrix_blocks) > 1:
        report.add_notice(f"The {len(matrix_blocks):,} matrices are joined end to end.")
    return report.build_result(
        _prompt_binary_regrouping(merge_with_assumptions(blocks, matrix_blocks, report), report), "NEXUS"
    )


def _read_block(block: Block, taxa: list[str], report: Report, monitor: Monitor) -> Collation:
    matrix = block.find_command("matrix")
    if not matrix:
        raise InputError(f"The {block.name.upper()} block has no MATRIX.", place=f"line {block.line}")
    format_settings = block.collect_settings("format")
    declared_taxon_count, character_count = _parse_dimension(block, "ntax"), _parse_dimension(block, "nchar")
    if not character_count:
        raise matrix.build_error("DIMENSIONS must give NCHAR, the number of characters, before MATRIX.")
    check_dimensions(declared_taxon_count or len(taxa), character_count)
    check_dimensions(len(taxa), 0)
    alphabet = _build_alphabet(block, format_settings)
    is_transposed = _has_flag(format_settings, "transpose")
    has_labels = (
        not _has_flag(format_settings, "nolabels") and format_settings.get("labels", "").lower() != "no"
    )
    height, width = declared_taxon_count or len(taxa), character_count
    if is_transposed:
        height, width = width, height
    if not width or not (height or has_labels):
        raise matrix.build_error("DIMENSIONS must give NTAX, the number of taxa, before MATRIX.")
    if _has_flag(format_settings, "interleave"):
        rows = parse_interleaved_rows(matrix, alphabet, height, has_labels)
    else:
        rows = parse_sequential_rows(matrix, alphabet, width, has_labels)
    for row in rows:
        if row.length != width:
            raise row.build_length_error(row.length, width)
    if not rows or (height and len(rows) != height):
        missing_taxa = (
            [] if is_transposed or not has_labels else sorted(set(taxa) - {row.label for row in rows})
        )
        raise matrix.build_error(
            f"MATRIX has {format_count(len(rows), 'row')}, but DIMENSIONS declares {height:,}."
            + (f" There is none for {format_truncated_list(missing_taxa)}." if missing_taxa else "")
        )
    check_dimensions(width if is_transposed else len(rows), character_count)

    lines = ["".join(row.fragments) for row in rows]
    gap_is_state = block.collect_settings("options").get("gapmode", "").lower() == "newstate"
    alphabet.ask_about_gaps(lines, report, "omission" if gap_is_state else "missing")
    states = alphabet.resolve_match_symbols(
        encode_code_points(lines) if is_transposed else encode_code_points(lines).T
    )

    names, state_labels = _parse_labels(block, character_count)
    units = []
    for index in range(character_count):
        name = names.get(index) or (rows[index].label if is_transposed else "") or str(index + 1)
        units.append(Unit(name, name, (), place=f"character {index + 1}"))
    encoded_units, cells = encode_rows(
        units, decode_code_points(states), alphabet.decode_cell, uses_state_codes=True, monitor=monitor
    )
    symbols = alphabet.symbols or "0123456789"
    encoded_units = tuple(
        apply_reading_texts(unit, dict(zip(symbols, state_labels[index], strict=False)).get)
        if index in state_labels
        else unit
        for index, unit in enumerate(encoded_units)
    )
    sigla = _resolve_sigla(
        rows, taxa, width if is_transposed else len(rows), has_row_labels=has_labels and not is_transposed
    )
    return Collation(tuple(map(Witness, sigla)), encoded_units, cells)


def _has_flag(format_settings: Mapping[str, str], flag: str) -> bool:
    """Match `flag` by its first 7 letters: programs abbreviate keywords, and some write INTERLEAVED."""
    return any(key.startswith(flag[:7]) and value.lower() != "no" for key, value in format_settings.items())


def _parse_dimension(block: Block, name: str) -> int:
    value = block.collect_settings("dimensions").get(name, "0")
    if not value.isdecimal():
        raise InputError(f"{name.upper()} is “{value}”, not a number.", place=f"line {block.line}")
    return int(value[:18])


def _build_alphabet(block: Block, format_settings: Mapping[str, str]) -> Alphabet:
    datatype = format_settings.get("datatype", "standard").lower()
    if (
        datatype == "continuous"
        or format_settings.get("statesformat", "statespresent").lower() != "statespresent"
    ):
        raise InputError("The matrix holds measurements, not discrete states.", place=f"line {block.line}")
    symbols = re.sub(
        r"(.)~(.)",
        lambda span: "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1)[:_MAX_SYMBOL_RANGE])),
        "".join(format_settings.get("symbols", "").split()),
    )
    equate = dict(re.findall(rf"(\S)\s*=\s*({STATE_SET_REGEX}|\S)", format_settings.get("equate", "")))
    if datatype in MOLECULAR_ALPHABETS:
        standard_symbols, codes = get_molecular_codes(datatype)
        symbols, equate = standard_symbols + symbols, codes | equate
    elif datatype.startswith("mixed") and any(molecule in datatype for molecule in MOLECULAR_ALPHABETS):
        raise InputError(
            "A matrix that mixes sequences with other data is not read.", place=f"line {block.line}"
        )
    # Symbols that include both a and A imply case sensitivity, even without RESPECTCASE.
    has_mixed_case = len(set(symbols.upper())) < len(set(symbols))
    missing_symbol = format_settings.get("missing", "?")[:1]
    return Alphabet(
        symbols,
        missing=missing_symbol,
        gap=format_settings.get("gap", "" if "-" in symbols + missing_symbol else "-")[:1],
        match=format_settings.get("matchchar", "." if datatype in MOLECULAR_ALPHABETS else "")[:1],
        equate=equate,
        respect_case=datatype not in MOLECULAR_ALPHABETS
        and (_has_flag(format_settings, "respectcase") or has_mixed_case),
        tokens=_has_flag(format_settings, "tokens"),
    )


def _resolve_sigla(
    rows: Sequence[MatrixRow], taxa: list[str], taxon_count: int, *, has_row_labels: bool
) -> list[str]:
    if not has_row_labels:
        if len(taxa) != taxon_count or len(set(taxa)) != taxon_count:
            raise InputError(
                f"The matrix does not name its taxa, so TAXLABELS must give {taxon_count:,} different names."
            )
        return taxa
    # A row label may differ in case from its taxon, or be the taxon's number.
    aliases = {str(taxon_number): taxon for taxon_number, taxon in enumerate(taxa, start=1)}
    aliases |= {taxon.lower().replace("_", " "): taxon for taxon in taxa}
    declared_taxa = set(taxa)
    row_by_siglum: dict[str, MatrixRow] = {}
    for row in rows:
        siglum = row.label
        if taxa and siglum not in declared_taxa:
            if (alias := aliases.get(siglum.lower().replace("_", " "))) is None:
                raise row.build_error("is for a taxon that TAXLABELS does not list.")
            siglum = alias
        if not siglum:
            raise row.build_error("has an empty name.")
        if siglum in row_by_siglum:
            raise row.build_error(
                f"repeats that of line {row_by_siglum[siglum].line}. Is INTERLEAVE missing from FORMAT?"
            )
        row_by_siglum[siglum] = row
    return list(row_by_siglum)


def _parse_labels(block: Block, character_count: int) -> tuple[dict[int, str], dict[int, list[str | None]]]:
    """Return the names and the state labels (in symbol order), both keyed by character index."""
    names, state_labels = {}, {}
    for command in block.commands:
        if command.name == "charlabels":
            tokens = re.findall(r"'(?:[^']|'')*+'|\S+", command.body)
            names.update({index: unquote_token(token) for index, token in enumerate(tokens) if token != "_"})
        elif command.name in ("charstatelabels", "statelabels"):
            for character_number, *remaining_tokens in filter(None, split_tokens(command.tokens, ",")):
                if (
                    not character_number.isdecimal()
                    or len(character_number) > 18
                    or not 1 <= int(character_number) <= character_count
                ):
                    raise command.build_error(
                        f"{command.name.upper()} has “{character_number}” for a character's number."
                    )
                if command.name == "charstatelabels":
                    name, *states = split_tokens(remaining_tokens, "/")
                    if name and name != ["_"]:
                        names[int(character_number) - 1] = " ".join(map(unquote_token, name)).replace(
                            " : ", ":"
                        )
                    remaining_tokens = [token for group in states for token in group]
                if remaining_tokens:
                    state_labels[int(character_number) - 1] = [
                        _parse_state_label(token) for token in remaining_tokens
                    ]
    return names, state_labels


def _parse_state_label(token: str) -> str | None:
    text = unquote_token(token)
    return None if text in ("_", "") else "" if text == OMISSION_LABEL else text


def _prompt_binary_regrouping(collation: Collation, report: Report) -> Collation:
    units = collation.units
    if any(reading.label not in ("0", "1") for unit in units for reading in unit.readings):
        return collation
    pairs = split_binary_names([unit.name for unit in units])
    type_counts = Counter(unit.types for unit in units)
    if not pairs and () not in type_counts and 1 < len(type_counts) <= 0.8 * len(units):
        pairs = [(unit.types[-1], unit.name) for unit in units]
    if not pairs:
        return collation
    group_count = len({name for name, _ in pairs})
    answers = {
        "keep": f"Keep the {len(units):,} columns of 0 and 1",
        "regroup": f"Regroup them into {group_count:,} units, one a meaning",
    }
    prompt = "The columns look like cognate sets or readings, grouped by name. Should each group be one unit?"
    if report.ask_question("binary", prompt, answers, "keep") == "keep":
        report.set_question_effect(
            "binary", "Two witnesses that both lack a form (0 and 0) count as agreeing there."
        )
    else:
        report.set_question_effect(
            "binary", "Only a shared form counts as agreement; a witness with two forms has both."
        )
        presence_indices = [
            next((i for i, reading in enumerate(unit.readings) if reading.label == "1"), len(unit.readings))
            for unit in units
        ]
        renamed_units = [
            unit._replace(key=name, name=name) for unit, (name, _) in zip(units, pairs, strict=True)
        ]
        presence_mask = collation.cells == np.array(presence_indices)[:, None]
        regrouped_units, cells = regroup_binary_rows(
            renamed_units, [label for _, label in pairs], presence_mask, "polymorphic"
        )
        collation = replace(collation, units=regrouped_units, cells=cells)
    return replace(collation, kind=report.ask_collation_kind("languages"))
