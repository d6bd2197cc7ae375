"""Parsimony runs on the site: results, permalinks and access."""

from dataclasses import replace

import dendropy
import pytest
from lxml import etree

from analysis.framework.runner import run_analysis
from analysis.model.matrix import apply_selection
from stemmaweb.runs.models import Run
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.revisions import create_revision, create_tradition
from tests.builders import build_collation

pytestmark = pytest.mark.database


def test_web_trees_match_library(owner_client, tradition, finished_run_factory):
    url = finished_run_factory(tradition, "parsimony", seed=7)
    expected = run_analysis(
        "parsimony", apply_selection(load_collation(tradition.get_current_revision())), seed=7
    )
    result_json = owner_client.get(f"{url}download/result.json").json()
    assert (result_json["length"], result_json["trees"]) == (7, expected.list_newicks())
    page = " ".join(owner_client.get(url).text.split())
    assert all(substring in page for substring in ("revision 1", "<dd> 7 </dd>", "numba", "Fitch"))


def test_permalink_is_unchanged_after_edit_and_selection_deletion(
    owner_client, owner, tradition, finished_run_factory
):
    owner_client.post(f"{tradition.get_absolute_url()}selections/new/", {"name": "Five", "exclude": "L5"})
    url = finished_run_factory(tradition, "parsimony", selection=tradition.selections.get().pk)
    original_svg = owner_client.get(f"{url}download/tree.svg").content
    tradition.selections.all().delete()
    create_revision(tradition, owner, "", lambda collation: replace(collation, cells=collation.cells * 0))
    assert owner_client.get(f"{url}download/tree.svg").content == original_svg
    page = " ".join(owner_client.get(url).text.split())
    assert "Leave out: L5" in page and "5 witnesses" in page and "has changed since" in page


def test_rerooting_preserves_unrooted_topology(owner_client, tradition, finished_run_factory):
    url = f"{finished_run_factory(tradition, 'parsimony')}download/tree.nwk?tree=single"
    newicks = [owner_client.get(url + query).text for query in ("", "&root=33", "&root=33&node=3")]
    trees = dendropy.TreeList.get(data="".join(newicks), schema="newick", rooting="force-unrooted")
    assert newicks[0] != newicks[1]
    assert {tree.length() for tree in trees} == {7}
    assert {dendropy.calculate.treecompare.symmetric_difference(trees[0], tree) for tree in trees} == {0}
    assert "no witness “Z”" in owner_client.get(url + "&root=Z").text
    assert owner_client.get(url + "&number=999").status_code == 400


def test_markup_in_siglum_is_escaped(owner_client, owner, finished_run_factory):
    rows = {"d<i>xit": "aab", "A&B": "aaa", "</script>": "bba", "it's": "bbb"}
    tradition = create_tradition(owner, '<i>"x"\r\n', build_collation(rows), "").tradition
    url = finished_run_factory(tradition, "parsimony")
    page = owner_client.get(url)
    assert "<i>" not in page.text
    assert "d&lt;i&gt;xit" in page.context["figure"]["data"][-1]["text"]
    svg = etree.fromstring(owner_client.get(f"{url}download/tree.svg").content)
    assert set(rows) < {element.text for element in svg}


def test_form_rejects_too_few_witnesses(owner_client, owner):
    tradition = create_tradition(owner, "Two", build_collation({"A": "a", "B": "b"}), "").tradition
    page = owner_client.post(f"{tradition.get_absolute_url()}analyses/parsimony/", {"seed": 1}).text
    assert "at least four witnesses" in page
    assert not Run.objects.exists()


def test_run_page_cancels_and_retries_job(owner_client, tradition, run_pending_jobs):
    url = owner_client.post(f"{tradition.get_absolute_url()}analyses/parsimony/", {"seed": 1}).url
    assert "No worker is running" in owner_client.get(f"{url}job/").text
    assert "was cancelled" in owner_client.post(f"{url}job/", {"cancel": ""}, follow=True).text
    owner_client.post(f"{url}job/", {"retry": ""})
    run_pending_jobs()
    assert "Strict consensus" in owner_client.get(url).text


def test_run_urls_return_404_for_non_members(outsider_client, client, tradition, finished_run_factory):
    run_url, tradition_url = finished_run_factory(tradition, "parsimony"), tradition.get_absolute_url()
    urls = [run_url + suffix for suffix in ("", "job/", "download/tree.svg")]
    urls += [
        tradition_url + suffix for suffix in ("", "selections/", "selections/new/", "analyses/parsimony/")
    ]
    for http_client in (outsider_client, client):
        assert {
            send_request(url).status_code
            for url in urls
            for send_request in (http_client.get, http_client.post)
        } == {404}
    assert tradition.name not in outsider_client.get("/").text
