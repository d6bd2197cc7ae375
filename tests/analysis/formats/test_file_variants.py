"""Tests that encoding, line endings and delimiter do not change the matrix read from a text file."""

import csv
import io
import re
import unicodedata

import pytest

from tests.import_helpers import REAL_FILES, read_cells

SMALL_FILES = {
    "table.csv": "A,B,01\nin,in,in\nprincípio,princípio,\nerat,#LACUNA#,fuit\nverbum,verbum,verbum\n",
    "tei.xml": '<?xml version="1.0" encoding="UTF-8"?>\n<TEI>\n<app>\n<rdg wit="#Á #B">princípio</rdg>\n'
    '<rdg wit="#C">\nfine\n</rdg></app></TEI>',
}


def encode_document(text, encoding, declared_encoding):
    """Encode `text`. XML gets a matching declaration, and character references where necessary."""
    if not text.startswith("<"):
        return text.encode(encoding)
    body = re.sub(r"^<\?xml[^>]*>", "", text)
    return f'<?xml version="1.0" encoding="{declared_encoding}"?>{body}'.encode(encoding, "xmlcharrefreplace")


def generate_file_variants(name, text):
    lines = text.splitlines()
    yield "UTF-16", encode_document(text, "utf-16", "UTF-16")
    # Notepad changes the encoding without updating the XML declaration.
    yield "UTF-16 by Notepad", text.encode("utf-16")
    if name.endswith(".xml") or text.encode("cp1252", "replace").decode("cp1252") == text:
        yield "Windows-1252", encode_document(text, "cp1252", "windows-1252")
    yield "BOM and CRLF", "\r\n".join(lines).encode("utf-8-sig")
    yield "decomposed", unicodedata.normalize("NFD", text)
    yield "trailing spaces and empty lines", "\n" + "".join(line + " \n\n" for line in lines)
    if name.endswith(".csv"):
        for delimiter in ";\t":
            buffer = io.StringIO()
            csv.writer(buffer, delimiter=delimiter).writerows(csv.reader(lines))
            yield delimiter, buffer.getvalue()
        yield "title", "\n".join(["My collation", "", *lines[:3], "", ",,", *lines[3:], ""])


def assert_variants_match(name, text):
    expected = read_cells(text)
    assert [
        variant_name
        for variant_name, content in generate_file_variants(name, text)
        if read_cells(content) != expected
    ] == []


@pytest.mark.parametrize("name", SMALL_FILES)
def test_small_file_variants_match(name):
    assert_variants_match(name, SMALL_FILES[name])


@pytest.mark.parametrize("name", [name for name in REAL_FILES if not name.endswith((".xlsx", ".zip"))])
def test_real_file_variants_match(shared_directory, name):
    assert_variants_match(name, (shared_directory / "data" / name).read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "A title\n\nLanguage_ID,Parameter_ID,Value,Code_ID\nla,p1,x,c1\ngr,p1,y,\nla,p2,x,c1\ngr,p2,,\n",
            {"la": ["x", "x"], "gr": ["y", "?"]},
        ),
        ("Language_ID,Parameter_ID,Value\né,p1,x\ne\u0301,p2,y\n", {"é": ["x", "y"]}),
        (
            "language,concept,cogid\nGreek,a,1\nGREEK,b,2\nGreek.,c,3\nGreek,d,4\nA,a,1\na,a,2\n",
            {"Greek": list("1234"), "A": ["1", *["NOT_CITED"] * 3], "a": ["2", *["NOT_CITED"] * 3]},
        ),
        ("u1,u2,u3,witness\na,b,a,01\na,a,b,P46\n", {"01": list("aba"), "P46": list("aab")}),
        ("line,A,B,lemma\n1,in,in,in\n2,et,ac,et\n", {"A": ["in", "et"], "B": ["in", "ac"]}),
        (
            "unit;reading;A;B\nv1;a;1,0;0,5\nv1;b;0,0;0,5\nv2;a;0,0;1,0\nv2;b;1,0;0,0\n",
            {"A": ["a", "b"], "B": ["a/b", "a"]},
        ),
    ],
)
def test_irregular_tables_are_parsed(text, expected):
    assert read_cells(text) == expected
