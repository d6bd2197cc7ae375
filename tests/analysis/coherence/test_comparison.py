from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.coherence.comparison import ALL_COUNT_NAMES, compare
from analysis.coherence.flow import flow_at
from analysis.coherence.rules import MUNSTER, OPEN_CBGM, OPEN_CBGM_CLASSIC, RULE_SETS
from analysis.formats.writer import write_matrix
from analysis.model.collation import Arc, Collation, LocalStemma, Reading, Unit, Witness
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.analysis.coherence import oracle
from tests.import_helpers import import_content


def compute_unit_relations(readings, arcs, rules, **selection):
    """Return the relation of each pair of readings. Each reading has one witness, named after it."""
    labels = tuple(reading.label for reading in readings)
    stemma = (
        None
        if arcs is None
        else LocalStemma(labels, tuple(Arc(*arc.split(">")) for arc in arcs.split()), "a")
    )
    cells = np.arange(len(labels), dtype=np.int16)[None]
    collation = Collation(
        tuple(map(Witness, labels)), (Unit("u", "u", tuple(readings), stemma=stemma),), cells
    )
    tables = compare(apply_selection(collation, Selection(**selection)), rules).tables
    return {
        f"{labels[x]} {labels[y]}": count_name
        for count_name in ALL_COUNT_NAMES[1:]
        for x, y in np.argwhere(getattr(tables, count_name)).tolist()
    }


READINGS = (
    *map(Reading, "abcd"),
    Reading("bo", types=("orthographic",), parent="b"),
    Reading("c2", types=("split",), parent="c"),
    Reading("a+d", types=("repeated",), candidates=("a", "d")),
)


@pytest.mark.parametrize(
    ("rules", "fold", "expected"),
    [
        (MUNSTER, (), {"a bo": "prior", "b bo": "agree", "c c2": "agree", "a c": "norel", "b c2": "unclear"}),
        (MUNSTER, (), {"a+d a": None, "bo c": "prior", "d b": "norel"}),
        (replace(MUNSTER, any_path=True), (), {"a c": "prior"}),
        (
            OPEN_CBGM,
            (),
            {"b bo": "prior", "c c2": "unclear", "a c": "prior", "bo c": "norel", "a+d d": "agree"},
        ),
        (OPEN_CBGM_CLASSIC, ("orthographic", "split"), {"b bo": "agree", "c c2": "agree", "a c2": "prior"}),
    ],
)
def test_rule_sets_yield_expected_relations(rules, fold, expected):
    actual = compute_unit_relations(READINGS, "a>b b>c b>bo a>d", rules, fold=fold)
    assert {pair: actual.get(pair) for pair in expected} == expected


@pytest.mark.parametrize("rules", RULE_SETS.values())
def test_unassessed_unit_has_no_direction(rules):
    actual = compute_unit_relations(READINGS, None, rules, fold=("orthographic",))
    assert (actual["b bo"], actual["a b"], set(actual.values())) == ("agree", "unclear", {"agree", "unclear"})


def test_subreading_inherits_main_reading_source():
    assert compute_unit_relations(READINGS[:5], "a>b a>d d>bo", MUNSTER)["d b"] == "norel"
    assert compute_unit_relations(READINGS[:5], "a>bo bo>b", MUNSTER)["a b"] == "prior"


@pytest.mark.parametrize(("seed", "any_path"), list(product(range(12), (False, True))))
def test_munster_counts_match_oracle(seed, any_path):
    collation = oracle.generate_collation(Random(seed))
    comparison = compare(apply_selection(collation), replace(MUNSTER, any_path=any_path))
    range_tables = comparison.compute_tables(range(5, 12))
    for x, y in product(range(7), repeat=2):
        expected = oracle.count_relations(collation, x, y, any_path)
        for count_name in ALL_COUNT_NAMES:
            rows = comparison.units_of(x, y, count_name)
            assert getattr(comparison.tables, count_name)[x, y] == expected[count_name] == len(rows)
            assert getattr(range_tables, count_name)[x, y] == len(
                comparison.units_of(x, y, count_name, range(5, 12))
            )
            assert count_name == "shared" or all(
                oracle.classify_relation(collation, row, x, y, any_path) == count_name for row in rows
            )


