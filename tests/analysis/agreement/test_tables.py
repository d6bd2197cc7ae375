import json
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.agreement.clustering import compute_classical_scaling, find_clusters
from analysis.agreement.counting import compute_majority_text, count_non_majority, count_pairs
from analysis.agreement.relatives import compute_relatedness
from analysis.errors import InputError
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.builders import build_collation

CELLS = st.sampled_from(["a", "a", "b", "c", "?", "a/b"])
TABLES = st.integers(2, 9).flatmap(
    lambda unit_count: st.lists(
        st.lists(CELLS, min_size=unit_count, max_size=unit_count), min_size=2, max_size=7
    )
)


def build_matrix(rows):
    rows = rows if isinstance(rows, dict) else {f"W{index}": row for index, row in enumerate(rows)}
    return apply_selection(build_collation(rows), Selection(min_extant=0))


@given(TABLES)
def test_counts_match_brute_force(rows):
    matrix = build_matrix(rows)
    majority = compute_majority_text(matrix)
    pair_counts, non_majority_counts = count_pairs(matrix.states), count_non_majority(matrix.states, majority)
    for first, second in product(range(len(rows)), repeat=2):
        shared_states = [
            (x, y, m) for (x, y), m in zip(matrix.states[:, [first, second]], majority, strict=True)
        ]
        shared_states = [(x, y, m) for x, y, m in shared_states if min(x, y) >= 0]
        non_majority_matches = [x == y for x, y, m in shared_states if m >= 0 and x != m]
        assert (pair_counts.agree[first, second], pair_counts.shared[first, second]) == (
            sum(x == y for x, y, _ in shared_states),
            len(shared_states),
        )
        assert (non_majority_counts.agree[first, second], non_majority_counts.shared[first, second]) == (
            sum(non_majority_matches),
            len(non_majority_matches),
        )


@given(TABLES, st.sampled_from(["agreement", "groups", "profile"]))
def test_result_round_trips_without_nan(rows, name):
    result = run_analysis(name, build_matrix(rows))
    restored_result = type(result).model_validate_json(result.model_dump_json())
    assert json.dumps(restored_result.as_json(), allow_nan=False) == json.dumps(result.as_json())
    assert result.format_summary() and result.build_report() is not None


def test_majority_text_handles_ties_and_representatives():
    matrix = build_matrix({"A": "aab?", "B": "aba?", "C": "bab?", "D": "abb?"})
    assert compute_majority_text(matrix).tolist() == [0, -1, 1, -1]
    assert compute_majority_text(matrix, ["C"]).tolist() == [1, 0, 1, -1]
    assert compute_majority_text(matrix, ["A", "B"]).tolist() == [0, -1, -1, -1]
    with pytest.raises(InputError, match="no witness “Z”"):
        run_analysis("agreement", matrix, majority_of=("Z",))


def test_relatedness_classifies_loose_and_close_relatives():
    rows = {"X": "bbbbbaaa", "Y": "bbbbaaaa", "Z": "baaaaaaa"} | dict.fromkeys("MNOP", "aaaaaaaa")
    matrix = build_matrix(rows)
    relatedness = compute_relatedness(matrix, compute_majority_text(matrix))
    assert relatedness.is_loose_relative[0].tolist() == [False, True, True, False, False, False, False]
    assert np.argwhere(relatedness.is_close_relative).tolist() == [[0, 1], [1, 0]]
    assert relatedness.rank_relatives(0)[:2] == [1, 2]


def test_agreement_handles_fragments_and_disjoint_pairs():
    rows = {"F": "a" * 8 + "?" * 32, "G": "?" * 39 + "a", "B": "b" * 40} | dict.fromkeys(
        "MNOPQRSTU", "a" * 40
    )
    result = run_analysis("agreement", build_matrix(rows))
    assert "8 of 8 units. That shows nothing" in result.describe_pair(0, 3)
    assert "nothing can be said" in result.describe_pair(0, 1)
    table = result.to_table()
    disjoint_pair = dict(zip(table.header, table.rows[0], strict=True))
    assert [disjoint_pair[name] for name in ("shared", "p_value", "percent", "significant")] == [
        0,
        None,
        None,
        None,
    ]
    assert {result.sigla[witness] for witness in result.order} == set(rows) - {"F", "G"}
    pair_indices = [result.get_pair_index(*pair) for pair in combinations(range(12), 2)]
    assert pair_indices == list(range(66))


def test_underflowing_p_value_exports_as_text():
    result = run_analysis(
        "agreement", build_matrix({"A": "a" * 1100, "B": "a" * 1100, "C": "b" * 1100, "D": "b" * 1100})
    )
    assert result.to_table().rows[0][:5] == ("A", "B", 1100, 1100, "7.362152e-332")


def test_clustering_and_scaling_recover_planar_points():
    points = np.array([[0, 0], [9, 1], [1, 0], [10, 0], [0, 2.0]])
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    [order] = find_clusters(distances)
    assert abs(order.index(1) - order.index(3)) == abs(order.index(0) - order.index(2)) == 1
    coordinates, explained_variance = compute_classical_scaling(distances)
    assert np.linalg.norm(coordinates[:, None] - coordinates, axis=2) == pytest.approx(distances)
    assert explained_variance == pytest.approx(1)
