"""Distance, compatibility and Bayesian runs on the site."""

import re
from dataclasses import replace

import pytest

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from stemmaweb.runs.models import Run
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation

ROWS = {"A": "aaaaaa", "B": "aaaaab", "C": "bbaaab", "D": "bbba?a", "<E>": "bbbbba", "F": "bbbbbb"}
LANGUAGE_COLLATION = replace(build_collation(ROWS), kind="languages")


@pytest.fixture
def language_tradition(owner):
    return create_tradition(owner, "Six languages", LANGUAGE_COLLATION, "Made for a test").tradition


@pytest.mark.parametrize(
    ("name", "options", "download"),
    [
        ("nj", {"replicates": 20}, "table.csv"),
        ("upgma", {}, "tree.nex"),
        ("compatibility", {}, "best-trees.nex"),
        ("bayesian", {"runs": 2, "effort": "quick"}, "sampled-trees.nex"),
    ],
)
def test_web_result_matches_library_with_language_terminology(
    name, options, download, owner_client, language_tradition, finished_run_factory
):
    url = finished_run_factory(language_tradition, name, seed=3, **options)
    expected = run_analysis(name, apply_selection(LANGUAGE_COLLATION), seed=3, **options)
    assert owner_client.get(f"{url}download/result.json").json() == expected.as_json()
    assert "<E>" not in owner_client.get(url).text
    assert b"<E>" in owner_client.get(f"{url}download/{download}").content
    assert b"<svg" in owner_client.get(f"{url}download/tree.svg").content
    run = Run.objects.get()
    assert "6 languages" in run.summary
    assert not re.search(r"witness|\bunit|reading", run.summary + run.methods)


def test_form_validates_and_applies_required_characters(
    owner_client, language_tradition, finished_run_factory
):
    form_url = f"{language_tradition.get_absolute_url()}analyses/compatibility/"
    assert "These conflict: u3 with u6" in owner_client.post(form_url, {"seed": 1, "required": "u3, u6"}).text
    assert not Run.objects.exists()
    url = finished_run_factory(
        language_tradition, "compatibility", required="u3 to u6", not_required="u3 to u5"
    )
    response = owner_client.get(url, {"number": 1, "unit": "u3"})
    assert "u3" in [unit.name for unit in response.context["incompatible_units"]]
    assert response.context["tree_title"].startswith("Number 1 of")
