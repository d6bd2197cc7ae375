import random
from graphlib import TopologicalSorter

import numpy as np
import pytest

from analysis.errors import InputError
from analysis.formats.export import export_collation
from analysis.model.collation import Arc, Collation, LocalStemma, MissingReason, Reading, Unit, Witness
from analysis.model.edits import correct_cell, find_or_create_reading, get_cell_value, merge_readings
from analysis.model.selection import Selection
from tests.import_helpers import import_content

READINGS = (
    Reading("a", "λογος"),
    Reading("b", "νομος"),
    Reading("bf", "νομοσς", ("defective",), "b"),
    Reading("c", ""),
    Reading("a/b", None, ("ambiguous",), candidates=("a", "b")),
    Reading("b/c", None, ("ambiguous",), candidates=("b", "c")),
)
STEMMA = LocalStemma(("a", "b", "bf", "c"), (Arc("a", "b"), Arc("b", "bf"), Arc("b", "c")), "a")


def build_single_unit_collation(readings=READINGS, stemma=STEMMA):
    witnesses = tuple(Witness(f"W{index}") for index in range(len(readings)))
    cells = np.arange(len(readings), dtype=np.int16)[None]
    return Collation(witnesses, (Unit("u", "u", readings, stemma=stemma),), cells)


def list_cell_labels(collation):
    return [get_cell_value(collation, "u", siglum).label for siglum in collation.sigla]


def test_merge_updates_all_references():
    edited_collation = merge_readings(build_single_unit_collation(), "u", "b", "a")
    unit = edited_collation.units[0]
    assert list_cell_labels(edited_collation) == ["a", "a", "bf", "c", "a", "b/c"]
    assert (unit.readings[1].parent, unit.readings[3].candidates) == ("a", ("a", "c"))
    assert unit.stemma == LocalStemma(("a", "bf", "c"), (Arc("a", "bf"), Arc("a", "c")), "a")


def test_merge_into_subreading_replaces_main_reading():
    unit = merge_readings(build_single_unit_collation(), "u", "b", "bf").units[0]
    assert unit.readings[1] == Reading("bf", "νομοσς")
    assert unit.stemma.arcs == (Arc("a", "bf"), Arc("bf", "c"))


def test_merged_stemma_stays_acyclic_and_rooted():
    rng = random.Random(1)
    for _ in range(500):
        nodes = tuple("abcdef")
        arcs = tuple(Arc(x, y) for x in nodes for y in nodes if x < y and rng.random() < 0.35)
        collation = build_single_unit_collation(tuple(map(Reading, nodes)), LocalStemma(nodes, arcs, "a"))
        source, target = rng.sample(nodes, 2)
        stemma = merge_readings(collation, "u", source, target).units[0].stemma
        sources = {node: [arc.source for arc in stemma.arcs if arc.target == node] for node in stemma.nodes}
        assert set(TopologicalSorter(sources).static_order()) == set(nodes) - {source}
        assert sources[stemma.initial] == []
        assert {arc for arc in arcs if not {source, target} & set(arc)} <= set(stemma.arcs)


def test_new_reading_gets_unused_label_and_no_source():
    original_collation = build_single_unit_collation()
    edited_collation = correct_cell(
        original_collation, "u", "W0", find_or_create_reading(original_collation.units[0], " λεξις ")
    )
    assert get_cell_value(edited_collation, "u", "W0") == Reading("d", "λεξις")
    assert edited_collation.units[0].stemma == STEMMA._replace(nodes=(*STEMMA.nodes, "d"))
    assert find_or_create_reading(original_collation.units[0], "") == READINGS[3]
    assert list_cell_labels(original_collation)[0] == "a"


def test_edit_rejects_no_op_and_unknown_names():
    with pytest.raises(InputError, match="already has"):
        correct_cell(build_single_unit_collation(), "u", "W0", READINGS[0])
    with pytest.raises(InputError, match="no witness"):
        correct_cell(build_single_unit_collation(), "u", "X", MissingReason.LACUNA)
    with pytest.raises(InputError, match="no reading “a/b”"):
        merge_readings(build_single_unit_collation(), "u", "a/b", "a")


def test_tei_export_folds_only_with_selection():
    assert (
        list_cell_labels(import_content(export_collation(build_single_unit_collation(), "tei")).collation)[2]
        == "bf"
    )
    folded_collation = import_content(
        export_collation(build_single_unit_collation(), "tei", Selection(fold=("defective",)))
    ).collation
    assert list_cell_labels(folded_collation)[2] == "b"
    assert folded_collation.units[0].stemma.nodes == ("a", "b", "c")
