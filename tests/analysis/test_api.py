import json
import subprocess
import sys

import pytest

import analysis
from stemmaweb.cli import main


def test_read_warns_on_unresolved_ambiguity(tmp_path):
    (path := tmp_path / "square.csv").write_text(",A,B,C\nD,a,b,a\nE,a,a,b\nF,b,a,a\n")
    with pytest.warns(analysis.ReadingWarning) as warning_records:
        analysis.read(path)
        assert analysis.read(path, choose={"layout": "rows"}).sigla == ("D", "E", "F")
    expected_hint = "choose={'layout': 'columns'} (or 'rows')"
    assert expected_hint in str(warning_records[0].message) and "'layout'" not in str(
        warning_records[1].message
    )


def test_outcome_matches_cli_output(tmp_path, capsys):
    analysis.write(analysis.example(), path := tmp_path / "simulated.xml")
    main(["significance", str(path), "--json", "--seed", "5", "--pairs", "1000", "--exclude", "B"])
    selection = analysis.Selection(exclude=["B"])
    outcome = analysis.run("significance", analysis.read(path), selection, seed=5, pairs=1000)
    assert json.loads(json.dumps(outcome.json)) == json.loads(capsys.readouterr().out)
    assert outcome.trees == []


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("magic", {}, "There are: agreement"),
        ("nj", {"exclude": ["B"]}, "belongs in a Selection. It has: distance"),
        ("nj", {"seed": -1}, "seed"),
        ("nj", {"distance": "far"}, "must be"),
    ],
)
def test_run_rejects_invalid_arguments(name, settings, message):
    with pytest.raises(analysis.InputError, match=message):
        analysis.run(name, analysis.example(), **settings)


def test_package_import_is_lazy():
    code = "import sys, analysis; sys.exit('numpy' in sys.modules or 'pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
