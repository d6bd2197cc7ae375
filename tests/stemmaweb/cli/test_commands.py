"""The `simulate`, `inspect`, `convert` and `parsimony` commands, and their error messages."""

import json

import dendropy
import pytest

from stemmaweb.cli import main


@pytest.fixture
def run_cli(capsys):
    def run_command(*args):
        main([str(argument) for argument in args])
        return capsys.readouterr().out

    return run_command


@pytest.fixture
def collation_path(run_cli, tmp_path):
    run_cli("simulate", "--witnesses", 14, "--units", 60, "--seed", 3, "-o", tmp_path / "simulated.xml")
    return tmp_path / "simulated.xml"


def test_convert_preserves_simulated_collation(run_cli, collation_path):
    assert collation_path.with_name("simulated.stemma.nwk").read_text().strip().endswith(";")
    run_cli("convert", collation_path, "-o", collation_path.with_suffix(".nex"))
    tei_report, nexus_report = (
        json.loads(run_cli("inspect", collation_path.with_suffix(suffix), "--json"))
        for suffix in (".xml", ".nex")
    )
    assert (len(tei_report["witnesses"]), tei_report["units"], tei_report["simulated"]) == (14, 60, True)
    assert (nexus_report["witnesses"], nexus_report["units"]) == (tei_report["witnesses"], 60)


def test_parsimony_applies_selection_regardless_of_job_count(run_cli, collation_path):
    sigla = json.loads(run_cli("inspect", collation_path, "--json"))["witnesses"]
    serial_result, parallel_result = (
        json.loads(run_cli("parsimony", collation_path, "--exclude", sigla[0], "--jobs", n, "--json"))
        for n in "12"
    )
    assert (serial_result["length"], serial_result["trees"]) == (
        parallel_result["length"],
        parallel_result["trees"],
    )
    tree = dendropy.Tree.get(
        data=serial_result["trees"][0], schema="newick", case_sensitive_taxon_labels=True
    )
    assert set(tree.taxon_namespace.labels()) == set(sigla[1:])
    assert run_cli("parsimony", collation_path).startswith("The data are simulated.")


@pytest.mark.parametrize(
    ("args", "expected_message"),
    [
        (["absent.xml"], "absent.xml: No such file"),
        (["--max-trees", "0"], '--max-trees must be an integer from 1 to 100000, got "0".'),
        (["--max-trees", "many"], '--max-trees must be an integer from 1 to 100000, got "many".'),
        (["--time-limit", "-1"], "--time-limit must be a number "),
        (["--unit-weights", "u1"], '--unit-weights "u1": '),
        (["--unit-weights", "u1=heavy"], '--unit-weights "u1=heavy": '),
        (["--exclude", "Z9"], "no witness “Z9”"),
        (["--fold", "ortographic"], "No reading has the type"),
    ],
)
def test_bad_input_exits_2_with_one_message(run_cli, collation_path, capsys, args, expected_message):
    with pytest.raises(SystemExit) as exc_info:
        run_cli("parsimony", collation_path, *args)
    message = capsys.readouterr().err
    assert (exc_info.value.code, message.count("\n")) == (2, 1)
    assert expected_message in message


def test_convert_rejects_input_as_output(run_cli, collation_path):
    original_content = collation_path.read_bytes()
    with pytest.raises(SystemExit):
        run_cli(
            "convert",
            collation_path,
            "--min-extant",
            2,
            "-o",
            collation_path.parent / "." / collation_path.name,
        )
    assert collation_path.read_bytes() == original_content
