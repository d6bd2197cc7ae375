"""Tests of groups and profiles, on simulated traditions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from analysis.agreement.counting import compute_majority_text
from analysis.agreement.relatives import compute_relatedness
from analysis.agreement.text_order import sort_rows_by_reference
from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.collation import Unit
from analysis.model.matrix import apply_selection
from analysis.simulate import Simulation, simulate
from tests.builders import build_collation

FAMILY_SIZES = {"F": 4, "G": 6, "H": 9}


def simulate_families(seed, unit_count=400):
    """Three families, each from one lost ancestor, among forty independent copies of the archetype."""
    rng = np.random.default_rng(seed)

    def copy_text(text, rate):
        return np.where(rng.random(unit_count) < rate, rng.choice(list("bcde"), unit_count), text)

    archetype = np.full(unit_count, "a")
    rows = {f"M{index}": copy_text(archetype, 0.05) for index in range(40)}
    for family, size in FAMILY_SIZES.items():
        ancestor = copy_text(archetype, 0.1)
        rows |= {f"{family}{index}": copy_text(ancestor, 0.04) for index in range(size)}
    return {siglum: np.where(rng.random(unit_count) < 0.1, "?", row) for siglum, row in rows.items()}


@pytest.mark.parametrize("seed", range(10))
def test_groups_recover_simulated_families(seed):
    result = run_analysis("groups", apply_selection(build_collation(simulate_families(seed))))
    assert {group.core for group in result.groups} == {
        tuple(f"{family}{index}" for index in range(size)) for family, size in FAMILY_SIZES.items()
    }
    assert all(len(group.readings) > 20 for group in result.groups)


def test_core_members_are_close_relatives():
    matrix = apply_selection(simulate(Simulation(witnesses=60, units=400), 3).collation)
    is_close = compute_relatedness(matrix, compute_majority_text(matrix)).is_close_relative
    groups = run_analysis("groups", matrix).groups
    assert len(groups) > 1
    for group in groups:
        assert all(is_close[pair] for pair in combinations(map(matrix.sigla.index, group.core), 2))


def test_group_reports_fringe_fragments_and_readings():
    rows = {"X": "bbbbbbaaaaaa", "Y": "bbbbaaaaaaaa", "Z": "bbbbaaaaaaaa", "Half": "abbabbaaaaaa"}
    rows |= {"Scrap": "bb??????????", "Plain": "??????????aa"} | {f"M{i}": "a" * 12 for i in range(12)}
    [group] = run_analysis("groups", apply_selection(build_collation(rows))).groups
    assert (group.core, group.fringe, group.fragments) == (("X", "Y", "Z"), {"Half": 1}, {"Scrap": 3})
    assert group.readings[0][2:] == ("u4", "b", 3, 3, 0, 13)
    assert {reading.unit_name for reading in group.readings} == {"u1", "u2", "u3", "u4"}


def test_profile_detects_exemplar_change():
    rows = simulate_families(1)
    rows["Mixed"] = np.concatenate([rows["F0"][:200], rows["H0"][200:]])
    collation = build_collation(rows)
    shift = run_analysis("profile", apply_selection(collation)).shifts[0]
    assert (shift.witness, shift.before, shift.after) == ("Mixed", "F0", "H0")
    assert abs(shift.unit - 200) <= 20

    units = tuple(unit._replace(section=f"ch. {row // 100 + 1}") for row, unit in enumerate(collation.units))
    table = run_analysis("profile", apply_selection(replace(collation, units=units))).to_table()
    assert [(row[1], row[4]) for row in table.rows if row[0] == "Mixed"] == [
        ("ch. 1", "F0"),
        ("ch. 2", "F0"),
        ("ch. 3", "H0"),
        ("ch. 4", "H0"),
    ]


@pytest.mark.parametrize(("options", "message"), [({"by": "chapter"}, "marks 1"), ({"window": 4}, "shorter")])
def test_profile_rejects_invalid_segmentation(options, message):
    with pytest.raises(InputError, match=message):
        run_analysis("profile", apply_selection(build_collation({"A": "aabb", "B": "abab"})), **options)


def test_profile_sorts_units_by_reference():
    rows = simulate_families(1)
    rows["Mixed"] = np.concatenate([rows["F0"][:200], rows["H0"][200:]])
    collation = build_collation(rows)
    units = [
        unit._replace(name=f"Mk {row // 100 + 8}:{row % 100 + 1}") for row, unit in enumerate(collation.units)
    ]
    permutation = np.random.default_rng(1).permutation(len(units))
    matrix = apply_selection(
        replace(collation, units=tuple(units[row] for row in permutation), cells=collation.cells[permutation])
    )
    result = run_analysis("profile", matrix)
    assert [segment.name for segment in result.stretches] == ["Mk 8", "Mk 9", "Mk 10", "Mk 11"]
    assert result.shifts[0][:5] == ("Mixed", 200, "Mk 10:1", "F0", "H0")
    assert "after sorting" in result.format_summary()[0]
    assert run_analysis("profile", matrix, order="file").order.array.tolist() == list(range(len(units)))


@pytest.mark.parametrize(
    ("names", "expected_order"),
    [
        (["X4.5.14", "X10.1.2", "X4.5.2.6"], [2, 0, 1]),
        (["Mt 28:1", "2 Cor 1:3", "Mt 2:1", "1 Jn 1:1"], [2, 0, 1, 3]),
        (["1:1/8", "1:1/2-10", "1:2/4"], [0, 1, 2]),
        (["u7", "u3", "u5"], [0, 1, 2]),
        (["2:1", "1:1", "title"], [0, 1, 2]),
    ],
)
def test_row_order_depends_only_on_chapter_and_verse(names, expected_order):
    assert sort_rows_by_reference([Unit(name, name, ()) for name in names]) == expected_order
