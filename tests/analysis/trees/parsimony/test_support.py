"""Bootstrap, jackknife and Bremer support."""

from collections import Counter
from dataclasses import replace

import pytest

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.trees.parsimony.engine import bremer_search
from analysis.trees.parsimony.engine.search import create_rng
from analysis.trees.parsimony.support.bootstrap import BootstrapOptions
from tests.analysis.trees.oracle import ReferenceScorer, generate_random_matrix
from tests.builders import build_collation


def get_support_by_group(result):
    """Map each group, given as the side without witness 0, to its support value."""
    all_witnesses = frozenset(range(len(result.tree.members[0])))
    support_by_side = {
        frozenset(int(name[1:]) for name in row[-1].split(", ")): row[0] for row in result.to_table().rows
    }
    return {all_witnesses - side if 0 in side else side: value for side, value in support_by_side.items()}


@pytest.mark.parametrize("seed", range(10))
def test_bremer_support_matches_enumeration(seed, request):
    matrix = generate_random_matrix(seed, 7, 30, weights=[None, [0.5, 1, 3]][seed % 2])
    scorer = ReferenceScorer(matrix)
    trees, lengths = scorer.enumerate_trees()
    groups = [scorer.list_groups(tree) for tree in trees]
    extra_steps = {
        group: lengths[[group not in tree_groups for tree_groups in groups]].min() - lengths.min()
        for group in groups[lengths.argmin()]
    }
    exact_result = run_analysis("bremer", matrix)
    request.getfixturevalue("exact_search_disabled")
    for result, certainty in ((exact_result, "exact"), (run_analysis("bremer", matrix), "upper bound")):
        assert get_support_by_group(result) == {group: value for group, value in extra_steps.items() if value}
        assert {row[1] for row in result.to_table().rows} <= {certainty}
        assert certainty in " ".join(result.format_summary())


def test_bremer_sector_search_matches_full_search(monkeypatch):
    matrix = generate_random_matrix(3, 24, 200, mutation_rate=0.05)
    full_search_support = get_support_by_group(run_analysis("bremer", matrix))
    monkeypatch.setattr(bremer_search, "_MAX_FULL_SEARCH_WITNESSES", 0)
    monkeypatch.setattr(bremer_search, "_SECTOR_SIZE", 12)
    satisfied_flags = []

    def spy_on_sector_search(workspace, *args, original=bremer_search.improve_sector_at_edge):
        original(workspace, *args)
        satisfied_flags.append(workspace.length < workspace.packed_characters.penalty)

    monkeypatch.setattr(bremer_search, "improve_sector_at_edge", spy_on_sector_search)
    assert (
        len(full_search_support) > 5
        and get_support_by_group(run_analysis("bremer", matrix)) == full_search_support
    )
    assert satisfied_flags and all(satisfied_flags)


def test_bootstrap_matches_enumeration():
    matrix = generate_random_matrix(4, 6, 25, weights=[1, 2])
    group_counts = Counter()
    for index in range(50):
        weights = matrix.weights * BootstrapOptions().draw_multiplicities(create_rng(1, 4, index), 25)
        group_counts.update(
            frozenset.intersection(
                *ReferenceScorer(replace(matrix, weights=weights)).search_exhaustively()[1]
            )
        )
    expected = {group: 2 * count for group, count in group_counts.items() if count > 25}
    assert expected and get_support_by_group(run_analysis("bootstrap", matrix, replicates=50)) == expected


@pytest.mark.parametrize(("method", "percent"), [("bootstrap", 100 * (1 - 0.9**10)), ("jackknife", 63)])
def test_single_reading_support_matches_expected_percentage(method, percent):
    rows = {f"w{index}": "ab"[index in (3, 4)] + "a" * 9 for index in range(8)}
    result = run_analysis(method, apply_selection(build_collation(rows)), replicates=200, effort="quick")
    assert get_support_by_group(result) == {frozenset([3, 4]): pytest.approx(percent, abs=8)}


def test_weights_resolve_conflicting_readings():
    rows = {"w0": "aaaaaabbb", "w1": "aaaaaaaaa", "w2": "bbbbbbbbb", "w3": "bbbbbbaaa"}
    for weight, group in ((1, {2, 3}), (20, {1, 3}), (0, {2, 3})):
        result = run_analysis(
            "jackknife", apply_selection(build_collation(rows, [1] * 6 + [weight] * 3)), replicates=50
        )
        assert list(get_support_by_group(result)) == [group]


@pytest.mark.parametrize(("name", "options"), [("bootstrap", {"replicates": 20}), ("bremer", {})])
def test_support_is_independent_of_worker_count(name, options):
    matrix = generate_random_matrix(2, 42, 60)
    serial_result, parallel_result = (
        run_analysis(name, matrix, jobs=jobs, effort="quick", **options) for jobs in (1, 2)
    )
    assert (
        serial_result
        == parallel_result
        == type(serial_result).model_validate_json(serial_result.model_dump_json())
    )
    assert get_support_by_group(serial_result)


@pytest.mark.parametrize(("name", "options"), [("bootstrap", {"replicates": 20}), ("bremer", {})])
def test_fragment_is_excluded_and_reported(name, options):
    complete_rows = {
        f"w{n}": [*["ab"[n > 1]] * 5, *["ab"[n > 3]] * 5, "a/b" if n == 5 else "a"] for n in range(6)
    }
    matrix = apply_selection(build_collation({"P1": ["?"] * 10 + ["a/b"]} | complete_rows))
    result = run_analysis(name, matrix, **options)
    assert result.tree == run_analysis(name, apply_selection(build_collation(complete_rows)), **options).tree
    assert result.tree.group_count == 2 and result.as_json()["left_out"] == ["P1"]
    assert "(P1) was left out" in " ".join(result.format_summary())
    result_with_fragments = run_analysis(name, matrix, keep_fragments=True, **options)
    assert "P1" in result_with_fragments.tree.labels and result_with_fragments.tree.group_count == 0
