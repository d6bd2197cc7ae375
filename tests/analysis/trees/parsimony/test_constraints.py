"""Forced and forbidden groups: parsing and constrained searches."""

import random

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.trees.parsimony import ParsimonyOptions
from analysis.trees.parsimony.constraints import Constraints, parse_constraints
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.preprocessing import prepare_matrix
from tests.analysis.trees.oracle import ReferenceScorer, generate_random_matrix

SIGLA = ("01", "03", "A c", "P46", "d(1)", "x,y", "33", "1505")


def format_groups(groups):
    return "; ".join(", ".join(f"w{witness}" for witness in group) for group in groups)


@pytest.mark.parametrize("seed", range(12))
def test_constrained_search_matches_enumeration(seed, request):
    rng = random.Random(seed)
    matrix = generate_random_matrix(seed, 7, 16, weights=[None, [0.5, 1, 3]][seed % 2])
    scorer = ReferenceScorer(matrix)
    trees, lengths = scorer.enumerate_trees()
    groups = [scorer.list_groups(tree) for tree in trees]
    forced_groups = set(rng.sample(sorted(rng.choice(groups), key=sorted), seed % 3))
    forbidden_groups = (
        set(rng.sample(sorted(groups[lengths.argmin()], key=sorted), 1 + seed % 4)) - forced_groups
    )
    feasible_mask = np.array(
        [forced_groups <= tree_groups and not forbidden_groups & tree_groups for tree_groups in groups]
    )
    options = {"force": format_groups(forced_groups), "forbid": format_groups(forbidden_groups)}
    exact_result = run_analysis("parsimony", matrix, **options)
    request.getfixturevalue("exact_search_disabled")
    for result in (exact_result, run_analysis("parsimony", matrix, effort="quick", **options)):
        assert result.length == lengths[feasible_mask].min()
        assert result.constraints.cost == lengths[feasible_mask].min() - lengths.min()
        for index, newick in enumerate(result.list_newicks()):
            tree_groups = scorer.list_groups(scorer.parse_newick(newick))
            assert forced_groups <= tree_groups and not forbidden_groups & tree_groups
            assert (
                scorer.compute_length(scorer.parse_newick(newick))
                == sum(result.load_tree(index).lengths)
                == result.length
            )
        assert forced_groups <= scorer.extract_tree_groups(result.strict)


def test_incremental_penalty_matches_recomputation():
    matrix = generate_random_matrix(1, 24, 40)
    forbidden_groups = tuple(
        frozenset([witness, witness + step]) for witness in range(20) for step in (1, 2, 3)
    )
    packed_characters = (
        prepare_matrix(matrix)
        .apply_constraints(Constraints((frozenset([3, 9, 20]),), forbidden_groups))
        .full_data
    )
    workspace = Workspace(packed_characters, np.random.default_rng(1))
    workspace.build_random_addition_tree()
    violation_flags = set()
    for temperature in (0, 1e4, 1e4, 2, 0):
        workspace.swap_branches(3, 1e5, temperature)
        incremental_length = workspace.length
        workspace.restore_links(workspace.copy_links())
        assert workspace.length == incremental_length
        violation_flags.add(incremental_length >= packed_characters.penalty)
    assert violation_flags == {False, True}


def test_subtree_constraint_holds_on_large_matrix():
    matrix = generate_random_matrix(2, 45, 80)
    scorer = ReferenceScorer(matrix)
    result = run_analysis("parsimony", matrix, effort="quick", subtree="((w5, w30), (w7, w41), w12)", jobs=2)
    assert set(map(frozenset, ([5, 30], [7, 41], [5, 30, 7, 41, 12]))) <= scorer.extract_tree_groups(
        result.strict
    )
    assert result.length == scorer.compute_length(scorer.parse_newick(result.list_newicks()[0]))
    assert f"That costs {result.length - result.constraints.free_length} more" in " ".join(
        result.format_summary()
    )


@pytest.mark.parametrize(
    "options",
    [
        {"force": "01, 03; A c, p46"},
        {"force": " 01 03\n'A c' , P46;"},
        {"force": '(01, 03); “A c”, "P46"'},
        {"subtree": "(01,03); (A c, P46)"},
        {"subtree": "((01:1,03:0.5)95:2,('A c':3,P46):1,'d(1)',\"x,y\",33,1505);"},
    ],
)
def test_constraint_parser_accepts_syntax_variants(options):
    assert parse_constraints(ParsimonyOptions(**options), SIGLA).forced_groups == ({0, 1}, {2, 3})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"force": "01, 03; 03, 33"}, r"both the group \(01, 03\) and the group \(03, 33\)"),
        ({"subtree": "((01, 03), 33)", "forbid": "03, 01"}, r"\(01, 03\) is both forced and forbidden"),
        ({"force": "01, 03, A c, P46", "forbid": 'd(1), "x,y", 33, 1505'}, "one branch divides"),
        ({"force": "01; 03"}, "at least two witnesses"),
        ({"forbid": "1, 03"}, "Forbid groups: There is no witness “1”"),
        ({"subtree": "((01, 03), 33"}, "not closed"),
        ({"subtree": "01, 03"}, "outside the brackets"),
        ({"subtree": "((01, 03), 01)"}, "occurs twice"),
    ],
)
def test_invalid_constraints_raise_specific_errors(options, message):
    with pytest.raises(InputError, match=message):
        parse_constraints(ParsimonyOptions(**options), SIGLA)


def test_unsatisfiable_constraints_raise_error():
    with pytest.raises(InputError, match=r"No tree exists that lacks all of \(w1, w2\), \(w1, w3\)"):
        run_analysis(
            "parsimony", generate_random_matrix(1, 6, 12), force="w1 w2 w3", forbid="w1 w2; w1 w3; w2 w3"
        )
