import numpy as np
import pytest

from analysis.errors import InputError
from analysis.formats.import_types import Source
from analysis.formats.reader import read_files, read_sources
from analysis.model.collation import Collation, Reading, Unit, Witness
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection


def build_named_collation(names):
    """Build from semicolon-separated unit names, each with an optional "section|" prefix."""
    section_name_pairs = [name.rpartition("|")[::2] for name in names.split(";")]
    units = [
        Unit(str(-row), name, (Reading("a"),), section=section)
        for row, (section, name) in enumerate(section_name_pairs)
    ]
    return Collation((Witness("A"),), tuple(units), np.zeros((len(units), 1), np.int16))


def join_selected_names(collation, selection):
    return ";".join(unit.name for unit in apply_selection(collation, selection).units)


@pytest.mark.parametrize(
    ("names", "from_unit", "to_unit", "expected"),
    [
        ("1;10;11;2;3", "1", "2", "1;2"),
        ("1;10;11;2;3", "3", "10", "10;3"),
        ("1:1/2;1:10/2;1:2/8;1:2/2-10", "1:2", "", "1:10/2;1:2/8;1:2/2-10"),
        ("Mt 28:1;2 Cor 1:3;Mt 2:1;1 Jn 1:1", "Mt 2", "Mt 28", "Mt 28:1;Mt 2:1"),
        ("B04K6|B04K6V1U2;B04K6|B04K6V10U2;B04K6|B04K6V2U4", "", "B04K6V2U4", "B04K6V1U2;B04K6V2U4"),
        ("1|in;10|et;10|ac;2|est", "section 2", "section 10", "et;ac;est"),
        ("1|in;2|est;3|ac;1|et", "section 1", "section 2", "in;est;et"),
        ("1|in;2|est;3|ac;1|et", "section 2", "", "est;ac"),
        ("2r|1.1;2v|1.1;2r|1.2;1r|1.1", "section 2v", "", "1.1"),
        ("Amos|1.2;Amos|1.1;Joel|1.1", "section Amos", "1.2", "1.2;1.1"),
        # Identifiers, restarting numbers and recurring sections do not determine an order.
        ("app1;app7;app2;app3", "app1", "app2", "app1;app7;app2"),
        ("1 arma;2 cano;1 qui;2 oris", "2 cano", "1 qui", "2 cano;1 qui"),
        ("song|a;refrain|b;song|c", "b", "c", "b;c"),
        ("Letter 1|a;Reply 1|b;Letter 2|c;Reply 2|d", "a", "c", "a;b;c"),
        ("Ep 1.1;Resp 1.1;Ep 2.1;Resp 2.1", "Ep 1.1", "Ep 2.1", "Ep 1.1;Resp 1.1;Ep 2.1"),
    ],
)
def test_range_follows_text_order(names, from_unit, to_unit, expected):
    assert (
        join_selected_names(build_named_collation(names), Selection(from_unit=from_unit, to_unit=to_unit))
        == expected
    )


def test_reversed_range_error_names_ordering():
    collation = build_named_collation("1|in;9|et;5|ac")
    with pytest.raises(InputError, match="by their numbers, though not in the file"):
        join_selected_names(collation, Selection(from_unit="9", to_unit="5"))
    with pytest.raises(InputError, match="“1” comes before “5” in the text"):
        join_selected_names(collation, Selection(from_unit="5", to_unit="1"))
    assert join_selected_names(collation, Selection(from_unit="9", to_unit="5", file_order=True)) == "et;ac"


def test_stored_run_preserves_range_order():
    stored_selection = Selection(to_unit="2").model_dump()
    assert (
        join_selected_names(build_named_collation("1;10;2"), Selection.from_stored_run(stored_selection))
        == "1;2"
    )
    del stored_selection["file_order"]
    assert (
        join_selected_names(build_named_collation("1;10;2"), Selection.from_stored_run(stored_selection))
        == "1;10;2"
    )


def test_range_handles_unsorted_real_table(shared_directory):
    collation = read_files([shared_directory / "data/tables/Mark-INTF-parallel-pericopes.csv"]).collation
    expected = [unit.name for unit in collation.units if unit.name.startswith(("X4.", "X6."))]
    assert join_selected_names(collation, Selection(from_unit="X4", to_unit="X6")) == ";".join(expected)


@pytest.mark.parametrize(
    "files",
    [
        {"verse1.csv": "x", "Verse10.csv": "z", "verse2.csv": "y"},
        {"1.csv": "x", "1.10.csv": "z", "1.2.csv": "y"},
        {"export.csv": "10", "export (1).csv": "1", "export (2).csv": "2"},
    ],
)
def test_files_merge_in_text_order(files):
    sources = [Source(name, f"unit,weight,A,B\n{unit},1,a,b\n".encode()) for name, unit in files.items()]
    assert [unit.name for unit in read_sources(sources).collation.units] in (
        ["x", "y", "z"],
        ["1", "2", "10"],
    )
