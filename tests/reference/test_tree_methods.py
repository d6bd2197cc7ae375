"""Tree methods against Nakhleh, Warnow, Ringe and Evans (2005), on their screened Indo-European data."""

import pytest

from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from analysis.trees.bayesian import sampling
from analysis.trees.fit import compute_unit_fits
from tests.analysis.trees.random_trees import extract_splits

ESTABLISHED_CLADES = (
    *("HI LU LY", "TA TB", "VE AV PE", "AV PE", "OC LI PR LT", "LI PR LT"),
    *("OE GO ON OG", "LA OS UM", "OI WE"),
)
PUBLISHED_WEIGHTING = {"required": ["P1 to M15"], "not_required": ["P2", "P3", "M11"]}

# MrBayes 3.2.7: coding=noabsencesites rates=gamma statefreqpr=fixed(empirical), default priors, 2 runs of
# 2,000,000 generations, 25% burn-in; average standard deviation of split frequencies 0.0011.
MRBAYES_SPLIT_FREQUENCIES = dict.fromkeys(ESTABLISHED_CLADES, 1.0) | {
    **dict.fromkeys(
        ["OE OG", "OE ON OG", "LI LT", "AR GK", "VE AV PE OC LI PR LT", "HI LU LY TA TB AL AR GK"], 1.0
    ),
    "OE GO ON OG OI WE LA OS UM": 0.996,
    "OS UM": 0.995,
    "AV PE": 0.995,
    "HI LU LY TA TB AL": 0.865,
    "HI LU": 0.837,
    "HI LU LY TA TB": 0.780,
    "OI WE LA OS UM": 0.612,
    "OI WE OE GO ON OG": 0.321,
    "HI LU LY AL": 0.152,
    "LU LY": 0.121,
}


@pytest.fixture(scope="module")
def collation(shared_directory):
    return read_files([shared_directory / "data/languages/ringe_screened_dataset.csv"]).collation


def has_split(tree, group):
    return any(frozenset(group.split()) in split for split in extract_splits(tree))


def list_incompatible_units(tree, matrix):
    return [fit.name for fit in compute_unit_fits(tree, matrix) if fit.extra_steps]


@pytest.mark.parametrize(
    ("selection", "options", "expected_count", "expected_non_lexical"),
    [
        (Selection(unweighted=True), {}, 14, ["P2", "P3", "M5"]),
        (Selection(unweighted=True), PUBLISHED_WEIGHTING, 16, []),
        (Selection(), {}, 16, []),
        (Selection(from_unit="all1"), {}, 8, []),
    ],
)
def test_compatibility_matches_published_counts(
    collation, selection, options, expected_count, expected_non_lexical
):
    matrix = apply_selection(collation, selection)
    result = run_analysis("compatibility", matrix, **options)
    assert (len(result.incompatible_names), result.proved) == (expected_count, True)
    assert result.incompatible_names == list_incompatible_units(result.load_tree(0), matrix)
    assert [name for name in result.incompatible_names if name[0] in "PM"] == expected_non_lexical
    assert all(has_split(result.main_tree(), group) for group in ESTABLISHED_CLADES)


@pytest.mark.parametrize(
    ("name", "options", "expected_count", "recovers_clades"),
    [("nj", {}, 18, True), ("nj", {"distance": "raw"}, 39, False), ("upgma", {}, 76, False)],
)
def test_distance_methods_match_expected_counts(collation, name, options, expected_count, recovers_clades):
    matrix = apply_selection(collation)
    tree = run_analysis(name, matrix, **options).main_tree()
    assert len(list_incompatible_units(tree, matrix)) == expected_count
    assert all(has_split(tree, group) for group in ESTABLISHED_CLADES) == recovers_clades


@pytest.mark.parametrize("seed", [1, 9, 10])
def test_chains_avoid_long_branch_local_optimum(collation, monkeypatch, seed):
    # Old Persian with Oscan and Umbrian is a local optimum near -16,726; the posterior lies near -16,696.
    monkeypatch.setitem(sampling.MAX_ROUNDS_BY_EFFORT, "normal", 1)
    monkeypatch.setattr(sampling, "compute_sampling_schedule", lambda problem: (70, 1))
    result = run_analysis("bayesian", apply_selection(collation, Selection(from_unit="all1")), seed=seed)
    assert result.traces.array[:, 40:, 0].mean(axis=1).min() > -16_705


def test_posterior_matches_mrbayes(collation):
    result = run_analysis("bayesian", apply_selection(collation))
    assert result.convergence.has_converged
    assert all(has_split(result.main_tree(), group) for group in ESTABLISHED_CLADES)
    assert result.tree.group_count == sum(frequency > 0.5 for frequency in MRBAYES_SPLIT_FREQUENCIES.values())
    sampled_splits = [extract_splits(result.store.load_tree(index)) for index in range(result.stored_trees)]
    for group, expected in MRBAYES_SPLIT_FREQUENCIES.items():
        side = frozenset(group.split())
        split = frozenset({side, frozenset(collation.sigla) - side})
        assert sum(split in tree for tree in sampled_splits) / len(sampled_splits) == pytest.approx(
            expected, abs=0.05
        ), group
    means = [estimate.mean for estimate in result.convergence.estimates]
    assert means == [
        pytest.approx(-17742.36, abs=0.5),
        pytest.approx(1.0847, abs=0.004),
        pytest.approx(5.03, abs=0.1),
    ]
