"""Parsimony searches, compared with exhaustive enumeration and run under each limit."""

import json
import multiprocessing
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.framework.declaration import Problem
from analysis.framework.runner import run_analysis, solve_problem
from analysis.model.matrix import apply_selection
from analysis.trees.parsimony import ANALYSIS, ParsimonyOptions, ParsimonyResult, planner
from analysis.trees.parsimony.time_budget import compute_active_seconds
from tests.analysis.trees.oracle import ReferenceScorer, generate_random_matrix, list_leaves
from tests.builders import build_collation

WEIGHTS = [None, [1, 2, 5], [0, 0.1, 0.2, 0.3, 1.5]]


def run_parsimony(matrix, **options):
    return run_analysis("parsimony", matrix, **options)


def list_collapsed_trees(scorer, result):
    return [
        scorer.extract_tree_groups(result.store.load_collapsed_tree(index))
        for index in range(result.tree_count)
    ]


@pytest.mark.parametrize(("seed", "witness_count"), [*((seed, 4 + seed % 5) for seed in range(20)), (21, 9)])
def test_exact_and_heuristic_search_match_enumeration(seed, witness_count, request):
    matrix = generate_random_matrix(seed, witness_count, 14, weights=WEIGHTS[seed % 4 % 3])
    scorer = ReferenceScorer(matrix)
    length, trees = scorer.search_exhaustively()
    exact_result = run_parsimony(matrix)
    request.getfixturevalue("exact_search_disabled")
    for result in (exact_result, run_parsimony(matrix, effort="quick")):
        assert result.length == float(length)
        assert (result.tree_count, result.capped) == (len(trees), False)
        assert set(list_collapsed_trees(scorer, result)) == trees
        assert scorer.extract_tree_groups(result.strict) == frozenset.intersection(*trees)
    assert exact_result.ending == "exact"


@pytest.mark.parametrize(
    ("witness_count", "unit_count", "max_readings", "weights"),
    [
        (30, 40, 3, None),
        (14, 700, 6, [1, 2, 5]),
        (150, 6, 90, None),
        (20, 90, 4, [0, 0.1, 0.25, 7]),
        (10, 5000, 6, None),
    ],
)
def test_all_trees_have_reported_length(witness_count, unit_count, max_readings, weights):
    matrix = generate_random_matrix(3, witness_count, unit_count, max_readings=max_readings, weights=weights)
    scorer = ReferenceScorer(matrix)
    result = run_parsimony(matrix, effort="quick", max_trees=8)
    assert result.weighted == bool(weights)
    for index, newick in enumerate(result.as_json()["trees"]):
        tree = scorer.parse_newick(newick)
        assert sorted(list_leaves(tree)) == list(range(witness_count))
        assert float(scorer.compute_length(tree)) == result.length
        assert scorer.parse_newick(result.load_tree(index).to_newick()) == tree
        assert sum(result.load_tree(index).lengths) == pytest.approx(result.length)
    assert list_collapsed_trees(scorer, result)[0] == scorer.find_supported_groups(
        scorer.parse_newick(result.list_newicks()[0])
    )


def test_search_supports_arbitrary_float_weights():
    matrix = generate_random_matrix(1, 7, 80, weights=np.random.default_rng(1).random(80).tolist())
    assert run_parsimony(matrix).length == pytest.approx(
        float(ReferenceScorer(matrix).search_exhaustively()[0]), rel=1e-9
    )


def test_branch_lengths_match_change_counts():
    rows = {"A": "aaab", "B": "aaaa", "C": "bbaa", "D": "bbca"}
    assert run_parsimony(apply_selection(build_collation(rows))).load_tree(0).to_newick() in {
        "(A:1,B:0,(C:0,D:1):2);",
        "(A:1,B:0,(D:1,C:0):2);",
        "(A:1,(C:0,D:1):2,B:0);",
        "(A:1,(D:1,C:0):2,B:0);",
    }


@pytest.mark.parametrize("seed", range(5))
def test_tree_limit_preserves_strict_consensus(seed):
    matrix = generate_random_matrix(seed, 16, 14)
    scorer = ReferenceScorer(matrix)
    full_result, capped_result = run_parsimony(matrix), run_parsimony(matrix, max_trees=1)
    assert full_result.tree_count > 1
    assert (capped_result.tree_count, capped_result.capped) == (1, True)
    assert scorer.extract_tree_groups(capped_result.strict) == scorer.extract_tree_groups(full_result.strict)


