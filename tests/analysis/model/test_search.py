import random
from dataclasses import replace

import numpy as np

from analysis.model.apparatus import build_entries, build_entry, order_lemma_first
from analysis.model.collation import Collation, MissingReason, Reading, Unit, Witness
from analysis.model.extent import find_gaps
from analysis.model.matrix import apply_selection
from analysis.model.search import build_search_selection, match_agreement, match_text
from tests.builders import build_collation

READINGS = (Reading("a", "ἐν ἀρχῇ"), Reading("b", "Λόγος"), Reading("af", "εν αρχι", ("defective",), "a"))
TEXT_COLLATION = Collation(
    (*map(Witness, ("L1", "33", "01", "P46")), Witness("01C", "01", "C", layer=True)),
    (Unit("1", "1", READINGS, lemma="Λόγος"), Unit("2", "2", (Reading("a", "ἦν"),))),
    np.array([[0, 0, 2, 0, -1], [0, 0, 0, -2, -1]], dtype=np.int16),
)


def test_entry_nests_subreadings_and_sorts_sigla():
    entry = build_entry(TEXT_COLLATION, 0)
    actual = [
        (attested_reading.reading.label, attested_reading.depth, attested_reading.sigla)
        for attested_reading in entry.readings
    ]
    assert actual == [("a", 0, ["P46", "33", "L1"]), ("af", 1, ["01"]), ("b", 0, [])]
    assert [attested_reading.reading.label for attested_reading in order_lemma_first(entry)[1]] == [
        "b",
        "a",
        "af",
    ]
    assert build_entry(TEXT_COLLATION, 1).missing == [(MissingReason.LACUNA, ["P46"])]


def test_brief_entry_omits_agreeing_layers():
    collation = replace(TEXT_COLLATION, cells=np.array([[0, 0, 0, 0, 1], [0, 0, 0, 0, 0]], dtype=np.int16))
    differing_entry, agreeing_entry = build_entries(collation, [0, 1], brief=True)
    assert differing_entry.readings[2].sigla == ["01C"]
    assert agreeing_entry.readings[0].sigla == ["P46", "01", "33", "L1"]


def test_text_search_ignores_case_and_accents():
    assert match_text(TEXT_COLLATION, "ΛΟΓΟΣ").tolist() == [True, False]
    assert match_text(TEXT_COLLATION, "ήν").tolist() == [False, True]


def test_singular_reading_search_ignores_correctors():
    assert match_agreement(
        apply_selection(TEXT_COLLATION, build_search_selection(TEXT_COLLATION)), ["01"], exclusive=True
    ).tolist() == [True, False]
    folded_matrix = apply_selection(
        TEXT_COLLATION, build_search_selection(TEXT_COLLATION, fold_subreadings=True)
    )
    assert not match_agreement(folded_matrix, ["01"], exclusive=True).any()


def test_agreement_search_matches_oracle():
    rng = random.Random(2)
    rows = {siglum: rng.choices(["a", "b", "c", "?", "a/b"], [5, 3, 1, 2, 1], k=400) for siglum in "ABCDE"}
    expected = [
        a == b
        and a in "abc"
        and not any(a in cell for cell in opposing_cells)
        and any(cell in "abc" for cell in opposing_cells)
        for a, b, *opposing_cells in zip(*rows.values(), strict=True)
    ]
    matrix = apply_selection(build_collation(rows))
    assert sum(expected) > 10
    assert (
        match_agreement(matrix, "AB", "CDE").tolist()
        == match_agreement(matrix, "AB", exclusive=True).tolist()
        == expected
    )


def test_gaps_group_consecutive_units():
    gaps = find_gaps(build_collation({"A": "??ab?", "B": "aaaaa"}), 0)
    assert [(gap.first.name, gap.last.name, gap.length) for gap in gaps] == [("u1", "u2", 2), ("u5", "u5", 1)]
