import random
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.coherence.editing import Edit, apply_edit, apply_edits, get_passage, replace_passages
from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources
from analysis.model.collation import Collation, Reading, Unit, Witness
from analysis.recollation.corrections import get_witness_wordings, transfer_cells
from analysis.recollation.differences import describe_unit_changes, is_reassessed, list_changed_keys
from analysis.recollation.readings import strip_assessment
from analysis.recollation.transfer import transfer_assessment, transfer_assessments
from analysis.recollation.units import inherit_unit_keys, match_units
from tests.builders import build_collation

SIGLA = [f"W{number}" for number in range(14)]


def generate_row(rng, number):
    """Return {siglum: wording}. Every wording has at least two witnesses."""
    wordings = [f"{rng.getrandbits(60):x}{number}" for _ in range(rng.randint(2, 4))]
    cells = wordings * 2 + [rng.choice([*wordings, None]) for _ in SIGLA[2 * len(wordings) :]]
    rng.shuffle(cells)
    return dict(zip(SIGLA, cells, strict=True))


def build_shuffled_collation(rows, rng, has_wordings):
    """Name the units by row number, and randomize the labels and the witness order."""
    sigla, units, cells = rng.sample(SIGLA, len(SIGLA)), [], []
    for number, row in enumerate(rows, 1):
        wordings = sorted(set(row.values()) - {None})
        rng.shuffle(wordings)
        readings = tuple(
            Reading("abcdef"[i], wording if has_wordings else None) for i, wording in enumerate(wordings)
        )
        units.append(Unit(str(number), str(number), readings))
        cells.append([wordings.index(row[siglum]) if row[siglum] else -2 for siglum in sigla])
    return Collation(tuple(map(Witness, sigla)), tuple(units), np.array(cells, dtype=np.int16))


def assess_randomly(passage, rng):
    labels = [reading.label for reading in passage.unit.readings]
    if rng.random() < 0.5:
        label = rng.choice(labels)
        passage = apply_edit(
            passage, Edit(action="split", reading=label, names=passage.list_witnesses(label)[:1])
        )
    labels = rng.sample([reading.label for reading in passage.unit.readings], len(passage.unit.readings))
    arcs = tuple((rng.choice(labels[:index]), label) for index, label in enumerate(labels) if index)
    return apply_edits(
        passage, [Edit(action="draft", reading=labels[0], arcs=arcs), Edit(action="note", note="Why")]
    )


def canonicalize_assessment(passage):
    """Return the assessment with each label replaced by its set of witnesses."""
    sigla_by_label = {
        reading.label: frozenset(passage.list_witnesses(reading.label)) for reading in passage.unit.readings
    }
    stemma = passage.unit.stemma
    return (
        sigla_by_label[stemma.initial],
        {(sigla_by_label[arc.source], sigla_by_label[arc.target]) for arc in stemma.arcs},
        stemma.note,
    )


@settings(max_examples=150)
@given(st.integers(), st.booleans())
def test_transfer_preserves_assessment_or_warns(seed, has_wordings):
    rng = random.Random(seed)
    rows = [generate_row(rng, number) for number in range(12)]
    old_collation = build_shuffled_collation(rows, rng, has_wordings)
    old_collation = replace_passages(
        old_collation,
        [assess_randomly(get_passage(old_collation, unit.key), rng) for unit in old_collation.units],
    )
    new_rows, modified_keys = [], set()
    for key, row in zip(old_collation.row_by_key, rows, strict=True):
        if rng.random() < 0.2:
            new_rows.append((None, generate_row(rng, 99)))
        operation = rng.choice(["same"] * 5 + ["removed", "new reading"])
        modified_keys |= {key} if operation != "same" else set()
        if operation != "removed":
            new_rows.append((key, row | {rng.choice(SIGLA): "novum"} if operation == "new reading" else row))
    new_collation = inherit_unit_keys(
        old_collation, build_shuffled_collation([row for _, row in new_rows], rng, has_wordings)
    )
    result, warnings, _ = transfer_assessments(old_collation, new_collation)

    assert len(result.row_by_key) == len(new_rows)
    assert warnings.keys() == modified_keys
    for unit, (key, _) in zip(result.units, new_rows, strict=True):
        passage = get_passage(result, unit.key)
        assert strip_assessment(passage) == get_passage(new_collation, unit.key)
        if key and key not in modified_keys:
            assert unit.key == key
            assert canonicalize_assessment(passage) == canonicalize_assessment(
                get_passage(old_collation, key)
            )
        elif has_wordings:
            assert unit.key == key if key else unit.key not in old_collation.row_by_key


def parse_csv_collation(text):
    return read_sources([Source("t.csv", ("unit,A,B,C,D,E\n" + text).encode())]).collation


