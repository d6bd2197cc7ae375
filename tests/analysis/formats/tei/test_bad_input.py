"""Tests for invalid TEI, alternative encodings and progress reporting."""

import unicodedata

import pytest

from analysis.errors import InputError
from analysis.formats import tei
from analysis.formats.import_types import Source
from tests.xml_samples import build_tei_document, get_witness_texts, read_xml

ENTRY = '<app><rdg wit="#A">été</rdg><rdg wit="#B">b</rdg></app>'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (build_tei_document(ENTRY)[:-30], "line 2: The XML stops before its end"),
        (build_tei_document("<app></rdg>"), "line 2: The XML is not well formed"),
        ("<html/>", "root element is “html”"),
        (build_tei_document("<p>words</p>"), "no apparatus"),
        (
            build_tei_document('<pb/><app><rdg type="orig" hand="firsthand"><w>a</w></rdg></app>'),
            "transcription",
        ),
        (
            build_tei_document('<app><rdg wit="A"/><graph><arc><label>x</label></arc></graph></app>'),
            "line 2: The weight",
        ),
        (build_tei_document(ENTRY).encode("cp1252"), "Save it as UTF-8"),
        (build_tei_document(ENTRY, " ".join(f"w{number}" for number in range(2001))), "2,000 witnesses"),
        (build_tei_document("<app>" * 100_001), "100,000 variation units"),
    ],
    ids=range(9),
)
def test_error_message_reports_cause(content, message):
    with pytest.raises(InputError, match=message):
        read_xml(content)


def test_external_entities_are_not_loaded(tmp_path):
    (tmp_path / "word.txt").write_text("loaded")
    (tmp_path / "words.dtd").write_text('<!ENTITY word "loaded">')
    body = build_tei_document('<app><rdg wit="#A">&word;</rdg></app>')
    for doctype in (
        f'<!DOCTYPE TEI [<!ENTITY word SYSTEM "{(tmp_path / "word.txt").as_uri()}">]>',
        f'<!DOCTYPE TEI SYSTEM "{(tmp_path / "words.dtd").as_uri()}">',
    ):
        with pytest.raises(InputError, match="never loaded"):
            read_xml(doctype + body)
    assert get_witness_texts(read_xml('<!DOCTYPE TEI [<!ENTITY word "internal">]>' + body)) == {
        "A": ["internal"]
    }


@pytest.mark.parametrize(
    "content",
    [
        build_tei_document(ENTRY).encode("utf-8-sig"),
        ('<?xml version="1.0" encoding="UTF-8"?>' + build_tei_document(ENTRY)).encode("utf-16"),
        ('\r\n<?xml version="1.0" encoding="windows-1252"?>' + build_tei_document(ENTRY)).encode("cp1252"),
        unicodedata.normalize("NFD", build_tei_document(ENTRY)),
    ],
    ids=["bom", "utf-16", "windows-1252", "decomposed"],
)
def test_reader_accepts_alternative_encodings(content):
    assert get_witness_texts(read_xml(content)) == {"A": ["été"], "B": ["b"]}


def test_reader_reports_monotonic_progress():
    fractions = []
    tei.read(Source("long.xml", build_tei_document(ENTRY * 1200).encode()), {}, fractions.append)
    assert fractions == sorted(fractions)
    assert 0.8 < fractions[-1] <= 1
