"""Tests that exported TEI round-trips and is readable by teiphy."""

import numpy as np
import teiphy
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from analysis.formats import tei
from analysis.model.collation import Arc, Collation, LocalStemma, MissingReason, Reading, Unit, Witness
from analysis.simulate import simulate_example
from tests.builders import build_collation
from tests.xml_samples import read_xml

TEXTS = st.text("ab01 *#%&<>\"'\n\t/_~é\u0301𝔓א", max_size=5)
NAMES = TEXTS.filter(bool)
TYPES = st.lists(NAMES | st.sampled_from(["lac", "split", "ambiguous", "repeated"]), max_size=2).map(tuple)
YEARS = st.none() | st.integers(-999, 2100)
WEIGHTS = st.floats(0, 1e6)


@st.composite
def units(draw, key):
    labels = draw(st.lists(NAMES | st.just("zz"), unique=True, max_size=4))
    label = st.sampled_from([*labels, "lost"])
    candidates = st.lists(st.sampled_from(labels or [""]), unique=True, max_size=3).map(tuple)
    readings = [
        draw(
            st.builds(
                Reading, st.just(reading_label), st.none() | TEXTS, TYPES, st.none() | label, candidates
            )
        )
        for reading_label in labels
    ]
    arcs = st.lists(st.builds(Arc, label, label, st.none() | WEIGHTS), max_size=3).map(tuple)
    nodes = st.just((*labels, "lost"))
    stemma = st.builds(LocalStemma, nodes, arcs, st.none() | label, st.none() | st.integers(1, 500), TEXTS)
    cited_as = st.lists(st.tuples(NAMES, NAMES), max_size=2).map(tuple)
    field_strategies = (
        st.none() | TEXTS,
        TEXTS,
        TYPES,
        WEIGHTS,
        TEXTS,
        st.just(""),
        cited_as,
        st.none() | stemma,
    )
    return Unit(key, draw(TEXTS), tuple(readings), *map(draw, field_strategies))


@st.composite
def collations(draw):
    witness = st.builds(Witness, NAMES, TEXTS, TEXTS, st.booleans(), st.booleans(), YEARS, YEARS, TEXTS)
    witnesses = draw(st.lists(witness, min_size=1, max_size=4, unique_by=lambda candidate: candidate.siglum))
    generated_units = [draw(units(key)) for key in draw(st.lists(NAMES, min_size=1, max_size=3, unique=True))]
    cells = [
        [draw(st.integers(min(MissingReason), len(unit.readings) - 1)) for _ in witnesses]
        for unit in generated_units
    ]
    field_strategies = (TEXTS, st.sampled_from(["text", "languages"]), st.booleans())
    return Collation(
        tuple(witnesses),
        tuple(generated_units),
        np.array(cells, dtype=np.int16),
        *map(draw, field_strategies),
    )


def extract_comparable_fields(collation):
    units_without_location = [unit._replace(place="") for unit in collation.units]
    metadata = collation.title, collation.kind, collation.simulated
    return collation.witnesses, units_without_location, collation.cells.tolist(), metadata


@given(collations())
def test_generated_collations_round_trip(collation):
    assert extract_comparable_fields(
        read_xml(tei.write_tei(collation)).collation
    ) == extract_comparable_fields(collation)


def test_real_collations_round_trip(shared_directory):
    for path in (shared_directory / "data/collations").glob("*.xml"):
        collation = read_xml(path.read_bytes()).collation
        assert extract_comparable_fields(
            read_xml(tei.write_tei(collation)).collation
        ) == extract_comparable_fields(collation), path.name


def read_with_teiphy(collation):
    return teiphy.Collation(etree.ElementTree(etree.fromstring(tei.write_tei(collation))))


def test_teiphy_parses_export_with_default_options():
    teiphy_result = read_with_teiphy(
        build_collation({"01": "ab", "E (a.c.)": ["b", "?"], "1": ["a/b", "a"]}, [3, 1])
    )
    assert teiphy_result.readings_by_witness == {
        "01": [[1, 0], [0, 1]],
        "E_(a.c.)": [[0, 1], [0, 0]],
        "1": [[1, 1], [1, 0]],
    }
    assert teiphy_result.weights_by_id == {"weight-3": 3}


def test_teiphy_readings_match_example():
    collation = simulate_example().collation
    teiphy_result = read_with_teiphy(collation).readings_by_witness
    for siglum, column in zip(collation.sigla, collation.cells.T, strict=True):
        assert [
            support.index(1) if any(support) else MissingReason.LACUNA for support in teiphy_result[siglum]
        ] == list(column)


def test_manually_added_lacuna_is_parsed():
    exported_xml = tei.write_tei(build_collation({"A": "a", "B": "b"}))
    edited_xml = exported_xml.replace(b' wit="B"', b"").replace(
        b"</app>", b'<witDetail type="lac" wit="B"/></app>'
    )
    assert read_xml(edited_xml).collation.cells.tolist() == [[0, MissingReason.LACUNA]]
