"""The `score` command."""

import json

import pytest

from stemmaweb.cli import main


def test_score_accepts_newick_and_dot_stemmata(tmp_path, capsys):
    collation_path = str(tmp_path / "simulated.xml")
    main(["simulate", "--witnesses", "14", "--units", "60", "--seed", "3", "-o", collation_path])
    results = []
    for extension in ("nwk", "dot"):
        capsys.readouterr()
        main(["score", collation_path, "--stemma", str(tmp_path / f"simulated.stemma.{extension}"), "--json"])
        results.append(json.loads(capsys.readouterr().out))
    assert results[0]["units"] == results[1]["units"]
    assert results[0]["length"] >= results[0]["fewest"] > 0
    assert (results[1]["unknown"], results[1]["absent"]) == ([], [])

    with pytest.raises(SystemExit) as exc_info:
        main(["score", collation_path, "--stemma", "nowhere.dot"])
    assert exc_info.value.code == 2
    assert "nowhere.dot: No such file" in capsys.readouterr().err
