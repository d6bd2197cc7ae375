"""Storing and loading revisions."""

import random
from dataclasses import replace

import numpy as np
import pytest

from analysis.formats.reader import read_files
from analysis.model.collation import LocalStemma, Witness
from analysis.simulate import Simulation, simulate
from stemmaweb.traditions import loader, models
from stemmaweb.traditions.revisions import create_revision, create_tradition

pytestmark = pytest.mark.database


def assert_revision_equals(revision, expected):
    actual = loader.load_collation(revision)
    assert (actual.witnesses, actual.units) == (expected.witnesses, expected.units)
    assert (actual.title, actual.kind, actual.simulated) == (
        expected.title,
        expected.kind,
        expected.simulated,
    )
    assert np.array_equal(actual.cells, expected.cells)


def replace_unit_fields(collation, row, **values):
    units = list(collation.units)
    units[row] = units[row]._replace(**values)
    return replace(collation, units=tuple(units))


def apply_random_edit(collation, original, rng):
    row = rng.randrange(len(collation.units))
    match rng.randrange(6):
        case 0:
            return replace_unit_fields(
                collation, row, stemma=rng.choice([None, LocalStemma(("a",), (), "a", row)])
            )
        case 1:
            return replace_unit_fields(collation, row, note=str(rng.random()))
        case 2:
            cells = collation.cells.copy()
            cells[row, 0] = rng.choice([-2, 0])
            return replace(collation, cells=cells)
        case 3:
            units = collation.units[:row] + collation.units[row + 1 :]
            return replace(collation, units=units, cells=np.delete(collation.cells, row, axis=0))
        case 4:
            new_witness = Witness(f"new{len(collation.witnesses)}")
            cells = np.hstack([collation.cells, collation.cells[:, :1]])
            return replace(collation, witnesses=(*collation.witnesses, new_witness), cells=cells)
    return original


@pytest.mark.parametrize("name", ["3_john_collation.xml", "ubs_ephesians.xml", "florilegium_tei_ps.xml"])
def test_real_collation_round_trips(owner, shared_directory, name):
    collation = read_files([shared_directory / "data/collations" / name]).collation
    assert_revision_equals(create_tradition(owner, name, collation, ""), collation)


@pytest.mark.parametrize("seed", range(3))
def test_revisions_load_correctly_from_any_cached_base(owner, seed):
    rng = random.Random(seed)
    original = simulate(Simulation(witnesses=6, units=20), seed).collation
    history = [(create_tradition(owner, "Edited", original, ""), original)]
    for _ in range(25):
        edited_collation = apply_random_edit(history[-1][1], original, rng)
        history.append(
            (
                create_revision(
                    history[0][0].tradition,
                    owner,
                    "",
                    lambda _, new_collation=edited_collation: new_collation,
                ),
                edited_collation,
            )
        )
    loader._collation_cache.clear()
    for revision, expected in rng.sample(history, len(history)):
        assert_revision_equals(revision, expected)


def test_stemma_edit_inserts_one_row(owner, tradition):
    initial_counts = models.VariationUnit.objects.count(), models.Reading.objects.count()
    create_revision(
        tradition,
        owner,
        "",
        lambda head_collation: replace_unit_fields(
            head_collation, 2, stemma=LocalStemma(("a", "b"), (), "a")
        ),
    )
    assert (models.VariationUnit.objects.count(), models.Reading.objects.count()) == initial_counts
    assert models.LocalStemma.objects.count() == 1
