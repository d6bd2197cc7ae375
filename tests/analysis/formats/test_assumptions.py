"""Tests for weights, exclusions and character types in NEXUS and TNT files."""

import pytest

from analysis.formats.import_types import AmbiguousInputError
from stemmaweb.cli import main
from tests.import_helpers import import_content

ROWS = "A 00000\nB 01100\n33 012?2\n'D d' 01112\n"
NEXUS = f"#NEXUS\nbegin data; dimensions ntax=4 nchar=5; matrix\n{ROWS}; end;\n"
TNT = f"xread 5 4\n{ROWS};\n"
DEFAULT_WEIGHTS = dict.fromkeys("12345", 1)


def build_paup_file(commands):
    return f"{NEXUS}begin paup; {commands} end;"


def read_weights(text, **answers):
    return {unit.name: unit.weight for unit in import_content(text, **answers).collation.units}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            build_paup_file("charset late = 4-.; weights 3: 1, 0.5: late; wts 2: 5;"),
            DEFAULT_WEIGHTS | {"1": 3, "4": 0.5, "5": 2},
        ),
        (
            build_paup_file("wtset * w = 2: 1, 3: remainder; weights 4: 2;"),
            {"1": 2, "2": 4, "3": 3, "4": 3, "5": 3},
        ),
        (build_paup_file("wtset w = 2: 1; exset x = 2;"), DEFAULT_WEIGHTS),
        (build_paup_file("wtset w = 2: 1; exset x = 2-4; assume wtset=W exset=x;"), {"1": 2, "5": 1}),
        (build_paup_file("exset * x (vector) = 11011;"), {"3": 1}),
        (build_paup_file("exset * untitled = ;"), DEFAULT_WEIGHTS),
        (build_paup_file("exclude 1-5\\2; include 3;"), {"2": 1, "3": 1, "4": 1}),
        (build_paup_file("exclude 1; exc 2-4 / only;"), {"1": 1, "5": 1}),
        (build_paup_file("exclude uninf;"), {"5": 1}),
        (build_paup_file("delete A; exclude constant missambig;"), {"3": 1, "5": 1}),
        (build_paup_file("exclude 2-.; hsearch; bootstrap; include all;"), {"1": 1}),
        (f"{NEXUS}begin mrbayes; charset a = 1-3; exclude a; mcmc; end;", {"4": 1, "5": 1}),
        (NEXUS.replace("matrix", "eliminate 1-4; matrix"), {"5": 1}),
        (f"{TNT}ccode /3 0 ] 1.2 * /2 4; cc [ 2;", {"1": 3, "3": 3, "4": 1, "5": 2}),
        # Ordering has no effect on adjacent states or on an excluded character.
        (build_paup_file("typeset * t = ord: 1-2 4, unord: 3 5; typeset other = ord: all;"), DEFAULT_WEIGHTS),
        (build_paup_file("options deftype=ord; exclude 3 5;"), {"1": 1, "2": 1, "4": 1}),
    ],
)
def test_active_assumptions_are_applied(text, expected):
    assert read_weights(text) == expected


@pytest.mark.parametrize(
    ("text", "sigla"),
    [
        (build_paup_file("delete b D_d;"), ("A", "33")),
        (build_paup_file("taxset t = 1-2 33; delete t / prune; undelete 2;"), ("B", "D d")),
        (build_paup_file("delete A; restore A 33 / only;"), ("A", "33")),
        (f"{TNT}taxcode - 0.1 + A;", ("A", "33", "D d")),
    ],
)
def test_deleted_taxa_are_excluded(text, sigla):
    assert import_content(text).collation.sigla == sigla
    assert len(import_content(text, deleted="keep").collation.sigla) == 4


def test_answers_disable_assumptions():
    units = import_content(
        build_paup_file("weights 3: 1; exclude 2;"), weights="none", excluded="none"
    ).collation.units
    assert [(unit.weight, unit.types) for unit in units[:2]] == [(1, ()), (1, ("excluded",))]


def test_sets_apply_to_linked_matrix():
    first, second = (NEXUS.replace("data;", f"data; title {title};") for title in ("one", "two"))
    sets = "begin assumptions; wtset * w (characters = one) = 2: 1; wtset * w = 3: 2; exset * x = 3-.; end;"
    units = import_content(first + second.removeprefix("#NEXUS") + sets).collation.units
    assert [unit.weight for unit in units] == [2, 1, 1, 1, 1, 1, 3]


@pytest.mark.parametrize(
    ("text", "key", "answer", "expected"),
    [
        (build_paup_file("typeset * t = ord: all;"), "ordered", "omit", {"1": 1, "2": 1, "4": 1}),
        (build_paup_file("ctype dollo: 1-4; exclude 3;"), "ordered", "omit", {"1": 1, "5": 1}),
        (build_paup_file("options deftype=ord;"), "ordered", "unordered", DEFAULT_WEIGHTS),
        (f"{TNT}ccode + . - 2;", "ordered", "omit", {"1": 1, "2": 1, "3": 1, "4": 1}),
        (build_paup_file("hsearch;\nexclude 2-5; hsearch;"), "search", "9", {"1": 1}),
        (build_paup_file("weights 2: 1, 3: nothing; exclude 3-5;"), "commands", "ignore", {"1": 1, "2": 1}),
        (build_paup_file("pset goloboff=yes;"), "commands", "ignore", DEFAULT_WEIGHTS),
    ],
)
def test_unsupported_assumption_requires_answer(text, key, answer, expected):
    with pytest.raises(AmbiguousInputError) as exc_info:
        import_content(text)
    assert [question.key for question in exc_info.value.questions if not question.chosen] == [key]
    assert read_weights(text, **{key: answer}) == expected


def test_cli_error_lists_choose_options(tmp_path, capsys):
    (path := tmp_path / "ordered.nex").write_text(build_paup_file("ctype ord: 3;"))
    with pytest.raises(SystemExit):
        main(["inspect", str(path)])
    assert "add --choose ordered=unordered or --choose ordered=omit." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("taxon_list", "expected_sigla"),
    [("1", ("D", "C")), ("2-3", ("D", "A")), ("last", ("C", "A")), ("a", ("D", "C"))],
)
def test_taxon_numbers_follow_taxlabels_order(taxon_list, expected_sigla):
    text = (
        "#NEXUS\nbegin taxa; dimensions ntax=4; taxlabels A B C D; end;\n"
        "begin characters; dimensions ntax=3 nchar=2; matrix\nD 00\nC 01\nA 11\n; end;\n"
        f"begin paup; taxset last = .; delete {taxon_list}; end;"
    )
    assert import_content(text).collation.sigla == expected_sigla
