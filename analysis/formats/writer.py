"""Writes a matrix in the formats that other programs read."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from analysis.core.table import Table
from analysis.core.text import normalize_text
from analysis.errors import InputError
from analysis.formats import phylogenetic
from analysis.formats.cells import OMISSION_LABEL
from analysis.formats.notation import LACUNA, is_literal_text
from analysis.formats.spreadsheet import encode_csv, encode_xlsx
from analysis.formats.table.headings import get_heading_role
from analysis.model.collation import MissingReason, Reading
from analysis.model.matrix import AMBIGUOUS, MISSING, Matrix
lazy from analysis.formats.tei import write_tei


class ExportFormat(NamedTuple):
    title: str
    suffix: str
    content_type: str


_TEXT_CONTENT_TYPE = "text/plain; charset=utf-8"
FORMATS = {
    "tei": ExportFormat("TEI XML", ".xml", "application/xml"),
    "nexus": ExportFormat("NEXUS", ".nex", _TEXT_CONTENT_TYPE),
    "mrbayes": ExportFormat("NEXUS for MrBayes", ".mb.nex", _TEXT_CONTENT_TYPE),
    "phylip": ExportFormat("PHYLIP", ".phy", _TEXT_CONTENT_TYPE),
    "tnt": ExportFormat("TNT", ".tnt", _TEXT_CONTENT_TYPE),
    "csv": ExportFormat("CSV", ".csv", "text/csv; charset=utf-8"),
    "xlsx": ExportFormat(
        "Excel", ".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    ),
}
_ALTERNATIVE_SUFFIXES = {".tei": "tei", ".nexus": "nexus", ".nxs": "nexus", ".phylip": "phylip"}
_WRITERS: dict[str, Callable[[Matrix], bytes]] = {
    "tei": lambda matrix: write_tei(matrix.collation),
    "nexus": lambda matrix: phylogenetic.format_nexus(matrix).encode(),
    "mrbayes": lambda matrix: phylogenetic.format_mrbayes(matrix).encode(),
    "phylip": lambda matrix: phylogenetic.format_phylip(matrix).encode(),
    "tnt": lambda matrix: phylogenetic.format_tnt(matrix).encode(),
    "csv": lambda matrix: encode_csv(_build_table(matrix)),
    "xlsx": lambda matrix: encode_xlsx(_build_table(matrix)),
}


def write_matrix(matrix: Matrix, format_name: str) -> bytes:
    """Return the file content of `matrix` in `format_name`, a key of `FORMATS`."""
    if format_name not in FORMATS:
        raise InputError(
            f"“{format_name}” is not a format that can be written. Choose from: {', '.join(FORMATS)}."
        )
    return _WRITERS[format_name](matrix)


def infer_format_from_path(path: str | Path) -> str:
    suffixes = {export_format.suffix: name for name, export_format in FORMATS.items()} | _ALTERNATIVE_SUFFIXES
    if matching_suffixes := [suffix for suffix in suffixes if Path(path).name.lower().endswith(suffix)]:
        return suffixes[max(matching_suffixes, key=len)]
    suffix_list = ", ".join(export_format.suffix for export_format in FORMATS.values())
    raise InputError(
        f"The name does not say which format to write. End it in one of: {suffix_list}.", file=str(path)
    )


def _build_table(matrix: Matrix) -> Table:
    """Use one row per unit, because a collation may have more units than a sheet has columns."""
    rows: list[list[str | float]] = []
    for index, (unit, weight) in enumerate(zip(matrix.units, matrix.weights.tolist(), strict=True)):
        names = _format_cell_texts(unit.readings)
        states = matrix.states[index].tolist()
        texts = dict(enumerate(names)) | {MISSING: "?", AMBIGUOUS: ""}
        cells = [texts[state] for state in states]
        if min(states) < 0:
            reasons = matrix.collation.cells[index].tolist()
            for column, state in enumerate(states):
                if state == AMBIGUOUS:
                    cells[column] = (
                        "{"
                        + " | ".join(names[candidate] for candidate in matrix.candidates[index, column])
                        + "}"
                    )
                elif reasons[column] == MissingReason.LACUNA:
                    cells[column] = LACUNA
        rows.append(
            [unit.name, int(weight) if weight.is_integer() else weight, "; ".join(unit.types), *cells]
        )
    # Quote sigla such as "Note", so that they are not read back as metadata headings.
    sigla = [f'"{siglum}"' if get_heading_role(siglum) else siglum for siglum in matrix.sigla]
    # Under the heading "feature", a cell with several states is read back as polymorphic.
    heading = "feature" if matrix.collation.kind == "languages" else "unit"
    return Table([heading, "weight", "type", *sigla], rows)


def _format_cell_texts(readings: tuple[Reading, ...]) -> list[str]:
    """Return each reading's text or else its label, or both if the text is a marker or a duplicate."""
    texts: list[str] = []
    for reading in readings:
        text = normalize_text(reading.label if reading.text is None else reading.text).replace(" | ", "|")
        if not is_literal_text(text) or (text or OMISSION_LABEL) in texts:
            text = f"{text or OMISSION_LABEL} [{reading.label}]"
        texts.append(text or OMISSION_LABEL)
    return texts
