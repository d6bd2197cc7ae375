"""Helpers for importing small files in tests."""

import io
import zipfile

from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources

# (witness count, unit count) with default answers. The manual explains any differences from SOURCES.tsv.
REAL_FILES = {
    "collations/3_john_collation.xml": (140, 116),
    "collations/Matthew-401.json": (15, 153),
    "collations/ecm_mark.xml": (203, 147),
    "collations/florilegium_graphml.xml": (13, 280),
    "collations/florilegium_tei_cte.xml": (13, 65),
    "collations/florilegium_tei_ps.xml": (13, 37),
    "collations/itsee_john_6_23.xml": (95, 21),
    "collations/itsee_romans_13-16.xml": (13, 896),
    "collations/john_cbgm_edmondson.nex": (28, 41),
    "collations/legendfrag.xml": (37, 9),
    "collations/ubs_ephesians.xml": (73, 38),
    "languages/chapacuran.nex": (10, 285),
    "languages/ie_dataset.csv": (24, 370),
    "languages/iecor_cldf.zip": (160, 170),
    "languages/ringe_screened_dataset.csv": (24, 294),
    "languages/szetosinitic_values.csv": (42, 21),
    "tables/Cor.B.UBS4.csv": (374, 40),
    "tables/Mark-INTF-parallel-pericopes.csv": (333, 503),
    "tables/Mark.UBS4.csv": (267, 142),
    "tables/bhl_2761.xlsx": (25, 298),
    "tables/florilegium.csv": (13, 280),
}


def import_content(content, **answers):
    return read_sources(
        [Source("sample", content.encode() if isinstance(content, str) else content)], answers
    )


def format_cells(collation):
    """Return {siglum: cells}, where a cell is the reading text, else its label, or the missing reason."""
    missing_labels = {-1: "NOT_CITED", -2: "LACUNA", -3: "OVERLAP", -4: "ILLEGIBLE", -5: "?"}

    def format_cell(unit, index):
        if index < 0:
            return missing_labels[index]
        reading = unit.readings[index]
        return reading.label if reading.text is None else reading.text

    return {
        siglum: [
            format_cell(unit, index) for unit, index in zip(collation.units, column.tolist(), strict=True)
        ]
        for siglum, column in zip(collation.sigla, collation.cells.T, strict=True)
    }


def read_cells(content, **answers):
    return format_cells(import_content(content, **answers).collation)


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
