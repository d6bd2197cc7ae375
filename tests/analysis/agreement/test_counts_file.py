import json

import pytest

from analysis.agreement.counts_file import is_counts_table, read_counts
from analysis.errors import InputError
from stemmaweb.cli import main

VALID_TEXT = "1:3\t20\t5\t31\n1:8\t48\t7\n2:1\t9\t30\n"
EXPECTED_COUNTS = [[20, 5, 31], [48, 7], [9, 30]]


@pytest.mark.parametrize(
    "text",
    [
        VALID_TEXT,
        VALID_TEXT + "Total\t77\t42\t31",
        VALID_TEXT.replace("\t20", "\t20.0"),
        "".join(f"\t{line}\n" for line in VALID_TEXT.splitlines()),
        VALID_TEXT.replace("\n", "\r\n\r\n"),
        VALID_TEXT.replace("\t", ";"),
        VALID_TEXT.replace("\t", "  "),
        "Counts in Jude\n\n# from the apparatus\n" + VALID_TEXT,
        '"Jude 1,3",20,5,31\n"Jude 1,8",48,7,\n,,,\n"Jude 2,1",9,30,\n',
        "Jude 1:3 20 5 31\nJude 1:8 48 7\nJude 2:1 9 30",
        "Jude 1,3 20 5 31\nJude 1,8 48 7\nJude 2,1 9 30",
        "2 Cor 1:3 20 5 31\n2 Cor 1:8 48 7\n2 Cor 2:1 9 30",
        "1:3 20 5 31\n1:8\t48\t7\n2:1\t9\t30\n",
        "Counts for 2 Corinthians\n" + VALID_TEXT.replace("\t", " "),
        "Table 1\n" + VALID_TEXT.replace("\t", " "),
        "2 Corinthians 1\n" + VALID_TEXT.replace("\t", " "),
        "2 Corinthians 1\n" + VALID_TEXT,
        "Counts, 2024\n" + VALID_TEXT.replace("\t", ","),
        "1:3 2\t20\t5\t31\n1:8 14\t48\t7\n2:1 6\t9\t30\n",
        '"1:3 2",20,5,31\n1:8,48,7\n2:1,9,30\n',
        "1\t20\t5\t31\n2\t48\t7\n3\t9\t30\n",
    ],
)
def test_read_counts_accepts_format_variants(text):
    assert read_counts(text) == EXPECTED_COUNTS
    assert is_counts_table(text)


@pytest.mark.parametrize("header", ["unit\ta\tb\tc", "unit\t1\t2\t3", "\t0\t1\t2", "unit 1 2 3"])
def test_header_is_skipped_but_makes_format_ambiguous(header):
    text = f"{header}\n{VALID_TEXT}"
    assert read_counts(text) == EXPECTED_COUNTS
    with pytest.raises(InputError, match="counts=yes"):
        is_counts_table(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no counts"),
        ("1:3 20 5 kai\n1:8 4 7\n", "line 1: “kai”"),
        ("1:3 20 5\nChapter 2\n2:1 3 4\n", "line 2: This seems to be a heading"),
        ("1:3 20, 5, 31\n1:8 48, 7\n2:1 9, 30", "line 1: The last number of “1:3 20”"),
        (VALID_TEXT.replace("1:8\t", "1:8 "), "line 2: The last number of “1:8 48”"),
        ("1:1,4,5\n" + VALID_TEXT, "line 1"),
        ("unit\t1\t2\nkai\t4\t5\nde\t6\t3", "line 1: This may be a heading"),
        ("a\t2\t1\t3\nb\t4\t1\t5\nc\t7\t7\t14", "totals"),
        (VALID_TEXT + "2:2\t4\tx", "line 4: “x”"),
        (VALID_TEXT + "2:2\t4\t-1", "line 4: “-1”"),
        (VALID_TEXT + "2:2\t0\t0", "line 4: The unit has no witnesses"),
        ("20\t5\t31\n48\t7\n9\t30\n", "no labels"),
        ("Jude 3 20 5 31\nJude 8 48 7\nJude 9 9 30", "tabs"),
        ("1:3 2.5 31\n1:8 48 7\n2:1 9 30\n2:2 9 30", "line 1"),
    ],
)
def test_read_counts_rejects_invalid_input(text, message):
    with pytest.raises(InputError, match=message):
        read_counts(text)


@pytest.mark.parametrize("text", ["unit,1,2,3\nu1,1,1,2\nu2,2,1,1\n", "2 3\nA 010\nB 011\n", ",A,B\nu,a,b\n"])
def test_counts_detection_rejects_collations(text):
    assert not is_counts_table(text)


def test_cli_accepts_counts_file(tmp_path, capsys):
    path = tmp_path / "variants.txt"
    path.write_text("".join(f"u{unit}\t7\t7\n" for unit in range(44)), encoding="utf-16")
    main(["significance", str(path), "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["threshold"], result["mean"], result["units"]) == (28, 22, 44)
    with pytest.raises(SystemExit):
        main(["significance", str(path), "--exclude", "A"])
    assert "variants.txt: This is no collation" in capsys.readouterr().err
