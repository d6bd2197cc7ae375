"""Tests for reading NEXUS, PHYLIP and TNT matrices."""

import commonnexus
import dendropy
import pytest

from analysis.errors import InputError
from analysis.formats.reader import read_files
from tests.import_helpers import format_cells, import_content, read_cells

EXPECTED_CELLS = {"A_c": ["0", "1", "0/1"], "01": ["0", "?", "1"]}


def build_nexus(format_options, matrix, preamble="", suffix=""):
    data = (
        f"begin data; dimensions ntax=2 nchar=3;\nformat {format_options};{preamble}\nmatrix\n{matrix};end;"
    )
    return f"\n#NEXUS\n{data}{suffix}"


@pytest.mark.parametrize(
    "text",
    [
        build_nexus("", "A_c 01{01}\n'01' 0[a [nested] comment]?1"),
        build_nexus("", "A_c 0 1\n(0 1)\n01 0?1"),
        build_nexus("interleave", "A_c 01\n01 0?\n\nA_c (01)\n01 1\n"),
        build_nexus('matchchar=. missing=- gap=? equate="x={01}"', "A_c 01X\n01 .-1"),
        build_nexus("transpose", "c1 00\nc2 1?\nc3 {01}1", "taxlabels A_c 01;"),
        build_nexus("transpose interleave nolabels", "0\n1\n{01}\n0\n?\n1\n", "taxlabels A_c 01;"),
        build_nexus("tokens", "A_c 0 1 (0 1)\n01 0 ? 1"),
        "2 3\nA_c 01{01}\n01 0?1\n",
        "2 3\nA_c       01\n01        0?\n\n{01}\n1\n",
        "xread 'title' 3 2\nA_c 01[01]\n01 0?1\n;",
    ],
)
def test_layouts_produce_identical_matrix(text):
    assert read_cells(text) == EXPECTED_CELLS


def test_symbol_case_and_nucleotides_are_parsed():
    assert (
        read_cells(build_nexus("", "A aAb\nB AaB"))["B"] == read_cells(build_nexus("", "A aAb\nB AaB"))["A"]
    )
    assert read_cells(build_nexus("respectcase", "A aAb\nB AaB"))["B"] == ["A", "a", "B"]
    assert read_cells(build_nexus("datatype=dna", "A aRN\nB .C-")) == {
        "A": ["A", "A/G", "?"],
        "B": ["A", "C", "LACUNA"],
    }


def test_labels_and_weights_are_parsed():
    labels = "charstatelabels 1 'v. 1' / dixit 'om.', 3 last;"
    sets = "begin assumptions; charset rest = 2-.; wtset * w = 2.5: rest; end;"
    collation = import_content(build_nexus("", "A 000\nB 111", labels, sets)).collation
    assert [(unit.name, unit.weight) for unit in collation.units] == [("v. 1", 1), ("2", 2.5), ("last", 2.5)]
    assert [reading.text for reading in collation.units[0].readings] == ["dixit", ""]


def test_short_row_error_reports_location():
    with pytest.raises(InputError, match="sample, line 6: The row of “A” has 2 states"):
        import_content(build_nexus("", "A 01\nB 011"))


def test_cognates_can_be_regrouped(shared_directory):
    path = shared_directory / "data/languages/chapacuran.nex"
    assert len(read_files([path]).collation.units) == 285
    assert read_files([path], {"binary": "regroup"}).collation.units[0].name == "100_laugh"


@pytest.mark.parametrize("name", ["ephesians", "Zanol2014"])
def test_reader_matches_dendropy_and_commonnexus(shared_directory, name):
    path = shared_directory / f"data/matrices/{name}.nex"
    actual = format_cells(read_files([path]).collation)
    dendropy_matrix = dendropy.StandardCharacterMatrix.get(
        path=path, schema="nexus", preserve_underscores=True
    )
    assert actual == {taxon.label: [state.symbol for state in row] for taxon, row in dendropy_matrix.items()}
    rows = commonnexus.Nexus.from_file(path).characters.get_matrix()
    assert actual == {taxon: [state or "?" for state in row.values()] for taxon, row in rows.items()}
