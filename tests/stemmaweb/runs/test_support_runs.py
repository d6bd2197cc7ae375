"""Support and constrained parsimony runs on the site."""

import pytest

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from stemmaweb.runs.models import Run
from stemmaweb.traditions.loader import load_collation


@pytest.mark.parametrize(
    ("name", "options"),
    [("bootstrap", {"replicates": 10}), ("jackknife", {"replicates": 10}), ("bremer", {})],
)
def test_web_support_values_match_library(name, options, owner_client, tradition, finished_run_factory):
    url = finished_run_factory(tradition, name, seed=3, **options)
    expected = run_analysis(
        name, apply_selection(load_collation(tradition.get_current_revision())), seed=3, **options
    )
    assert owner_client.get(f"{url}download/result.json").json() == expected.as_json()
    assert len(owner_client.get(url).context["supported_groups"]) == expected.tree.group_count > 0
    assert b"<svg" in owner_client.get(f"{url}download/tree.svg").content


def test_form_validates_and_applies_constraints(owner_client, tradition, finished_run_factory):
    first_siglum, second_siglum, third_siglum = load_collation(tradition.get_current_revision()).sigla[:3]
    conflicting_groups = f"{first_siglum}, {second_siglum}; {first_siglum}, {third_siglum}"
    form_url = f"{tradition.get_absolute_url()}analyses/parsimony/"
    assert (
        "No tree can have both" in owner_client.post(form_url, {"seed": 1, "force": conflicting_groups}).text
    )
    assert not Run.objects.exists()
    assert (
        "That costs"
        in owner_client.get(
            finished_run_factory(tradition, "parsimony", force=f"{first_siglum}, {third_siglum}")
        ).text
    )
