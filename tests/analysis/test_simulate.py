"""Tests of simulated traditions."""

import dendropy
import numpy as np
import pytest

from analysis.errors import InputError
from analysis.simulate import Simulation, simulate, simulate_example


def run_simulation(seed=1, **settings):
    return simulate(Simulation(**settings), seed)


@pytest.mark.parametrize(
    "settings",
    [
        {"witnesses": 2, "units": 1, "loss": 0},
        {"witnesses": 60, "units": 310, "loss": 0.9, "lacunae": 0.5, "contamination": 1},
        {"witnesses": 300, "units": 20, "error_rate": 0.3, "coincidence": 0},
    ],
)
def test_simulation_has_exact_size_and_valid_stemmata(settings):
    tradition = run_simulation(**settings)
    collation = tradition.collation
    assert collation.simulated
    assert collation.cells.shape == (settings["units"], settings["witnesses"])
    assert len(collation.row_by_key) == settings["units"]
    assert set(collation.sigla) == {
        manuscript.siglum for manuscript in tradition.manuscripts if not manuscript.lost
    }
    for unit, row in zip(collation.units, collation.cells, strict=True):
        labels = [reading.label for reading in unit.readings]
        assert len({reading.text for reading in unit.readings}) == len(set(labels)) == len(labels)
        assert sorted(arc.target for arc in unit.stemma.arcs) == sorted(labels[1:])
        assert {0, *row[row >= 0].tolist()} == set(range(len(labels)))


def test_seed_determines_output():
    assert (
        run_simulation(3).collation.units
        == run_simulation(3).collation.units
        != run_simulation(4).collation.units
    )


def test_changes_match_arcs_without_loss_or_contamination():
    tradition = run_simulation(loss=0, contamination=0, coincidence=0, lacunae=0)
    collation = tradition.collation
    copies = [(manuscript.exemplar, manuscript.siglum) for manuscript in tradition.manuscripts[1:]]
    for unit, row in zip(collation.units, collation.cells, strict=True):
        label_by_siglum = {
            siglum: unit.readings[cell].label for siglum, cell in zip(collation.sigla, row, strict=True)
        }
        changes = [
            (label_by_siglum[exemplar], label_by_siglum[descendant])
            for exemplar, descendant in copies
            if label_by_siglum[exemplar] != label_by_siglum[descendant]
        ]
        assert sorted(changes) == sorted(arc[:2] for arc in unit.stemma.arcs)


def test_rates_match_settings():
    tradition = run_simulation(witnesses=80, units=600, loss=0, contamination=0, error_rate=0.02, lacunae=0.2)
    cells, column_by_siglum = tradition.collation.cells, tradition.collation.column_by_siglum
    copy_cells = cells[:, [column_by_siglum[manuscript.siglum] for manuscript in tradition.manuscripts[1:]]]
    exemplar_cells = cells[
        :, [column_by_siglum[manuscript.exemplar] for manuscript in tradition.manuscripts[1:]]
    ]
    assert np.mean(cells < 0) == pytest.approx(0.2, abs=0.06)
    assert np.mean(
        (copy_cells != exemplar_cells)[(copy_cells >= 0) & (exemplar_cells >= 0)]
    ) == pytest.approx(0.02, abs=0.003)


def test_coincidence_reduces_reading_count():
    def count_readings(coincidence):
        return sum(len(unit.readings) for unit in run_simulation(coincidence=coincidence).collation.units)

    assert count_readings(0.9) < 0.8 * count_readings(0)


def test_true_stemma_is_consistent_across_formats():
    tradition = run_simulation(contamination=0.5)
    tree = dendropy.Tree.get(
        data=tradition.stemma_newick(), schema="newick", suppress_internal_node_taxa=False
    )
    assert {taxon.label for taxon in tree.taxon_namespace} == set(tradition.collation.sigla)
    ancestors = tradition.ancestors()
    for node in filter(lambda node: node.taxon, tree):
        ancestor_sigla = {ancestor.taxon.label for ancestor in node.ancestor_iter() if ancestor.taxon}
        assert ancestor_sigla <= ancestors[node.taxon.label]
    contaminated_manuscripts = [manuscript for manuscript in tradition.manuscripts if manuscript.sources]
    assert tradition.stemma_dot().count("dashed") == len(contaminated_manuscripts) > 0
    assert all(
        manuscript.sources[0] in ancestors[manuscript.siglum] - {manuscript.exemplar}
        for manuscript in contaminated_manuscripts
    )


def test_example_has_continuous_text_and_typical_reading_counts():
    units = simulate_example().collation.units
    assert (
        " ".join(unit.lemma for unit in units[:2])
        == "In the year of the great flood there stood a small abbey"
    )
    assert len(units) == len({unit.lemma for unit in units}) == 150
    assert np.mean([2 <= len(unit.readings) <= 5 for unit in units]) > 0.7


def test_simulation_rejects_too_many_cells():
    with pytest.raises(InputError, match="cells"):
        run_simulation(witnesses=2000, units=100_000)
