"""Fuzzes the parsers of text fields and of result archives."""

import json
from contextlib import suppress

import pytest

from analysis.agreement.counts_file import is_counts_table, read_counts
from analysis.core.text import UNSTORABLE_PATTERN
from analysis.errors import InputError
from analysis.framework.option_fields import list_option_fields
from analysis.framework.reproduction import RunManifest, build_result_archive, reproduce_result
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from analysis.model.sigla import parse_sigla
from analysis.trees.parsimony.constraints import parse_constraints
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.proposed.matching import match_witnesses
from analysis.trees.proposed.parser import parse_stemma
from tests.builders import build_collation
from tests.fuzzing.runner import limit_resources, run_fuzzer
from tests.fuzzing.samples import compute_unpacked_size

COLLATION = build_collation({"A": "aab", "B c": "abb", "01": "bba", "D": "b?a", "E": "aaa", "P, 2": "bab"})
SIGLA = COLLATION.sigla


def check_stemma(text):
    proposed_tree = match_witnesses(parse_stemma(text), SIGLA)
    assert all(parent < node for node, parent in enumerate(proposed_tree.tree.parents))
    assert sorted([*filter(None, proposed_tree.tree.labels), *proposed_tree.absent]) == sorted(SIGLA)
    assert not UNSTORABLE_PATTERN.search("".join(proposed_tree.names))


def build_constraint_checker(field):
    def check_text(text):
        forced_groups, forbidden_groups = parse_constraints(
            ParsimonyOptions.from_values({field: text}), SIGLA
        )
        assert all(1 < len(group) < len(SIGLA) - 1 for group in forced_groups + forbidden_groups)

    return check_text


def check_counts(text):
    with suppress(InputError):
        is_counts_table(text)
    assert all(sum(unit) > 0 <= min(unit) for unit in read_counts(text))


def check_sigla(text):
    assert not UNSTORABLE_PATTERN.search("".join(parse_sigla(text, SIGLA)))


def check_selection(text):
    """Apply a selection given as "field: value" lines."""
    raw_values = dict(line.partition(": ")[::2] for line in text.split("\n"))
    values = {
        field.name: field.parse_value(raw_values[field.name])
        for field in list_option_fields(Selection)
        if field.name in raw_values
    }
    matrix = apply_selection(COLLATION, Selection.from_values(values))
    assert matrix.states.size and (matrix.weights > 0).all()


TEXT_INPUT_CASES = {
    "newick": (check_stemma, "((A:0.1,'B c')90,[note](01,(D,“P, 2”)E)0.5:1e-3)α;"),
    "dot": (
        check_stemma,
        'digraph { α [class=hypothetical]; x [label="B c"]; α -> A; α -> {x "01"}; A -> D -> E\n'
        "x -> E [style=dashed]; /* note */ subgraph s { rank=same; A; x } }",
    ),
    "undirected": (
        check_stemma,
        'graph G { 1 [label="*"]; 1 -- A; 1 -- D; 1 -- E; E -- "01" [style=dotted] }',
    ),
    "forced": (build_constraint_checker("force"), 'A, "B c"; 01 D\n“P, 2”, e'),
    "subtree": (build_constraint_checker("subtree"), "((A:1,'B c')x:2,(01,D));"),
    "space-separated counts": (
        check_counts,
        "Table 1\n# note\n2 Cor 1:3 23 6 37\n2 Cor 1:4 5 61\n2 Cor 2:1 30 30.0 6\n",
    ),
    "comma-separated counts": (
        check_counts,
        'unit,a,b,c\n"1:3, 20",23,6,37\n1:4,5,61,\n2:1,30,31,6\nTotal,58,98,43\n',
    ),
    "sigla": (check_sigla, 'A, B c; "P, 2"\n01 D'),
    "selection": (
        check_selection,
        'from_unit: u1\nto_unit: u3\nexclude: "P, 2", D\nexclude_units: u2\nunit_weights: u1=2, u3=0.5\n'
        "min_extant: 1",
    ),
}


@pytest.mark.parametrize("name", TEXT_INPUT_CASES)
def test_mutated_text_is_valid_or_rejected(name):
    check_input, seed = TEXT_INPUT_CASES[name]

    def check_text(text, rng):
        with limit_resources(len(text)):
            check_input(text)

    run_fuzzer(name, seed, check_text, case_count=100)


def build_result_zip():
    values = Selection(exclude=("E",), from_unit="u1").model_dump(mode="json")
    manifest = RunManifest(
        analysis="agreement", selection=values, parameters={}, seed=1, versions={"numpy": "2"}
    )
    return build_result_archive(
        COLLATION, manifest, json.dumps({"sigla": SIGLA, "shared": [[1.5, 2]]}).encode(), ""
    )


def check_result_zip(content, rng):
    with limit_resources(compute_unpacked_size(content)):
        assert reproduce_result(content).differences


def test_mutated_result_is_reproduced_or_rejected():
    # Load the analysis first, so that its import time does not count against the CPU limit.
    reproduce_result(seed := build_result_zip())
    run_fuzzer("result.zip", seed, check_result_zip, case_count=60)