def test_exact_tree_limit_is_not_capped():
    matrix = generate_random_matrix(1, 12, 14)
    assert not run_parsimony(matrix, max_trees=run_parsimony(matrix).tree_count).capped


@pytest.mark.parametrize("use_stop_at", [False, True])
def test_trees_are_independent_of_worker_count(use_stop_at, monkeypatch):
    # Make parts so small that a replicate spans several of them.
    monkeypatch.setattr(planner, "WORK_PER_PART", 10**6)
    matrix = generate_random_matrix(5, 40, 60, mutation_rate=0.6)
    options = {"effort": "quick", "max_trees": 50}
    if use_stop_at:
        options["stop_at"] = run_parsimony(matrix, **options).length
    serial_result, parallel_result = (
        run_parsimony(matrix, jobs=jobs, **options).model_dump(exclude={"search_seconds"}) for jobs in (1, 2)
    )
    assert serial_result == parallel_result
    assert (serial_result["ending"] == "stop_at") == use_stop_at


@pytest.mark.parametrize("seed", [139, 538, 646, 775, 1039])
def test_collection_finds_trees_beyond_tbr_neighbourhood(seed, request):
    weights = WEIGHTS[seed % 5 % 3]
    matrix = generate_random_matrix(
        seed, 6 + seed % 4, 4 + seed % 13, weights=weights and weights[:4], max_readings=2 + seed % 4
    )
    exact_result = run_parsimony(matrix)
    request.getfixturevalue("exact_search_disabled")
    assert run_parsimony(matrix).tree_count == exact_result.tree_count


def test_unreachable_stop_at_returns_best_length():
    matrix = generate_random_matrix(1, 12, 14)
    result = run_parsimony(matrix, effort="quick", stop_at=1)
    assert (result.ending, result.length) == ("exact", run_parsimony(matrix).length)


def test_time_limit_is_reported():
    matrix = generate_random_matrix(2, 60, 100)
    result = run_parsimony(matrix, time_limit=1e-6)
    assert result.ending == "time_limit"
    assert "may not give the same trees" in " ".join(result.format_summary())
    assert (
        ReferenceScorer(matrix).compute_length(ReferenceScorer(matrix).parse_newick(result.list_newicks()[0]))
        == result.length
    )


def test_monitor_receives_best_length():
    calls = []
    problem = Problem(generate_random_matrix(2, 20, 40), ParsimonyOptions(effort="quick"), 1)
    result = solve_problem(
        ANALYSIS, problem, monitor=lambda fraction, best=None, note="": calls.append((fraction, best))
    )
    assert min(best for _, best in calls if best) == result.length
    assert all(0 <= fraction <= 1 for fraction, _ in calls)


def test_pool_terminates_when_monitor_raises():
    def raise_interrupt(fraction, best=None, note=""):
        if best and multiprocessing.active_children():
            raise KeyboardInterrupt

    problem = Problem(
        generate_random_matrix(5, 60, 60, mutation_rate=0.6), ParsimonyOptions(effort="thorough"), 1
    )
    with pytest.raises(KeyboardInterrupt):
        solve_problem(ANALYSIS, problem, jobs=2, monitor=raise_interrupt)
    assert not multiprocessing.active_children()


def test_branch_and_bound_matches_heuristic_on_13_witnesses(request):
    matrix = generate_random_matrix(1, 13, 120, mutation_rate=0.1)
    exact_result = run_parsimony(matrix)
    request.getfixturevalue("exact_search_disabled")
    heuristic_result = run_parsimony(matrix)
    assert (exact_result.ending, heuristic_result.ending) == ("exact", "confirmed")
    assert (exact_result.length, exact_result.tree_count) == (
        heuristic_result.length,
        heuristic_result.tree_count,
    )


@pytest.mark.parametrize("witness_count", [4, 9, 30])
@pytest.mark.parametrize(("first_row", "length", "ci"), [("ab", 1, 1), ("a?", 0, None)])
def test_uninformative_matrix_yields_star_tree(witness_count, first_row, length, ci):
    rows = {"first": first_row} | {f"w{index}": "aa" for index in range(1, witness_count)}
    result = run_parsimony(apply_selection(build_collation(rows)))
    assert (result.length, result.tree_count, result.ci, result.ri, result.rc) == (length, 1, ci, None, None)
    assert result.strict.parents == (-1, *[0] * witness_count)
    assert "No unit is informative" in result.format_summary()[1]


