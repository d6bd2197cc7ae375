"""Tests that read published TEI collations."""

import re

import pytest

from analysis.formats.import_types import Source
from analysis.formats.reader import read_files, read_sources
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.xml_samples import format_notices, get_witness_texts, read_xml


def read_real_collation(shared, name):
    return read_xml((shared / "data/collations" / f"{name}.xml").read_bytes())


@pytest.mark.parametrize(
    ("name", "declared_count", "undeclared_count", "unit_count"),
    [
        ("3_john_collation", 137, 3, 116),
        ("ecm_mark", 167, 36, 147),
        ("ubs_ephesians", 73, 0, 38),
        ("itsee_john_6_23", 95, 0, 21),
        ("itsee_romans_13-16", 13, 0, 896),
        ("florilegium_tei_ps", 13, 0, 37),
        ("florilegium_tei_cte", 13, 0, 65),
        ("florilegium_graphml", 13, 0, 280),
        ("legendfrag", 37, 0, 9),
    ],
)
def test_real_files_have_expected_counts(
    shared_directory, name, declared_count, undeclared_count, unit_count
):
    collation = read_real_collation(shared_directory, name).collation
    declared_flags = [witness.declared for witness in collation.witnesses if not witness.layer]
    assert (declared_flags.count(True), declared_flags.count(False), len(collation.units)) == (
        declared_count,
        undeclared_count,
        unit_count,
    )


def test_third_john_has_expected_units_and_stemmata(shared_directory):
    result = read_real_collation(shared_directory, "3_john_collation")
    units = result.collation.units
    assert sum(sum(not reading.types for reading in unit.readings) > 1 for unit in units) == 95
    assert (
        sum(len(set(unit.stemma.nodes) - {arc.target for arc in unit.stemma.arcs}) > 1 for unit in units)
        == 10
    )
    assert get_witness_texts(result)["1505"][result.collation.row_by_key["B25K1V15U18"]] == "a/d"
    assert "1180, 2174, L156" in format_notices(result)


def test_florilegium_encodings_match(shared_directory):
    segmented_texts, anchored_texts = (
        get_witness_texts(read_real_collation(shared_directory, f"florilegium_tei_{kind}"))
        for kind in ("ps", "cte")
    )
    for word in ("αὐτόθι", "αὐτόθεν", "κρίνεται", "οἰκονομεῖται", "κατακρινούσης", "παρεστήση"):
        assert (
            {siglum for siglum in segmented_texts if word in segmented_texts[siglum]}
            == {siglum for siglum in anchored_texts if word in anchored_texts[siglum]}
            != set()
        )


def test_per_verse_files_match_merged_file(shared_directory):
    single_file_result = read_real_collation(shared_directory, "itsee_romans_13-16")
    verses = re.findall(
        rb"(?s)<ab .*?</ab>", (shared_directory / "data/collations/itsee_romans_13-16.xml").read_bytes()
    )
    multi_file_result = read_sources(
        [Source(f"{n}.xml", b"<TEI>%b</TEI>" % verse) for n, verse in enumerate(verses)]
    )

    def collect_attestations(result):
        keys = result.collation.row_by_key
        return {
            (siglum, key, text)
            for siglum, column in get_witness_texts(result).items()
            for key, text in zip(keys, column, strict=True)
            if text not in ("LACUNA", "NOT_CITED")
        }

    assert collect_attestations(multi_file_result) == collect_attestations(single_file_result)
    assert sum(not witness.layer for witness in multi_file_result.collation.witnesses) == 13


def test_third_john_partitions_match_nexus_matrix(shared_directory):
    tei_matrix = apply_selection(
        read_real_collation(shared_directory, "3_john_collation").collation, Selection(declared_only=True)
    )
    nexus_matrix = apply_selection(read_files([shared_directory / "data/matrices/3john.nex"]).collation)
    assert tei_matrix.states.shape == nexus_matrix.states.shape
    for tei_row, nexus_row in zip(tei_matrix.states.tolist(), nexus_matrix.states.tolist(), strict=True):
        pairs = {pair for pair in zip(tei_row, nexus_row, strict=True) if min(pair) >= 0}
        assert len(pairs) == len({pair[1] for pair in pairs})
