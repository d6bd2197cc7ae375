import numpy as np
import pytest

from analysis.model.collation import Collation, MissingReason, Reading, Unit, Witness, deduplicate_names
from analysis.model.matrix import AMBIGUOUS, MISSING, apply_selection
from analysis.model.selection import Selection
from analysis.model.sigla import get_siglum_sort_key
from tests.builders import build_collation

READINGS = (
    Reading("a", "λογος"),
    Reading("af", "λογοσς", ("defective",), "a"),
    Reading("b", ""),
    Reading("b2", "", ("split",), "b"),
    Reading("zw-a/af", None, ("ambiguous",), candidates=("a", "af")),
)
COLLATION = Collation(
    tuple(map(Witness, "ABCDEF")),
    (Unit("1", "1", READINGS),),
    np.array([[0, 1, 2, 3, 4, MissingReason.LACUNA]], dtype=np.int16),
)


@pytest.mark.parametrize(
    ("options", "expected_states"),
    [
        ({}, [0, 1, 2, 2, AMBIGUOUS, MISSING]),
        ({"fold": ["defective"]}, [0, 0, 2, 2, 0, MISSING]),
        ({"drop": ["ambiguous", "defective"]}, [0, MISSING, 2, 2, MISSING, MISSING]),
    ],
)
def test_fold_and_drop_map_states(options, expected_states):
    matrix = apply_selection(COLLATION, Selection(min_extant=0, **options))
    assert matrix.states.tolist() == [expected_states]
    assert matrix.candidates == ({(0, 4): (0, 1)} if AMBIGUOUS in expected_states else {})


def test_selection_excludes_fragments_and_classifies_units():
    collation = build_collation({"A": "aaa", "B": "aaa", "C": "aab", "D": "abb", "P": "b??"})
    matrix = apply_selection(collation, Selection(min_extant=2))
    assert matrix.sigla == ("A", "B", "C", "D")
    assert matrix.count_unit_classes() == {"constant": 1, "uninformative": 1, "informative": 1}


def test_sigla_sort_in_conventional_order():
    sigla = ["A", "Byz", "P9", "P74", "01", "01C2", "018", "0142", "1", "33", "206S", "1739", "L60", "L156"]
    assert sorted(sigla[1::2] + sigla[::2], key=get_siglum_sort_key) == sigla


def test_duplicate_names_get_ordinals():
    assert deduplicate_names(["x", "x", "x~2", "x"]) == ["x", "x~3", "x~2", "x~4"]
