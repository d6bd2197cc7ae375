"""Helpers that build small XML collations and format the import results."""

from analysis.formats import tei
from analysis.formats.import_types import Source
from analysis.model.collation import MissingReason


def build_tei_document(body, witnesses="A B C D"):
    """Wrap `body` in a TEI document. `witnesses` is space-separated ids, or the content of listWit."""
    witness_markup = (
        witnesses
        if "<" in witnesses
        else "".join(f'<witness xml:id="{siglum}"/>' for siglum in witnesses.split())
    )
    header = f"<teiHeader><listWit>{witness_markup}</listWit></teiHeader>" if witness_markup else ""
    return f'<TEI xmlns="http://www.tei-c.org/ns/1.0">{header}\n<text><body>{body}</body></text></TEI>'


def read_xml(content, **answers):
    return tei.read(Source("sample.xml", content.encode() if isinstance(content, str) else content), answers)


def get_witness_texts(result):
    """Return {siglum: cells}, where a cell is the reading text, "a/b" if ambiguous, or the missing reason."""
    collation = result.collation

    def format_cell(unit, cell):
        if cell < 0:
            return MissingReason(cell).name
        return "/".join(unit.readings[cell].candidates) or unit.readings[cell].text

    return {
        siglum: [format_cell(unit, cell) for unit, cell in zip(collation.units, column, strict=True)]
        for siglum, column in zip(collation.sigla, collation.cells.T, strict=True)
    }


def format_notices(result):
    return "\n".join(map(str, result.notices))
