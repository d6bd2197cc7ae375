from dataclasses import replace

import numpy as np
import pytest

from analysis.core.spelling import normalize_spelling
from analysis.errors import InputError
from analysis.framework.option_fields import list_option_fields
from analysis.model.collation import Collation, Reading, Unit, Witness
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.builders import build_collation
from tests.import_helpers import format_cells


def build_hand(manuscript, hand, layer=True):
    return Witness(manuscript + hand, manuscript, hand, layer)


CELLS_BY_HAND = {
    Witness("01"): "aaaa",
    build_hand("01", "C10"): "...d",
    build_hand("01", "C2"): ".c.c",
    build_hand("01", "C*"): "bb..",
    build_hand("01", "A"): "..d.",
    Witness("Q"): "bbbb",
    build_hand("Q", "a.c."): "a...",
    Witness("03"): "cccc",
    build_hand("03", "C", layer=False): "d...",
}
CORRECTED_COLLATION = Collation(
    tuple(CELLS_BY_HAND),
    tuple(Unit(name, name, tuple(map(Reading, "abcd"))) for name in "1234"),
    np.array([["abcd".find(cell) for cell in row] for row in CELLS_BY_HAND.values()], dtype=np.int16).T,
)


def get_selected_texts(collation, **options):
    cells = format_cells(apply_selection(collation, Selection(**options)).collation)
    return {siglum: "".join(row).replace("NOT_CITED", ".") for siglum, row in cells.items()}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"01": "bbaa", "Q": "bbbb", "03": "cccc", "03C": "d..."}),
        ({"hands": "first"}, {"01": "aaaa", "Q": "abbb", "03": "cccc"}),
        ({"hands": "corrected"}, {"01": "bcad", "Q": "bbbb", "03": "dccc"}),
        (
            {"hands": "separate", "witnesses": ["01"]},
            {"01": "aaaa", "01C*": "bbaa", "01C2": "bcac", "01C10": "bcad", "01A": "aada"},
        ),
        ({"hands": "separate", "witnesses": ["01", "01C2"]}, {"01": "aaaa", "01C2": "bcac"}),
        ({"witnesses": ["01", "01C*"]}, {"01": "aaaa", "01C*": "bbaa"}),
    ],
)
def test_hand_policy_resolves_cells(options, expected):
    assert get_selected_texts(CORRECTED_COLLATION, **options) == expected


def build_annotated_collation():
    collation = build_collation({"A": "aaaa", "B": "abab", "P": "??ab"}, weights=[1, 1, 3, 1])
    annotations = zip(collation.units, "1122", [("lex",), ("lex", "order"), ("order",), ()], strict=True)
    return replace(
        collation,
        units=tuple(unit._replace(section=section, types=types) for unit, section, types in annotations),
    )


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"from_unit": "u2", "to_unit": "u3"}, "u2 u3"),
        ({"from_unit": "2"}, "u3 u4"),
        ({"to_unit": "section 1"}, "u1 u2"),
        ({"unit_types": ["order"]}, "u2 u3"),
        ({"exclude_unit_types": ["lex"], "exclude_units": ["u4"]}, "u3"),
    ],
)
def test_unit_filters_select_expected_units(options, names):
    assert [
        unit.name for unit in apply_selection(build_annotated_collation(), Selection(**options)).units
    ] == names.split()


def test_verse_prefix_matches_units():
    collation = build_collation({"X": "aaaa"})
    names = ("Jo 1:1/2", "Jo 1:1/8", "Jo 1:15/2", "Jo 2:1/4")
    units = tuple(unit._replace(name=name) for unit, name in zip(collation.units, names, strict=True))
    for end, count in (("Jo 1:1", 2), ("Jo 1", 3)):
        assert apply_selection(replace(collation, units=units), Selection(to_unit=end)).units == units[:count]


def test_fragment_threshold_counts_selected_units():
    assert apply_selection(build_annotated_collation(), Selection(to_unit="1")).sigla == ("A", "B")


@pytest.mark.parametrize(
    ("options", "expected_weights"),
    [
        ({"type_weights": {"lex": 2, "order": 0.5}}, [2, 2, 0.5, 1]),
        ({"unweighted": True, "type_weights": {"lex": 2}}, [2, 2, 1, 1]),
        ({"unit_weights": {"u1": 7, "1": 4}, "type_weights": {"lex": 2}}, [7, 4, 3, 1]),
    ],
)
def test_weights_follow_precedence(options, expected_weights):
    assert (
        apply_selection(build_annotated_collation(), Selection(**options)).weights.tolist()
        == expected_weights
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"from_unit": "u3", "to_unit": "u2"}, "comes before"),
        ({"exclude_units": ["u9"]}, "no unit or section “u9”"),
        ({"type_weights": {"lexical": 2}}, "lex, order"),
        ({"exclude_units": ["1", "2"]}, "leaves no unit"),
        ({"unit_weights": {"u1": -1}}, "greater than 0"),
    ],
)
def test_invalid_selection_reports_cause(options, message):
    with pytest.raises(InputError, match=message):
        apply_selection(build_annotated_collation(), Selection.from_values(options))


def test_unique_gaps_get_distinct_states():
    collation = build_collation({"A": "ab", "B": "?a", "C": "?a", "D": "b?"})
    matrix = apply_selection(collation, Selection(gaps="unique"))
    assert matrix.states.tolist() == [[0, 2, 3, 1], [1, 0, 0, 2]]
    assert [len(unit.readings) for unit in matrix.units] == [4, 3]


def test_polymorphism_filter_uses_selected_witnesses():
    collation = build_collation({"A": ["a", "a"], "B": ["a/b", "b"]})
    *definite_readings, ambiguous_reading = collation.units[0].readings
    first_unit = collation.units[0]._replace(
        readings=(*definite_readings, ambiguous_reading._replace(types=("polymorphic",)))
    )
    collation = replace(collation, units=(first_unit, collation.units[1]))
    assert len(apply_selection(collation, Selection(drop_polymorphic=True)).units) == 1
    assert len(apply_selection(collation, Selection(drop_polymorphic=True, exclude=("B",))).units) == 2


@pytest.mark.parametrize(
    ("ignored_features", "expected_states"),
    [
        ("case", [0, 0, 1, 2]),
        ("accents", [0, 1, 0, 2]),
        ("punctuation", [0, 1, 2, 0]),
        ("case accents punctuation", [0, 0, 0, 0]),
    ],
)
def test_spelling_options_merge_readings(ignored_features, expected_states):
    readings = tuple(map(Reading, "abcd", ["λόγος", "ΛΌΓΟΣ", "λογος", "λό[γ]ος·"], strict=True))
    cells = np.array([[0, 1, 2, 3]], dtype=np.int16)
    collation = Collation(tuple(map(Witness, "ABCD")), (Unit("1", "1", readings),), cells)
    selection = Selection(**{f"ignore_{name}": True for name in ignored_features.split()})
    assert apply_selection(collation, selection).states.tolist() == [expected_states]


def test_normalization_keeps_vowel_signs_and_strips_points():
    assert normalize_spelling("कुल") != normalize_spelling("कल")
    assert normalize_spelling("בְּרֵאשִׁית") == "בראשית"
    assert normalize_spelling("ᾳ", ignore_accents=False) != "αι"


def test_list_field_round_trips_commas():
    fields = {field.name: field for field in list_option_fields(Selection)}
    names = ("Paris, BnF", '"Q"', "01")
    assert fields["exclude"].parse_value(fields["exclude"].serialize_value(names)) == names
    assert fields["unit_weights"].parse_value('"1,2"=3, x=1') == {"1,2": "3", "x": "1"}