def build_chain_passage():
    edit = Edit(action="draft", reading="a", arcs=(("a", "b"), ("b", "c")))
    return apply_edit(get_passage(parse_csv_collation("v,deus,deus,dominus,dominus,creator\n"), "v"), edit)


def transfer_to_row(row):
    return transfer_assessment(build_chain_passage(), get_passage(parse_csv_collation(f"v,{row}\n"), "v"))


def test_transfer_tolerates_moved_witness():
    transfer = transfer_to_row("dominus,deus,deus,dominus,creator")
    assert (transfer.warnings, transfer.passage.unit.stemma.initial) == ([], "b")
    assert describe_unit_changes(build_chain_passage(), transfer.passage) == [
        "relettered: a is now b, b is now a",
        "A: from a (deus) to a (dominus)",
        "C: from b (dominus) to b (deus)",
    ]


def test_transfer_warns_on_respelt_reading():
    transfer = transfer_to_row("deus,deus,dominvs,dominvs,creator")
    assert transfer.passage.unit.stemma == build_chain_passage().unit.stemma
    assert transfer.warnings == ["b (dominus) was taken to be b (dominvs)"]


def test_transfer_drops_stemma_only_if_source_is_removed():
    without_source, without_leaf = (
        transfer_to_row("deus,deus,deus,deus,creator"),
        transfer_to_row("deus,deus,dominus,dominus,deus"),
    )
    assert (without_source.is_applicable, without_source.passage.unit.stemma) == (False, None)
    assert without_leaf.warnings == ["c (creator) is gone"]
    assert [arc[:2] for arc in without_leaf.passage.unit.stemma.arcs] == [("a", "b")]


def test_transfer_warns_on_new_witness_of_split():
    split_passage = apply_edit(build_chain_passage(), Edit(action="split", reading="b", names=("D",)))
    transfer = transfer_assessment(
        split_passage, get_passage(parse_csv_collation("v,deus,dominus,dominus,dominus,creator\n"), "v")
    )
    assert transfer.passage.list_witnesses("b2") == ["D"]
    assert transfer.warnings == ["b is split, and now also read by B"]
    assert is_reassessed(build_chain_passage(), split_passage)


def test_unit_matching_uses_names_unless_shifted():
    old_collation = build_collation({"A": "aaaa", "B": "bbab", "C": "aabb"})
    without_first = replace(old_collation, units=old_collation.units[1:], cells=old_collation.cells[1:])
    assert match_units(old_collation, without_first) == {0: 1, 1: 2, 2: 3}
    renumbered_collation = build_collation({"A": "aaaaa", "B": "bbbab", "C": "caabb"})
    assert match_units(old_collation, renumbered_collation) == {1: 0, 2: 1, 3: 2, 4: 3}
    assert inherit_unit_keys(old_collation, renumbered_collation, {"u1~2"}).units[0].key == "u1~3"


def test_corrected_cells_persist_after_relabelling():
    corrected_passage = get_passage(parse_csv_collation("v,deus,deus,pater,dominus,dominus\n"), "v")
    incoming_passage = get_passage(parse_csv_collation("v,dominus,deus,dns,dominus,dominus\n"), "v")
    passage, overrides = transfer_cells(corrected_passage, incoming_passage, ["C", "D"])
    assert list(get_witness_wordings(passage).values()) == ["dominus", "deus", "pater", "dominus", "dominus"]
    assert [reading.text for reading in passage.unit.readings] == ["dominus", "deus", "pater"]
    assert overrides == ["C has b (pater) here, and c (dns) in the file"]


def test_real_stemmata_persist_after_witness_removal(shared_directory):
    path = shared_directory / "data/collations/3_john_collation.xml"
    old_collation = read_sources([Source(path.name, path.read_bytes())]).collation
    new_collation = replace(
        old_collation, witnesses=old_collation.witnesses[:-1], cells=old_collation.cells[:, :-1].copy()
    )
    result, _, conflicting_passages = transfer_assessments(
        old_collation, inherit_unit_keys(old_collation, new_collation)
    )
    assert (conflicting_passages, list_changed_keys(old_collation, result)) == ([], [])


@settings(max_examples=200)
@given(st.integers())
def test_cell_correction_preserves_unit_alignment(seed):
    rng = random.Random(seed)
    rows = [dict(zip(SIGLA, "a" * 11 + "".join(rng.choices("ab", k=3)), strict=True)) for _ in range(30)]
    new_rows = list(rows)
    row, siglum = rng.randrange(30), rng.choice(SIGLA[11:])
    new_rows[row] = rows[row] | {siglum: "a" if rows[row][siglum] == "b" else "b"}
    pairs = match_units(
        build_shuffled_collation(rows, rng, False), build_shuffled_collation(new_rows, rng, False)
    )
    assert pairs | {row: row} == {index: index for index in range(30)}
