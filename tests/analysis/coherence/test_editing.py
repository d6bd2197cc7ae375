import random

import networkx as nx
import pytest

from analysis.coherence.editing import (
    Edit,
    apply_edit,
    apply_edits,
    build_working_stemma,
    describe_assessment_changes,
    get_passage,
    needs_assessment,
    replace_passages,
)
from analysis.errors import InputError
from analysis.model.collation import Arc, LocalStemma
from analysis.model.matrix import MISSING, apply_selection
from analysis.model.selection import Selection
from tests.builders import build_collation

COLLATION = build_collation(
    {"1": "a", "2": "a", "3": "b", "4": "b", "5": "c", "6": "c", "7": ["a/b"], "8": "?"}
)
UNASSESSED_PASSAGE = get_passage(COLLATION, "u1")


def build_sources_edit(reading, *sources):
    return Edit(action="sources", reading=reading, names=sources)


def build_split_edit(reading, *sigla):
    return Edit(action="split", reading=reading, names=sigla)


CHAIN_PASSAGE = apply_edits(
    UNASSESSED_PASSAGE,
    [Edit(action="initial", reading="a"), build_sources_edit("b", "a"), build_sources_edit("c", "b")],
)


def get_arc_pairs(passage):
    return {arc[:2] for arc in passage.unit.stemma.arcs if arc.target != "a/b"}


def test_new_stemma_has_only_implied_arcs():
    assert build_working_stemma(UNASSESSED_PASSAGE.unit).arcs == (Arc("a", "a/b"), Arc("b", "a/b"))
    assert get_arc_pairs(CHAIN_PASSAGE) == {("a", "b"), ("b", "c")}


def test_cycle_error_reports_path():
    with pytest.raises(InputError, match="a → b → c"):
        apply_edit(CHAIN_PASSAGE, build_sources_edit("a", "c"))


def test_replaced_initial_reading_has_unknown_source():
    actual = apply_edit(CHAIN_PASSAGE, Edit(action="initial", reading="b"))
    assert describe_assessment_changes(CHAIN_PASSAGE, actual) == ["a: source unknown", "b: initial text"]


def test_edit_preserves_weights_and_unattested_nodes():
    stemma = LocalStemma(
        ("a", "lost", "b", "c"), (Arc("a", "lost", 0.5), Arc("lost", "b", 2.0)), "a", 5, "Why"
    )
    passage = UNASSESSED_PASSAGE._replace(unit=UNASSESSED_PASSAGE.unit._replace(stemma=stemma))
    actual = apply_edit(passage, build_sources_edit("b", "lost", "c")).unit.stemma
    assert actual.arcs == (*stemma.arcs, Arc("c", "b"))
    assert (actual.initial, actual.connectivity, actual.note) == ("a", 5, "Why")


def test_note_is_independent_of_assessment():
    annotated_passage = apply_edit(UNASSESSED_PASSAGE, Edit(action="note", note="Cannot be decided"))
    assert needs_assessment(annotated_passage.unit)
    assert describe_assessment_changes(UNASSESSED_PASSAGE, annotated_passage) == ["note changed"]
    assessed_passage = apply_edit(annotated_passage, build_sources_edit("b", "a"))
    assert assessed_passage.unit.stemma == apply_edit(
        UNASSESSED_PASSAGE, build_sources_edit("b", "a")
    ).unit.stemma._replace(note="Cannot be decided")
    assert apply_edit(assessed_passage, Edit(action="clear")) == annotated_passage
    assert apply_edit(annotated_passage, Edit(action="note")) == UNASSESSED_PASSAGE


def test_join_reverses_split():
    split_passage = apply_edit(CHAIN_PASSAGE, build_split_edit("b", "4"))
    assert (
        split_passage.list_witnesses("b"),
        split_passage.list_witnesses("b2"),
        split_passage.list_witnesses("c"),
    ) == (
        ["3"],
        ["4"],
        ["5", "6"],
    )
    assert apply_edit(split_passage, Edit(action="join", reading="b2")) == CHAIN_PASSAGE


def test_split_reading_folds_and_drops_with_parent():
    readings = tuple(
        reading._replace(types=("omission",)) if reading.label == "b" else reading
        for reading in UNASSESSED_PASSAGE.unit.readings
    )
    omission_passage = UNASSESSED_PASSAGE._replace(unit=UNASSESSED_PASSAGE.unit._replace(readings=readings))
    split_collation = replace_passages(COLLATION, [apply_edit(omission_passage, build_split_edit("b", "4"))])
    assert apply_selection(split_collation).states[0, 2:4].tolist() == [1, 1]
    filtered_matrix = apply_selection(split_collation, Selection(drop=("omission",), min_extant=0))
    assert filtered_matrix.states[0, 2:4].tolist() == [MISSING, MISSING]


def test_join_rejects_cycle():
    edits = [build_split_edit("c", "6"), build_sources_edit("b", "c2"), Edit(action="join", reading="c2")]
    with pytest.raises(InputError, match="c2 → b → c"):
        apply_edits(CHAIN_PASSAGE, edits)


@pytest.mark.parametrize(
    "edit",
    [
        build_split_edit("b"),
        build_split_edit("b", "3", "4"),
        build_split_edit("b", "5"),
        build_split_edit("a/b", "7"),
        build_sources_edit("x", "a"),
        build_sources_edit("b", "b"),
        Edit(action="join", reading="b"),
        Edit(action="connectivity", connectivity=0),
    ],
)
def test_invalid_edits_are_rejected(edit):
    with pytest.raises(InputError):
        apply_edit(CHAIN_PASSAGE, edit)


@pytest.mark.parametrize("seed", range(20))
def test_random_edits_preserve_acyclicity_and_readings(seed):
    rng, passage = random.Random(seed), UNASSESSED_PASSAGE
    for _ in range(40):
        nodes = build_working_stemma(passage.unit).nodes
        label = rng.choice(nodes)
        edit = rng.choice(
            [
                build_sources_edit(label, *rng.sample(nodes, rng.randrange(3))),
                build_split_edit(label, *passage.list_witnesses(label)[:1]),
                Edit(action=rng.choice(["initial", "join"]), reading=label),
            ]
        )
        try:
            passage = apply_edit(passage, edit)
        except InputError:
            continue
        stemma = passage.unit.stemma
        graph = nx.DiGraph(arc[:2] for arc in stemma.arcs)
        assert nx.is_directed_acyclic_graph(graph)
        assert set(graph) <= set(stemma.nodes)
        assert all(arc.target != stemma.initial for arc in stemma.arcs)
        states = apply_selection(replace_passages(COLLATION, [passage])).states[0, :6]
        assert "".join(passage.unit.readings[state].label for state in states) == "aabbcc"
