"""Coherence analyses of 3 John, run through the command line, against open-cbgm's results."""

import csv
import io
import json

import pytest

from analysis.coherence.comparison import compare
from analysis.coherence.rules import OPEN_CBGM
from analysis.formats.reader import read_files
from analysis.formats.writer import write_matrix
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from stemmaweb.cli import main
from tests.import_helpers import import_content

COLLATION_PATH = "data/collations/3_john_collation.xml"
CLI_OPTIONS_BY_VARIANT = {
    "default": "--rules open-cbgm --declared-only",
    "classic": "--rules open-cbgm-classic --fold defective,orthographic --drop ambiguous --min-extant 100 "
    "--declared-only",
}


def load_reference_rows(shared_directory, name):
    return list(
        csv.DictReader(
            (shared_directory / f"reference/3john_{name}.tsv").read_text().splitlines(), delimiter="\t"
        )
    )


@pytest.mark.parametrize("variant", CLI_OPTIONS_BY_VARIANT)
def test_pair_counts_match_open_cbgm(shared_directory, capsys, variant):
    main(
        [
            "coherence",
            str(shared_directory / COLLATION_PATH),
            *CLI_OPTIONS_BY_VARIANT[variant].split(),
            "--csv",
        ]
    )
    actual = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert actual.fieldnames == [
        "w1",
        "w2",
        "shared",
        "agree",
        "w1_prior",
        "w1_posterior",
        "norel",
        "unclear",
    ]
    expected = [
        {name: row[name] for name in actual.fieldnames}
        for row in load_reference_rows(shared_directory, f"pairs_{variant}")
    ]
    assert list(actual) == expected


def test_ancestor_ranks_match_open_cbgm(shared_directory):
    matrix = apply_selection(
        read_files([str(shared_directory / COLLATION_PATH)], {}).collation, Selection(declared_only=True)
    )
    expected = [
        int(row["w2_ancestor_rank"] or 0) for row in load_reference_rows(shared_directory, "pairs_default")
    ]
    assert compare(matrix, OPEN_CBGM).tables.ranks.ravel().tolist() == expected


@pytest.mark.parametrize("variant", CLI_OPTIONS_BY_VARIANT)
def test_substemmata_match_open_cbgm(shared_directory, capsys, variant):
    main(
        [
            "substemmata",
            str(shared_directory / COLLATION_PATH),
            *CLI_OPTIONS_BY_VARIANT[variant].split(),
            "--json",
            "--jobs",
            "1",
        ]
    )
    actual = json.loads(capsys.readouterr().out)["substemmata"]
    rows = load_reference_rows(shared_directory, f"substemmata_{variant}")
    assert list(actual) == [row["witness"] for row in rows]
    for row in rows:
        substemma = actual[row["witness"]]
        assert (substemma["potential_ancestors"], substemma["proved"]) == (
            int(row["n_potential_ancestors"]),
            True,
        )
        if row["status"] == "ok":
            assert (substemma["cost"], substemma["unexplained"]) == (float(row["cost"]), [])
            assert set(substemma["ancestors"]) in [
                set(entry.split()) for entry in row["all_optima"].split("|")
            ]
        elif row["status"] == "infeasible":
            assert substemma["ancestors"]
            assert substemma["unexplained"] == row["unexplained_passages"].split(", ")
        else:
            assert substemma["ancestors"] == []
    assert variant == "default" or sum(bool(entry["unexplained"]) for entry in actual.values()) == 27


def test_local_stemmata_round_trip_through_tei(shared_directory):
    collation = read_files([str(shared_directory / COLLATION_PATH)], {}).collation
    reimported_collation = import_content(write_matrix(apply_selection(collation), "tei")).collation
    assert all(unit.stemma for unit in collation.units)
    assert [unit.stemma for unit in reimported_collation.units] == [unit.stemma for unit in collation.units]
