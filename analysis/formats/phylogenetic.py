"""Writes matrices of one-character states: NEXUS, PHYLIP and TNT."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.formats.cells import OMISSION_LABEL
from analysis.formats.newick import quote_label, quote_token
from analysis.formats.symbols import SYMBOLS
from analysis.model.collation import Reading, deduplicate_names
from analysis.model.matrix import Matrix

_NEXUS_SYMBOLS = SYMBOLS + "WXYZabcdefghijklmnopqrstuvwxyz"
_MRBAYES_SYMBOLS = SYMBOLS[:10]
_MAX_TNT_WEIGHT = 1000


class EncodedMatrix(NamedTuple):
    # One string of state symbols per witness.
    rows: list[str]
    # For each unit, the readings in symbol order.
    readings: list[list[Reading]]


def _encode_matrix(matrix: Matrix, symbols: str, program: str, brackets: str) -> EncodedMatrix:
    """Assign `symbols` to each unit's attested readings, in order.

    `brackets` is the pair that encloses an ambiguous cell. If it is empty, such cells are written as missing.
    `program` names the format in error messages.
    """
    candidates_by_row: dict[int, set[int]] = {}
    if brackets:
        for (row, _), states in matrix.candidates.items():
            candidates_by_row.setdefault(row, set()).update(states)
    states_by_row = [
        sorted({*np.flatnonzero(counts).tolist(), *candidates_by_row.get(row, ())})
        for row, counts in enumerate(matrix.attestation)
    ]
    if oversized_units := [
        unit.name
        for unit, states in zip(matrix.units, states_by_row, strict=True)
        if len(states) > len(symbols)
    ]:
        raise InputError(
            f"{program} holds at most {len(symbols)} readings a unit, and there are more in "
            f"{format_count(len(oversized_units), 'unit')}: {format_truncated_list(oversized_units)}. "
            "Fold subreadings, leave those units out, or choose TEI, CSV or Excel."
        )
    characters = np.empty(matrix.states.shape, dtype=np.uint8)
    codes = np.frombuffer(symbols.encode(), dtype=np.uint8)
    for row, used_states in enumerate(states_by_row):
        # The two extra entries at the end are indexed by the negative states.
        lookup = np.full(len(matrix.units[row].readings) + 2, ord("?"), dtype=np.uint8)
        lookup[used_states] = codes[: len(used_states)]
        characters[row] = lookup[matrix.states[row]]
    rows = [list(column.tobytes().decode()) for column in characters.T]
    for (row, column), states in matrix.candidates.items() if brackets else ():
        reading = matrix.units[row].readings[matrix.collation.cells[row, column]]
        bracket_pair = "()" if brackets == "{}" and "polymorphic" in reading.types else brackets
        rows[column][row] = (
            bracket_pair[0]
            + "".join(symbols[states_by_row[row].index(state)] for state in states)
            + bracket_pair[1]
        )
    readings = [
        [unit.readings[state] for state in unit_states]
        for unit, unit_states in zip(matrix.units, states_by_row, strict=True)
    ]
    return EncodedMatrix(["".join(row) for row in rows], readings)


def _list_state_names(readings: Sequence[Reading]) -> list[str]:
    """Return the state names, or [] if no reading has text or a label that differs from its symbol."""
    if all(
        reading.text is None and reading.label == symbol
        for reading, symbol in zip(readings, _NEXUS_SYMBOLS, strict=False)
    ):
        return []
    return [
        reading.label if reading.text is None else normalize_text(reading.text) or OMISSION_LABEL
        for reading in readings
    ]


def _sanitize_name(name: str) -> str:
    """Restrict `name` to ASCII letters, digits and underscores. Greek and Hebrew letters are spelled out."""

    def transliterate_character(match: re.Match[str]) -> str:
        if match[0] == "*":
            return "_star"
        return unicodedata.name(match[0], "_").split()[-1].lower() if match[0].isalpha() else "_"

    unaccented_name = "".join(
        character for character in unicodedata.normalize("NFKD", name) if not unicodedata.combining(character)
    )
    word_characters = re.sub(r"[^\w*]", "_", unaccented_name)
    return re.sub(r"[^A-Za-z0-9_]", transliterate_character, word_characters).replace("-", "_")[:80]


def _sanitize_sigla(sigla: Sequence[str]) -> list[str]:
    """Return case-insensitively unique names that start with a letter: MrBayes and TNT read 01 as taxon 1."""
    names = [name if name[:1].isalpha() else f"w{name}" for name in map(_sanitize_name, sigla)]
    return [name.replace("~", "__") for name in _deduplicate_ignoring_case(names)]


def _deduplicate_ignoring_case(names: Sequence[str]) -> list[str]:
    lowercase_names = [name.lower() for name in names]
    return [
        name + unique_name[len(lowercase_name) :]
        for name, lowercase_name, unique_name in zip(
            names, lowercase_names, deduplicate_names(lowercase_names), strict=True
        )
    ]


def _format_matrix_lines(names: Sequence[str], rows: Sequence[str], min_width: int = 0) -> list[str]:
    width = max(max(map(len, names)) + 1, min_width)
    return [name.ljust(width) + row for name, row in zip(names, rows, strict=True)]


def _group_by_weight(matrix: Matrix, start_number: int) -> dict[float, str]:
    groups: dict[float, list[str]] = {}
    for character_number, weight in enumerate(matrix.weights.tolist(), start=start_number):
        groups.setdefault(weight, []).append(str(character_number))
    return (
        {}
        if set(groups) == {1}
        else {weight: " ".join(character_numbers) for weight, character_numbers in groups.items()}
    )


def format_nexus(matrix: Matrix) -> str:
    encoded_matrix = _encode_matrix(matrix, _NEXUS_SYMBOLS, "NEXUS", "{}")
    symbols = _NEXUS_SYMBOLS[: max(2, *map(len, encoded_matrix.readings))]
    case_option = "" if symbols == symbols.upper() else " RESPECTCASE"
    # NEXUS taxon names are case-insensitive.
    names = [
        quote_label(name) if name[0].isalpha() else quote_token(name)
        for name in _deduplicate_ignoring_case(matrix.sigla)
    ]
    labels = [
        f"    {character_number} {quote_token(unit.name)}"
        + (" / " + " ".join(map(quote_token, states)) if states else "")
        for character_number, (unit, states) in enumerate(
            zip(matrix.units, map(_list_state_names, encoded_matrix.readings), strict=True), 1
        )
    ]
    lines = [
        "#NEXUS",
        "BEGIN DATA;",
        f"  DIMENSIONS NTAX={len(names)} NCHAR={len(matrix.units)};",
        f'  FORMAT DATATYPE=STANDARD{case_option} MISSING=? SYMBOLS="{symbols}";',
        "  CHARSTATELABELS",
        ",\n".join(labels),
        "  ;",
        "  MATRIX",
        *_format_matrix_lines(names, encoded_matrix.rows),
        "  ;",
        "END;",
    ]
    if groups := _group_by_weight(matrix, start_number=1):
        weights = ", ".join(
            f"{np.format_float_positional(weight, trim='-')}: {character_numbers}"
            for weight, character_numbers in groups.items()
        )
        lines += ["BEGIN ASSUMPTIONS;", f"  WTSET * weights = {weights};", "END;"]
    return "\n".join(lines) + "\n"


def format_mrbayes(matrix: Matrix) -> str:
    encoded_matrix = _encode_matrix(matrix, _MRBAYES_SYMBOLS, "MrBayes", "{}")
    names = _sanitize_sigla(matrix.sigla)
    rename_comments = [
        # MrBayes fails on non-ASCII characters, even in a comment.
        f"[{name} is {re.sub(r'[][]', '_', siglum)}]".encode("ascii", "namereplace").decode()
        for name, siglum in zip(names, matrix.sigla, strict=True)
        if name != siglum
    ]
    lines = [
        "#NEXUS",
        *rename_comments,
        *(
            ["[MrBayes does not weight characters, so the weights are left out.]"]
            if _group_by_weight(matrix, 1)
            else []
        ),
        "BEGIN DATA;",
        f"  DIMENSIONS NTAX={len(names)} NCHAR={len(matrix.units)};",
        "  FORMAT DATATYPE=STANDARD MISSING=? GAP=-;",
        "  MATRIX",
        *_format_matrix_lines(names, encoded_matrix.rows),
        "  ;",
        "END;",
    ]
    return "\n".join(lines) + "\n"


def format_phylip(matrix: Matrix) -> str:
    """Pad names to 10 characters, so that strict readers accept the file unless a name is longer."""
    encoded_matrix = _encode_matrix(matrix, SYMBOLS, "PHYLIP", "")
    names = deduplicate_names([re.sub(r"[\s()\[\]:;,']", "_", siglum) for siglum in matrix.sigla])
    return (
        "\n".join(
            [f"{len(names)} {len(matrix.units)}", *_format_matrix_lines(names, encoded_matrix.rows, 10)]
        )
        + "\n"
    )


def format_tnt(matrix: Matrix) -> str:
    encoded_matrix = _encode_matrix(matrix, SYMBOLS, "TNT", "[]")
    groups = _group_by_weight(matrix, start_number=0)
    if invalid_weights := [
        weight for weight in groups if not weight.is_integer() or weight > _MAX_TNT_WEIGHT
    ]:
        raise InputError(
            f"TNT's weights are whole numbers up to {_MAX_TNT_WEIGHT:,}, and {invalid_weights[0]:g} is not. "
            "Change the weights, or ignore them in the selection."
        )
    lines = ["nstates num 32;", "taxname +96;", "xread", f"{len(matrix.units)} {len(matrix.sigla)}"]
    lines += [*_format_matrix_lines(_sanitize_sigla(matrix.sigla), encoded_matrix.rows), ";", "cnames"]
    for character_number, (unit, readings) in enumerate(
        zip(matrix.units, encoded_matrix.readings, strict=True)
    ):
        words = (re.sub(r"[\s;{}']", "_", word) or "_" for word in (unit.name, *_list_state_names(readings)))
        lines.append(f"{{{character_number} {' '.join(words)};")
    lines += [
        ";",
        *(f"ccode /{weight:.0f} {character_numbers};" for weight, character_numbers in groups.items()),
        "proc /;",
    ]
    return "\n".join(lines) + "\n"
