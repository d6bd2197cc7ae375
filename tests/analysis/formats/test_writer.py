"""Tests for exporting matrices to phylogenetic and spreadsheet formats."""

import shutil
import subprocess

import dendropy
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.core.table import Table
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_csv
from analysis.formats.writer import infer_format_from_path, write_matrix
from analysis.model.matrix import apply_selection
from tests.builders import build_collation
from tests.import_helpers import import_content, read_cells

SIGLA = ["01", "1", "A_c", "it's", "𝔓46", "Note", "=x", "a b;[c]"]
MATRIX = apply_selection(
    build_collation(
        {siglum: ["ab"[i % 2], "a/b" if i else "?", "a"] for i, siglum in enumerate(SIGLA)}, [1, 2, 1]
    )
)


def compute_partitions(matrix, include_ambiguity):
    """Return for each unit the missing columns and the column groups of its possible readings."""
    partitions = []
    for row, states in enumerate(matrix.states.tolist()):
        groups = {}
        for column, state in enumerate(states):
            for candidate in (
                matrix.candidates.get((row, column), [state]) if include_ambiguity else [max(state, -1)]
            ):
                groups.setdefault(candidate, []).append(column)
        partitions.append((groups.pop(-1, []), sorted(groups.values())))
    return partitions


@pytest.mark.parametrize("format_name", ["nexus", "mrbayes", "phylip", "tnt", "csv", "xlsx"])
@given(data=st.data())
def test_export_round_trips(format_name, data):
    unit_count = data.draw(st.integers(1, 5))
    row = st.lists(st.sampled_from(["a", "b", "c", "?", "a/c"]), min_size=unit_count, max_size=unit_count)
    sigla = data.draw(st.lists(st.sampled_from(SIGLA), min_size=2, unique=True))
    weights = data.draw(
        st.lists(st.sampled_from([1.0, 3.0]), min_size=unit_count + 1, max_size=unit_count + 1)
    )
    matrix = apply_selection(build_collation({siglum: ["a", *data.draw(row)] for siglum in sigla}, weights))
    reimported_matrix = apply_selection(import_content(write_matrix(matrix, format_name)).collation)
    assert compute_partitions(reimported_matrix, format_name != "phylip") == compute_partitions(
        matrix, format_name != "phylip"
    )
    if format_name in ("nexus", "csv", "xlsx"):
        assert reimported_matrix.sigla == matrix.sigla
    if format_name not in ("mrbayes", "phylip"):
        assert reimported_matrix.weights.tolist() == weights


@pytest.mark.parametrize("format_name", ["nexus", "csv", "xlsx"])
def test_export_preserves_reading_text(format_name):
    text = "A,B,01\n=x,=x,it's\nverbum,om.,verbum\n"
    assert read_cells(
        write_matrix(apply_selection(import_content(text).collation), format_name)
    ) == read_cells(text)


def test_csv_escapes_formulas_but_not_numbers():
    assert encode_csv(Table(["w", "n"], [["=x", -1], ["01", 0.5]])) == b'w,n\n\'=x,-1\n"01",0.5\n'


def test_export_rejects_too_many_states():
    with pytest.raises(InputError, match="at most 10 readings"):
        write_matrix(apply_selection(build_collation({f"W{i}": [str(i)] for i in range(11)})), "mrbayes")


def test_format_is_inferred_from_suffix():
    assert [infer_format_from_path(path) for path in ("a.NEX", "a.mb.nex", "a.xml")] == [
        "nexus",
        "mrbayes",
        "tei",
    ]


def test_dendropy_accepts_nexus():
    dendropy_matrix = dendropy.StandardCharacterMatrix.get(
        data=write_matrix(MATRIX, "nexus").decode(), schema="nexus"
    )
    assert [taxon.label for taxon in dendropy_matrix] == SIGLA


@pytest.mark.skipif(not shutil.which("mb"), reason="MrBayes (mb) is not installed")
def test_mrbayes_accepts_export(tmp_path):
    commands = b"begin mrbayes; set autoclose=yes; mcmc ngen=100 nruns=1 nchains=1; quit; end;\n"
    (tmp_path / "m.nex").write_bytes(write_matrix(MATRIX, "mrbayes") + commands)
    process = subprocess.run(["mb", "m.nex"], cwd=tmp_path, input=b"", capture_output=True, timeout=60)
    assert b"Analysis completed" in process.stdout
