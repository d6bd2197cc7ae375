"""Tests of parsing and scoring a proposed stemma."""

import pytest

from analysis.errors import InputError
from analysis.formats.reader import read_files
from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from tests.builders import build_collation

ROWS = {"A": "aaaa", "B": "baab", "P": "bbaa", "S 1": "baba", "01": "aab?", "Z": "cccc"}


def score_stemma(stemma, weights=None):
    return run_analysis("score", apply_selection(build_collation(ROWS, weights)), stemma=stemma)


@pytest.mark.parametrize(
    "stemma",
    [
        "(A,(P,'S 1')B,01);",
        " [mine] (a:0.1 ,\r\n(p:1e-3, S_1)B:2, 01)ω",
        "(A,(P,“S 1”)B,01)x;\n",
        '// mine\ndigraph "My (first)" { ω -> {A B "01"}; B -> P; B -> "S 1"; B -> P }',
        'Digraph { Z [class=hypothetical]; n [label="S 1"]; Z -> A; Z -> B -> P; B -> n; Z -> 01 }',
        'graph { x -- A; P -- B; B -- x; "S 1" -- B; 01 -- x [style=dashed] }',
    ],
)
def test_extant_ancestor_score_is_independent_of_notation(stemma):
    result = score_stemma(stemma)
    assert [fit.steps for fit in result.fits] == [1, 1, 2, 3]
    assert [fit.name for fit, _ in result.contradictions] == ["u4", "u3"]
    assert (result.length, result.min_length, result.stemma.absent, result.stemma.unknown) == (
        7,
        4,
        ("Z",),
        (),
    )


def test_score_handles_weights_support_labels_and_unknown_names():
    result = score_stemma("((A,01)100:1,((P,S_1)100,B,Q)0.5);", [0.1, 0.2, 1, 2])
    assert (result.length, result.stemma.unknown) == (4.3, ("Q",))
    assert "taken as lost: Q." in " ".join(result.format_summary())


def test_contamination_is_reported_but_not_scored():
    result = score_stemma('digraph { ω -> {A B 01}; B -> {P "S 1"}; 01 -> "S 1" [style=dashed] }')
    assert result.length == 7
    assert {fit.name: edge_labels for fit, edge_labels in result.contradictions} == {
        "u3": ["01 → S 1"],
        "u4": ["01 → S 1"],
    }


@pytest.mark.parametrize(
    ("stemma", "expected_message"),
    [
        ("", "Give a stemma"),
        ("A B P", "neither Newick"),
        ("((A,B),P", "never closed"),
        ("(A,B),P);", "outside all brackets"),
        ("((A,B)(P,01));", "comma is missing"),
        ("(A,'B,P);", "is unmatched"),
        ("(A,B,P);(A,B,P);", "one stemma at a time"),
        ("(A,B,(P,A));", "A must occur only once"),
        ("(X,Y,A);", "Fewer than three"),
        ("(" * 5000 + ")" * 5000, "the limit is"),
        ("digraph { A -> ", "not valid DOT"),
        ("digraph { A -> B; A -> P; B -> P }", r"P has several exemplars \(A, B\)"),
        ("digraph { A -> B -> P -> A }", "no archetype"),
        ("digraph { A -> B; P -> Z }", "joins P, Z to A"),
        ("graph { A -- B -- P -- A }", "lines of the stemma form a cycle"),
        ("digraph { A -> B -> P; P -> B [style=dotted] }", "its own ancestor B"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_stemma_raises_specific_error(stemma, expected_message):
    with pytest.raises(InputError, match=expected_message):
        score_stemma(stemma)


def test_florilegium_stemma_is_longer_than_parsimony_tree(shared_directory):
    data_directory = shared_directory / "data/collations"
    matrix = apply_selection(read_files([data_directory / "florilegium_graphml.xml"]).collation)
    result = run_analysis("score", matrix, stemma=(data_directory / "florilegium.dot").read_text())
    tree = result.stemma.tree
    assert (result.witness_count, result.stemma.unknown) == (13, ())
    assert sorted(tree.members[tree.labels.index("B")]) == ["B", "P", "S"]
    assert result.length > run_analysis("parsimony", matrix).length
