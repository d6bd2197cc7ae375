"""The comparison of methods, and the contamination pages."""

import csv
import io
from dataclasses import replace

import pytest
from lxml import html

from analysis.model.selection import Selection
from analysis.simulate import simulate_example
from analysis.trees.bayesian import sampling
from stemmaweb.runs.models import Run
from stemmaweb.traditions.revisions import create_tradition
from tests.builders import build_collation


@pytest.fixture
def comparison_runner(owner_client, run_pending_jobs):
    def run_comparison(tradition, methods, selections=("whole",)):
        form = {"methods": methods, "selections": selections}
        url = owner_client.post(f"{tradition.get_absolute_url()}compare/new/", form).url
        assert "hx-trigger" in owner_client.get(url).text
        run_pending_jobs()
        return url

    return run_comparison


def fetch_table(client, url):
    return list(csv.DictReader(io.StringIO(client.get(f"{url}&download=table").content.decode("utf-8-sig"))))


def test_comparison_runs_each_selection_and_pins_groups(owner_client, tradition, comparison_runner):
    tradition.groups.create(name="Late, <b>", sigla=["33", "L5"])
    reduced_selection = tradition.selections.create(
        name="Fewer", values=Selection(exclude=("P46",)).model_dump(mode="json")
    )
    url = comparison_runner(tradition, ["parsimony", "nj"], ["whole", reduced_selection.pk])
    rows = fetch_table(owner_client, url)
    assert [(row["method"], row["selection"]) for row in rows] == [
        (method, selection)
        for selection in ("", "Fewer")
        for method in ("Maximum parsimony", "Neighbour joining")
    ]
    assert {(row["length"], row["names"], row["Late, <b>"]) for row in rows} == {("7", "u6", "recovered")}
    tradition.groups.all().delete()
    assert fetch_table(owner_client, url) == rows
    page = owner_client.get(url).text
    assert "have changed since" in page
    assert "<b>" not in page
    assert owner_client.get(f"{url}&left=3&right=2&download=trees")["Content-Type"] == "image/svg+xml"


def test_required_units_are_restricted_to_selection(owner_client, tradition):
    selection_ids = [
        tradition.selections.create(name=name, values=Selection(from_unit=name).model_dump(mode="json")).pk
        for name in ("u2", "u5")
    ]
    url = f"{tradition.get_absolute_url()}compare/new/"
    form = {
        "methods": ["weighted-compatibility"],
        "selections": ["whole", *selection_ids],
        "not_required": "u3",
    }
    assert "is no name, type or range" in owner_client.post(url, form | {"required": "u1 to u99"}).text
    owner_client.post(url, form | {"required": "u1 to u4"})
    assert [(run.parameters.required, run.parameters.not_required) for run in Run.objects.order_by("pk")] == [
        (("u1 to u4",), ("u3",)),
        (("u2", "u4"), ()),
        ((), ()),
    ]


def test_unconverged_bayesian_tree_is_labelled(owner_client, tradition, comparison_runner, monkeypatch):
    monkeypatch.setitem(sampling.MAX_ROUNDS_BY_EFFORT, "normal", 1)
    monkeypatch.setattr(sampling, "compute_sampling_schedule", lambda problem: (8, 1))
    [row] = fetch_table(owner_client, comparison_runner(tradition, ["bayesian"]))
    assert row["method"] == "Bayesian (Gray and Atkinson), not converged"


def test_invalid_method_rolls_back_all_runs(owner_client, tradition):
    form = {"methods": ["nj", "flow"], "selections": ["whole"]}
    assert (
        "No passage has a local stemma"
        in owner_client.post(f"{tradition.get_absolute_url()}compare/new/", form).text
    )
    assert not Run.objects.exists()


def test_scored_stemma_is_comparable_only_within_tradition(
    owner_client, owner, tradition, finished_run_factory
):
    permalink = finished_run_factory(tradition, "score", stemma="((A,L5),(01,1),(P46,33));")
    [url] = html.fromstring(owner_client.get(permalink).text).xpath("//a[contains(@href, 'compare/')]/@href")
    assert fetch_table(owner_client, url)[0]["names"] == "u1, u2, u3, u4, u5, u6"
    other_tradition = create_tradition(owner, "Other", build_collation({"A": "a", "B": "b"}), "").tradition
    assert owner_client.get(url.replace(tradition.key, other_tradition.key)).status_code == 404


def test_tanglegram_highlights_pairs_shared_with_flow(owner_client, owner, comparison_runner):
    tradition = create_tradition(owner, "Example", simulate_example().collation, "").tradition
    page = html.fromstring(owner_client.get(comparison_runner(tradition, ["parsimony", "flow"])).text)
    paired_sigla = set(page.xpath("//ul[@id='pairs']//a/text()"))
    assert len(paired_sigla) > 4
    assert paired_sigla <= set(page.xpath("//svg//text[@font-weight]/text()"))


@pytest.mark.parametrize("name", ["neighbornet", "median", "conflicts", "exemplars"])
def test_contamination_pages_use_language_terminology(owner_client, owner, finished_run_factory, name):
    collation = simulate_example().collation
    cells = collation.cells.copy()
    cells[75:, :3] = cells[75:, 10:13]
    tradition = create_tradition(
        owner, "Tongues", replace(collation, kind="languages", cells=cells), ""
    ).tradition
    form = {"group": "B, C, D, E, F, G"} if name == "median" else {}
    page = html.fromstring(owner_client.get(finished_run_factory(tradition, name, **form) + "?split=1").text)
    page_text = " ".join(page.xpath("//main/p//text() | //main/table//th//text()")).lower()
    assert "language" in page_text
    assert "witness" not in page_text
    assert page.xpath("//*[contains(@class, 'figure')]")


def test_comparison_citation_uses_pinned_url(owner_client, tradition, comparison_runner):
    url = comparison_runner(tradition, ["nj", "upgma"])
    page = html.fromstring(owner_client.get(url.removesuffix("&group=")).text)
    text, bibtex = (element.text_content() for element in page.find_class("citation"))
    assert text.startswith("“Comparison of 2 trees: Six witnesses, revision 1”. Computed with Stemmarium")
    assert text.endswith(url) and f"{url}}}" in bibtex


def test_compatibility_matrix_cell_lists_units(owner_client, owner, finished_run_factory):
    collation = build_collation({"A": "aaaa", "B": "aaba", "C": "bbab", "D": "bbbb"})
    url = finished_run_factory(create_tradition(owner, "Four", collation, "").tradition, "conflicts")

    def fetch_cell_texts(row, column):
        document = html.fromstring(owner_client.get(url, {"row": row, "column": column}).text)
        texts = document.xpath("//*[@id='cell']//*[self::strong or self::a]/text()")
        return [text.strip() for text in texts]

    assert fetch_cell_texts(1, 3) == ["These two conflict.", "u1", "u3"]
    assert fetch_cell_texts(4, 2) == ["These two fit one tree.", "u4", "u2"]
    assert owner_client.get(url, {"row": 5}).status_code == 400
