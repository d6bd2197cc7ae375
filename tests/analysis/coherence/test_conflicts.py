import pytest

from analysis.coherence.comparison import compare
from analysis.coherence.conflicts import ConflictList, find_origins
from analysis.coherence.editing import Edit, apply_edit, get_passage, replace_passages
from analysis.coherence.effect import compute_edit_effect
from analysis.coherence.flow import flow_at
from analysis.coherence.rules import RULE_SETS
from analysis.model.matrix import apply_selection
from analysis.simulate import Simulation, simulate
from tests.builders import build_collation

# Each witness is copied from the one before it.
CHAIN_COLLATION = build_collation({"W": "aaaaaaa", "X": "bbaaaab", "Y": "bbbbaab", "Z": "bbbbbbc"})


def build_comparison(**last_edit_fields):
    """Derive b from a at the first six units, and draft the last unit with `last_edit_fields`."""
    drafts = [Edit(action="draft", reading="a", arcs=(("a", "b"),))] * 6 + [
        Edit(action="draft", **last_edit_fields)
    ]
    passages = [
        apply_edit(get_passage(CHAIN_COLLATION, unit.key), edit)
        for unit, edit in zip(CHAIN_COLLATION.units, drafts, strict=True)
    ]
    return compare(apply_selection(replace_passages(CHAIN_COLLATION, passages)))


@pytest.mark.parametrize(
    ("initial", "arcs", "expected"),
    [
        ("a", ["ab", "bc"], ["fits", "fits"]),
        ("a", ["ab", "ac"], ["fits", "unconnected"]),
        ("a", ["ab"], ["fits", "open"]),
        ("a", ["ac"], ["open", "unconnected"]),
        ("a", ["cb"], ["open", "reversed"]),
        ("c", ["cb", "ba"], ["reversed", "reversed"]),
    ],
)
def test_reading_changes_are_classified_by_stemma(initial, arcs, expected):
    comparison = build_comparison(reading=initial, arcs=tuple(map(tuple, arcs)))
    origins = sorted(find_origins(comparison, [6])[6])
    assert [(origin.source, origin.reading, origin.consistency) for origin in origins] == list(
        zip("ab", "bc", expected, strict=True)
    )
    assert [conflict.row for conflict in ConflictList(comparison)] == (
        [] if expected[1] in ("fits", "open") else [6]
    )


@pytest.mark.parametrize("rules", RULE_SETS.values(), ids=str)
def test_batch_origins_match_per_unit_flow(rules):
    collation = simulate(Simulation(witnesses=30, units=60, lacunae=0.2, coincidence=0.3), 3).collation
    comparison = compare(apply_selection(collation), rules)
    origins = find_origins(comparison, range(60))
    for row in range(60):
        changed_edges = [edge[:2] for edge in flow_at(comparison, row) if edge.is_changed]
        assert sorted(origin[:2] for origin in origins[row]) == changed_edges
    scores = [
        (len(conflict.contrary_origins), conflict.excess_origin_count)
        for conflict in ConflictList(comparison)
    ]
    assert len(set(scores)) > 1
    assert scores == sorted(scores, reverse=True)


def test_edit_effect_lists_direction_and_ancestor_changes():
    collation = build_collation({"X": "aa", "Y": "ab"})
    passage = get_passage(collation, "u2")
    old_comparison, new_comparison = (
        compare(
            apply_selection(
                replace_passages(
                    collation, [apply_edit(passage, Edit(action="draft", reading=arc[0], arcs=(arc,)))]
                )
            )
        )
        for arc in (("a", "b"), ("b", "a"))
    )
    assert compute_edit_effect(old_comparison.tables, new_comparison.tables) == (
        1,
        [(1, 0, (0, 1), (1, 0))],
        [(0, -1, 1), (1, 0, -1)],
    )
    assert compute_edit_effect(new_comparison.tables, new_comparison.tables) == (0, [], [])