@pytest.mark.parametrize("seed", range(6))
def test_ranks_and_flow_match_oracle(seed):
    collation = oracle.generate_collation(Random(seed), witness_count=9, unit_count=12)
    comparison = compare(apply_selection(collation))
    expected_ancestors = [oracle.rank_ancestors(collation, x) for x in range(9)]
    assert [
        [ancestor.witness for ancestor in comparison.tables.list_closest_ancestors(x, 9)] for x in range(9)
    ] == expected_ancestors
    for row, unit in enumerate(collation.units):
        expected = []
        for x in (x for x in range(9) if oracle.classify_relation(collation, row, x, x)):
            ancestor_relations = [
                (y, rank, oracle.classify_relation(collation, row, x, y))
                for rank, y in enumerate(expected_ancestors[x], 1)
            ]
            limit = (unit.stemma and unit.stemma.connectivity) or 10
            options = [
                (y, rank, False) for y, rank, relation in ancestor_relations[:limit] if relation == "agree"
            ]
            options += [
                (y, rank, True) for y, rank, relation in ancestor_relations if relation not in (None, "agree")
            ]
            expected.append((x, *[*options, (None, None, False)][0]))
        assert flow_at(comparison, row) == expected


@given(st.integers(), st.sampled_from(list(RULE_SETS.values())), st.lists(st.integers(0, 3), max_size=8))
def test_incremental_update_matches_full_recomputation(seed, rules, edits):
    rng = Random(seed)
    selection = Selection(fold=("orthographic",) * rng.randint(0, 1), drop=("ambiguous",) * rng.randint(0, 1))
    collation = oracle.generate_collation(rng, unit_count=8)
    initial_comparison = comparison = compare(apply_selection(collation, selection), rules)
    initial_prior = initial_comparison.tables.prior.copy()
    for edit in edits:
        units, cells = list(collation.units), collation.cells.copy()
        for row in rng.sample(range(len(units)), min(rng.randint(1, 3), len(units))):
            if edit == 0:
                units[row] = units[row]._replace(stemma=None)
            if edit == 1:
                units[row] = oracle.generate_unit(rng, units[row].key)
            if edit in (1, 2):
                cells[row] = oracle.generate_cells(rng, units[row], 7)
        if edit == 3 and len(units) > 4:
            units, cells = units[1:], cells[1:]
        collation = replace(collation, units=tuple(units), cells=cells)
        matrix = apply_selection(collation, selection)
        comparison, expected_comparison = comparison.updated(matrix.collation), compare(matrix, rules)
        for count_name in (*ALL_COUNT_NAMES, "ranks"):
            assert np.array_equal(
                getattr(comparison.tables, count_name), getattr(expected_comparison.tables, count_name)
            )
        assert all(
            np.array_equal(comparison.get_unit_flags(row), expected_comparison.get_unit_flags(row))
            for row in range(len(units))
        )
    assert np.array_equal(initial_comparison.tables.prior, initial_prior)


@pytest.mark.parametrize("seed", range(4))
def test_local_stemmata_round_trip_through_tei(seed):
    collation = oracle.generate_collation(Random(seed))
    reimported_collation = import_content(write_matrix(apply_selection(collation), "tei")).collation
    assert [unit.stemma for unit in reimported_collation.units] == [unit.stemma for unit in collation.units]
    assert np.array_equal(
        compare(apply_selection(reimported_collation)).tables.prior,
        compare(apply_selection(collation)).tables.prior,
    )


def test_counts_are_exact_for_long_text():
    collation = oracle.generate_collation(Random(1), witness_count=3, unit_count=10)
    long_collation = replace(collation, units=collation.units * 900, cells=np.tile(collation.cells, (900, 1)))
    base_tables, long_tables = (
        compare(apply_selection(collation)).tables,
        compare(apply_selection(long_collation)).tables,
    )
    assert all(
        np.array_equal(900 * getattr(base_tables, count_name), getattr(long_tables, count_name))
        for count_name in ALL_COUNT_NAMES
    )
