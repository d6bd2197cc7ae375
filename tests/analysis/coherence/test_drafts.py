from dataclasses import replace

import pytest

from analysis.coherence.comparison import compare
from analysis.coherence.drafts import (
    BaseText,
    build_draft,
    compute_similarity,
    filter_draft,
    find_base_reading,
    group_columns_by_reading,
    rank_source_candidates,
)
from analysis.coherence.editing import Edit, apply_edit, get_passage
from analysis.model.collation import Reading
from analysis.model.matrix import apply_selection
from tests.builders import build_collation

# Z is closest to Y. F agrees with Z wherever it is extant but for the first unit, and is a fragment.
COLLATION = build_collation(
    {"V": "aaaaaaaa", "W": "aaaaaaab", "X": "baaaaaba", "Y": "babbbaba", "Z": "cbbbbbba", "F": "abbb????"}
)
SIMILARITY = compute_similarity(compare(apply_selection(COLLATION)).tables)
UNIT = COLLATION.units[0]
COLUMNS_BY_LABEL = group_columns_by_reading(UNIT, COLLATION.cells[0])


def test_source_ranking_prefers_closest_non_fragment():
    best_candidate, second_candidate = rank_source_candidates("c", COLUMNS_BY_LABEL, SIMILARITY)
    assert (
        best_candidate.source,
        COLLATION.sigla[best_candidate.relative],
        best_candidate.similarity,
        best_candidate.nearest_count,
    ) == (
        "b",
        "Y",
        5 / 8,
        1,
    )
    assert (
        second_candidate.source,
        COLLATION.sigla[second_candidate.relative],
        second_candidate.nearest_count,
    ) == ("a", "V", 0)


@pytest.mark.parametrize(
    ("strategy", "expected_arcs"), [("coherence", ["ab", "bc"]), ("base", ["ab", "ac"]), ("unknown", [])]
)
def test_draft_strategies_yield_expected_arcs(strategy, expected_arcs):
    assert [
        "".join(arc) for arc in build_draft(UNIT, "a", COLUMNS_BY_LABEL, SIMILARITY, strategy).arcs
    ] == expected_arcs


@pytest.mark.parametrize(
    ("row", "base_text", "expected_label"),
    [
        (0, BaseText("majority"), "a"),
        (2, BaseText("majority"), None),
        (0, BaseText("witness", "Z"), "c"),
        (7, BaseText("witness", "F"), None),
        (0, BaseText("lemma"), None),
    ],
)
def test_base_reading_requires_unique_match(row, base_text, expected_label):
    assert (
        find_base_reading(
            COLLATION, row, base_text, group_columns_by_reading(COLLATION.units[row], COLLATION.cells[row])
        )
        == expected_label
    )


def test_subreading_counts_as_main_reading():
    readings = (Reading("a", "et"), Reading("b", "ac"), Reading("c", "hac", ("orthographic",), "b"))
    unit = UNIT._replace(readings=readings, lemma="hac")
    columns_by_label = group_columns_by_reading(unit, COLLATION.cells[0])
    assert columns_by_label["b"].tolist() == [2, 3, 4]
    assert (
        find_base_reading(
            replace(COLLATION, units=(unit, *COLLATION.units[1:])), 0, BaseText("lemma"), columns_by_label
        )
        == "b"
    )


def test_draft_preserves_manual_edits():
    draft_edit, passage = (
        build_draft(UNIT, "a", COLUMNS_BY_LABEL, SIMILARITY, "coherence"),
        get_passage(COLLATION, "u1"),
    )
    assert filter_draft(passage, draft_edit, {"c"}).arcs == (("a", "b"),)
    assert (
        filter_draft(
            apply_edit(passage, Edit(action="sources", reading="b", names=("c",))), draft_edit, ()
        ).arcs
        == ()
    )
