from dataclasses import replace
from random import Random

import pytest

from analysis.coherence.comparison import compare
from analysis.coherence.diagram import is_weak_direction
from analysis.coherence.evidence import score_substemma
from analysis.coherence.rules import RULE_SETS
from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from analysis.simulate import Simulation, simulate
from tests.analysis.coherence import oracle
from tests.analysis.coherence.samples import CONTAMINATED_ROWS, CYCLIC_ROWS, build_assessed_collation
from tests.builders import build_collation


@pytest.mark.parametrize("seed", range(8))
def test_munster_substemmata_match_oracle(seed):
    collation = oracle.generate_collation(Random(seed))
    substemmata = run_analysis("substemmata", apply_selection(collation)).substemmata.values()
    assert [
        (substemma.cost, substemma.agreements, len(substemma.unexplained)) for substemma in substemmata
    ] == [oracle.find_best_substemma(collation, x) for x in range(7)]


@pytest.mark.parametrize("rules", RULE_SETS)
def test_substemma_score_matches_search_result(rules):
    matrix = apply_selection(oracle.generate_collation(Random(3), witness_count=12, unit_count=30))
    comparison, column_by_siglum = compare(matrix, RULE_SETS[rules]), matrix.collation.column_by_siglum
    for siglum, substemma in run_analysis("substemmata", matrix, rules=rules).substemmata.items():
        for combination in [substemma, *substemma.alternatives] if substemma.ancestors else []:
            actual_score = score_substemma(
                comparison,
                column_by_siglum[siglum],
                [column_by_siglum[ancestor] for ancestor in combination.ancestors],
            )
            assert (actual_score.cost, actual_score.agreement_count) == (
                combination.cost,
                combination.agreements,
            )
            assert [matrix.units[row].name for row in actual_score.unexplained_rows] == substemma.unexplained
            assert all(len(contribution.exclusive_rows) for contribution in actual_score.contributions)


def test_global_stemma_shows_contamination_and_fragments():
    result = run_analysis(
        "substemmata", apply_selection(build_assessed_collation(CONTAMINATED_ROWS)), rules="open-cbgm-classic"
    )
    assert result.substemmata["M"].ancestors == ["B", "C"]
    assert {edge[:3] for edge in result.stemma.edges} == {
        ("A", "B", "main"),
        ("A", "C", "main"),
        ("B", "M", "main"),
        ("C", "M", "further"),
        ("A", "F", "undirected"),
    }
    assert result.stemma.places.keys() == CONTAMINATED_ROWS.keys()


def test_unassessed_passage_requires_no_ancestor():
    collation = build_assessed_collation(CONTAMINATED_ROWS)
    units = [unit._replace(stemma=None) if row == 3 else unit for row, unit in enumerate(collation.units)]
    result = run_analysis(
        "substemmata", apply_selection(replace(collation, units=tuple(units))), rules="open-cbgm-classic"
    )
    assert (result.substemmata["M"].ancestors, result.substemmata["M"].unexplained) == (["B"], [])
    assert "no local stemma (1 of 8)" in " ".join(result.format_summary())


def test_global_stemma_reports_cycles():
    result = run_analysis("substemmata", apply_selection(build_assessed_collation(CYCLIC_ROWS)))
    assert result.stemma.knots == [["X", "Y", "Z"]]
    assert "Y → Z → X → Y" in " ".join(result.format_summary())


def test_result_is_independent_of_worker_count():
    matrix = apply_selection(simulate(Simulation(witnesses=45, units=120, contamination=0.3), 2).collation)
    assert run_analysis("substemmata", matrix, jobs=2) == run_analysis("substemmata", matrix)


def test_substemmata_recover_exemplars_without_loss():
    tradition = simulate(
        Simulation(witnesses=12, units=600, loss=0, lacunae=0, contamination=0, coincidence=0), 1
    )
    substemmata = run_analysis("substemmata", apply_selection(tradition.collation)).substemmata
    assert all(
        substemmata[manuscript.siglum].ancestors == [manuscript.exemplar]
        for manuscript in tradition.manuscripts[1:]
    )


def test_group_flow_includes_external_ancestors():
    first, second, third = run_analysis(
        "flow", apply_selection(build_assessed_collation(CONTAMINATED_ROWS)), group=("M",)
    ).diagrams
    assert [edge[:4] for edge in first.edges] == [("A", "B", "main", False), ("B", "M", "main", False)]
    assert {edge[:3] for edge in second.edges if edge.target == "M"} == {
        ("B", "M", "main"),
        ("C", "M", "further"),
    }
    assert ("A", "M", "further") in [edge[:3] for edge in third.edges]


def test_tie_yields_single_undirected_edge():
    rows = {"A": "aaaaaa", "B": "bbbbba", "C": "bbbbab"}
    edges = run_analysis("flow", apply_selection(build_assessed_collation(rows))).diagrams[0].edges
    assert sorted(edge.kind for edge in edges) == ["main", "main", "undirected"]


def test_weak_directions_match_published_examples():
    assert [is_weak_direction(*counts) for counts in ((13, 11), (15, 12), (17, 10), (25, 13))] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("name", ["coherence", "flow", "substemmata"])
def test_analysis_requires_local_stemmata(name):
    with pytest.raises(InputError, match="Assess some passages"):
        run_analysis(name, apply_selection(build_collation(CONTAMINATED_ROWS)))


@pytest.mark.parametrize("name", ["coherence", "flow", "substemmata"])
def test_single_witness_has_no_ancestor(name):
    result = run_analysis(
        name, apply_selection(build_assessed_collation(CONTAMINATED_ROWS), Selection(witnesses=("M",)))
    )
    assert result.sigla == ["M"]
    assert len(result.to_table().rows) == (name != "flow")


def test_flow_rejects_unknown_group_member():
    with pytest.raises(InputError, match="no witness “Q”"):
        run_analysis("flow", apply_selection(build_assessed_collation(CONTAMINATED_ROWS)), group=("M", "Q"))


def test_unproved_substemma_reports_lower_bound(monkeypatch):
    matrix = apply_selection(oracle.generate_collation(Random(5), witness_count=14, unit_count=60))
    exact_substemmata = run_analysis("substemmata", matrix, rules="open-cbgm").substemmata
    monkeypatch.setattr("analysis.coherence.set_cover._WORK_BUDGET", 1)
    monkeypatch.setattr("analysis.coherence.set_cover._HIGHS_ROWS_PER_ROUND", 1)
    monkeypatch.setattr("analysis.coherence.set_cover._MAX_HIGHS_ROUNDS", 1)
    limited_result = run_analysis("substemmata", matrix, rules="open-cbgm")
    assert "not proved optimal" in " ".join(limited_result.format_summary())
    assert all(
        substemma.bound <= exact_substemmata[siglum].cost <= substemma.cost
        for siglum, substemma in limited_result.substemmata.items()
    )
    unproved_substemmata = [
        substemma for substemma in limited_result.substemmata.values() if substemma.bound < substemma.cost
    ]
    assert unproved_substemmata
    assert all(
        substemma.status == f"not proved; none costs less than {substemma.bound:g}"
        for substemma in unproved_substemmata
    )
