import json
from pathlib import Path

from stemmaweb.cli import main

TUTORIAL_TEXT = (Path(__file__).parents[1] / "docs/tutorial.md").read_text(encoding="utf-8")


def test_tutorial_tree_lengths_match_cli_output(tmp_path, monkeypatch, capsys):
    def compute_tree_length(*command):
        capsys.readouterr()
        main([*command, "simulated.xml", "--json"])
        return json.loads(capsys.readouterr().out)["length"]

    monkeypatch.chdir(tmp_path)
    main(["simulate", "-o", "simulated.xml"])
    assert f"with {compute_tree_length('parsimony', '--jobs', '1'):g} changes" in TUTORIAL_TEXT
    assert (
        f"needs {compute_tree_length('score', '--stemma', 'simulated.stemma.dot'):g} changes" in TUTORIAL_TEXT
    )
