"""Fuzzing seeds: each file and directory in seeds/, and files generated from them."""

import io
import zipfile
from pathlib import Path

import xlwt

from analysis.formats.archive import is_zip
from analysis.formats.export import export_collation
from tests.import_helpers import build_zip, import_content


def _load_seed(path):
    if path.is_file():
        return path.read_bytes()
    files = sorted(file_path for file_path in path.rglob("*") if file_path.is_file())
    return build_zip({file_path.relative_to(path).as_posix(): file_path.read_bytes() for file_path in files})


def _build_xls():
    workbook, buffer = xlwt.Workbook(), io.BytesIO()
    sheet = workbook.add_sheet("One")
    for row, values in enumerate([("unit", "A", "B"), ("u1", 1, 2), ("u2", "a", "a")]):
        for column, value in enumerate(values):
            sheet.write(row, column, value)
    workbook.save(buffer)
    return buffer.getvalue()


def compute_unpacked_size(content):
    if is_zip(content):
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                return min(sum(member.file_size for member in archive.infolist()), 2_000_000)
        except zipfile.BadZipFile, ValueError, NotImplementedError:
            pass
    return len(content)


SEEDS = {path.name: _load_seed(path) for path in sorted(Path(__file__).with_name("seeds").iterdir())}
SEEDS |= {
    "own.xml": export_collation(import_content(SEEDS["cbgm.xml"]).collation, "tei"),
    "own.xlsx": export_collation(import_content(SEEDS["words.csv"]).collation, "xlsx"),
    "codes.xls": _build_xls(),
    "verses.zip": build_zip({f"{n}.xml": SEEDS["itsee.xml"].replace(b"13.5", b"13.%d" % n) for n in (10, 9)}),
    "mixed.zip": build_zip({name: SEEDS[name] for name in ("classical.xml", "apparatus.csv", "relaxed.phy")}),
}