def test_fit_indices_handle_ambiguous_cells():
    # Readings a and c cover the first unit, so it needs at least one step, and two on a star tree.
    rows = {"A": ["a", "a"], "B": ["a/b", "b"], "C": ["c", "a"], "D": ["c/d", "b"], "E": ["?", "c"]}
    result = run_parsimony(apply_selection(build_collation(rows)))
    assert (result.length, result.ci, result.ri) == (4, 3 / 4, 1 / 2)


def test_search_rejects_three_witnesses():
    with pytest.raises(InputError, match="at least four witnesses"):
        run_parsimony(apply_selection(build_collation({"A": "a", "B": "b", "C": "a"})))


@pytest.mark.parametrize("weight", [-1, float("inf"), float("nan")])
def test_search_rejects_invalid_weights(weight):
    matrix = replace(generate_random_matrix(1, 5, 2), weights=np.array([1, weight]))
    with pytest.raises(InputError, match="u2"):
        run_parsimony(matrix)


def test_result_round_trip_preserves_special_sigla():
    sigla = ["01", "1", "P46*", "A c", "A_c", "d'", "𝔓(1)"]
    matrix = apply_selection(
        build_collation(dict(zip(sigla, ["aa", "aa", "ab", "ab", "bb", "bb", "ba"], strict=True)))
    )
    result = run_parsimony(matrix)
    restored_result = ParsimonyResult.model_validate(json.loads(result.model_dump_json()))
    assert restored_result == result
    assert isinstance(restored_result.as_json()["length"], int)
    assert sorted(
        list_leaves(ReferenceScorer(matrix).parse_newick(restored_result.list_newicks()[0]))
    ) == list(range(7))
    assert all(siglum in restored_result.build_report()[-1] for siglum in sigla)
    assert "branch and bound" in ANALYSIS.describe_methods(ParsimonyOptions(), restored_result)


def test_declaration_does_not_import_numba():
    script = (
        "import sys, analysis.trees.parsimony, analysis.trees.consensus; sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_time_limit_excludes_queue_time(monkeypatch):
    clock_offset, original_time = [0], time.time
    monkeypatch.setattr(time, "time", lambda: original_time() + clock_offset[0])

    def plan_with_delay(problem, outcomes):
        clock_offset[0] += 3600
        return planner.plan_round(problem, outcomes)

    delayed_analysis = replace(
        ANALYSIS, partitioning=replace(ANALYSIS.partitioning, plan_round=plan_with_delay)
    )
    matrix = generate_random_matrix(5, 40, 60, mutation_rate=0.6)
    monkeypatch.setattr(planner, "WORK_PER_PART", 10**7)
    result = solve_problem(
        delayed_analysis, Problem(matrix, ParsimonyOptions(effort="quick", time_limit=600), 1)
    )
    assert clock_offset[0] > 7200 and result.ending != "time_limit" and 0 < result.search_seconds < 600
    assert result.store == run_parsimony(matrix, effort="quick").store


def test_active_seconds_merges_overlapping_periods():
    assert compute_active_seconds([{"period": period} for period in ([10, 12], [0, 3], [1, 2], [2, 4])]) == 6


def test_stream_merge_deduplicates_trees(monkeypatch, exact_search_disabled):
    matrix = generate_random_matrix(1, 12, 14)
    single_stream_result = run_parsimony(matrix)
    monkeypatch.setattr(planner, "WORK_PER_PART", 1)
    multi_stream_result, scorer = run_parsimony(matrix), ReferenceScorer(matrix)
    assert multi_stream_result.tree_count == single_stream_result.tree_count > 1
    assert set(list_collapsed_trees(scorer, multi_stream_result)) == set(
        list_collapsed_trees(scorer, single_stream_result)
    )


@pytest.mark.parametrize("options", [{"stop_at": 10**6}, {"time_limit": 1e-6}, {"max_trees": 1}])
def test_incomplete_collection_omits_group_frequencies(options):
    result = run_parsimony(generate_random_matrix(1, 16, 14), **options)
    assert (
        not result.has_group_frequencies and result.majority == result.strict and not result.majority.support
    )


def test_stop_at_accepts_rounded_length():
    matrix = apply_selection(build_collation({"A": "a", "B": "a", "C": "b", "D": "b"}, [1 / 3]))
    result = run_parsimony(matrix, stop_at=0.333333333333)
    assert result.ending != "exact" and "need 0.333333333333 weighted" in result.format_summary()[0]
