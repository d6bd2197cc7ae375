"""Agreement analyses against Finney's published values and the known families of Mark."""

import csv
import json

import numpy as np
import pytest

from analysis.agreement.counting import count_pairs
from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from stemmaweb.cli import main


@pytest.fixture(scope="module")
def mark_matrix(shared_directory):
    return apply_selection(
        read_files([shared_directory / "data/tables/Mark-INTF-parallel-pericopes.csv"]).collation
    )


def test_mark_counts_and_distances_match_finney(shared_directory, mark_matrix):
    pairs = count_pairs(mark_matrix.states)
    for kind, actual, tolerance in (
        ("counts", pairs.shared, 0),
        ("dist", 1 - pairs.fraction, 0.0005 + 1e-12),
    ):
        text = (shared_directory / f"reference/Mark-INTF-parallel-pericopes.{kind}.csv").read_text()
        (_, *sigla), *rows = csv.reader(text.splitlines())
        columns = [mark_matrix.sigla.index(siglum) for siglum in sigla]
        expected = np.array([row[1:] for row in rows], dtype=float)
        assert expected.shape == (151, 151)
        assert np.abs(actual[np.ix_(columns, columns)] - expected).max() <= tolerance


def test_groups_recover_families_1_and_13(mark_matrix):
    groups = {group.core: list(group.fringe) for group in run_analysis("groups", mark_matrix).groups}
    assert groups["1", "118", "205", "209", "1582", "2193"] == ["2542"]
    assert groups["13", "69", "346", "543", "788", "826", "828", "983"] == ["124"]


@pytest.mark.parametrize("name", ["Cor.B.UBS4.csv", "2cor_reading_counts.txt"])
@pytest.mark.parametrize(("confidence", "threshold"), [("0.95", 28), ("0.99", 30)])
def test_2_corinthians_threshold_matches_finney(shared_directory, capsys, name, confidence, threshold):
    main(["significance", str(shared_directory / "data/tables" / name), "--confidence", confidence, "--json"])
    result = json.loads(capsys.readouterr().out)
    tail_probabilities = {level["agreements"]: round(level["p_at_least"], 6) for level in result["levels"]}
    assert (result["units"], round(result["mean"], 4)) == (40, 21.5344)
    assert (tail_probabilities[27], tail_probabilities[28], result["threshold"]) == (
        0.050537,
        0.024006,
        threshold,
    )
    assert result["monte_carlo_range"][0] <= threshold <= result["monte_carlo_range"][1]
    assert abs(result["monte_carlo_threshold"] - threshold) <= 1
