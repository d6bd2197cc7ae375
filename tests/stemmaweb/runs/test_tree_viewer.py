"""The tree viewer: rooting, inspection, overlays and downloads."""

import csv
import re
import zlib
from io import StringIO

import dendropy
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from lxml import etree

from analysis.trees.tree import Tree
from stemmaweb.figures.tree_layout import compute_tree_layout
from stemmaweb.runs.models import Run
from stemmaweb.traditions.revisions import create_tradition
from tests.analysis.trees.test_consensus import ROWS_WITH_FRAGMENT, extract_splits
from tests.builders import build_collation


@pytest.fixture
def run_url(owner, finished_run_factory):
    return finished_run_factory(
        create_tradition(owner, "Nine", build_collation(ROWS_WITH_FRAGMENT), "").tradition, "parsimony"
    )


def parse_csv_rows(response):
    return list(csv.DictReader(StringIO(response.content.decode("utf-8-sig"))))


def find_clade_node_id(response, sigla):
    display = response.context["display"]
    return display.node_ids[[sorted(members) for members in display.tree.members].index(sorted(sigla))]


def test_default_view_prunes_and_reports_unstable_witness(owner_client, run_url):
    response = owner_client.get(run_url)
    assert "extant in 1 of 7 units" in " ".join(response.text.split())
    assert "F" not in response.context["sigla"]
    assert owner_client.get(f"{run_url}download/tree.nwk?tree=strict").text == "(A,B,C,D,E,G,H,I,F);\n"
    assert "without the unstable witnesses F" in owner_client.get(f"{run_url}download/tree.svg").text
    group = owner_client.get(f"{run_url}?group=C D").context["group"]
    assert group["supported"]["percent"] < group["without_unstable"]["percent"] == 100
    assert "Not in these trees: X." in owner_client.get(f"{run_url}?group=C,X").text


def test_inspector_reports_edge_changes_and_node_text(owner_client, run_url):
    node_id = find_clade_node_id(owner_client.get(run_url), "HI")
    changes = parse_csv_rows(owner_client.get(f"{run_url}download/changes.csv?edge={node_id}"))
    assert [(row["unit"], row["before"], row["after"], row["certain"]) for row in changes] == [
        ("u5", "a", "b", "yes")
    ]
    text_rows = parse_csv_rows(owner_client.get(f"{run_url}download/text.csv?text={node_id}"))
    assert "".join(row["reading"] for row in text_rows) == "aaaabba"
    assert "key=u5&amp;revision=1" in owner_client.get(f"{run_url}?edge={node_id}").text
    collapsed_traces = owner_client.get(f"{run_url}?fold={node_id}").context["figure"]["data"]
    assert "H" not in collapsed_traces[-1]["text"] and collapsed_traces[-2]["text"][0].endswith("[H, I]")
    assert owner_client.get(f"{run_url}download/tree.nwk?above={node_id}").text.count("(") == 7


def test_stemma_view_overlays_unit_and_exports_tree(owner_client, run_url):
    response = owner_client.get(f"{run_url}?tree=stemma&unit=U6")
    assert {"H · b", "A · a", "F · lac."} < set(response.context["figure"]["data"][-1]["text"])
    assert [count for *_, count in response.context["overlay"].readings] == [4, 4]
    assert re.search(r"I:1[^()]*\)H:1", owner_client.get(f"{run_url}download/tree.nwk?tree=stemma").text)
    nexus = dendropy.Tree.get(
        data=owner_client.get(f"{run_url}download/tree.nex?tree=stemma").text, schema="nexus"
    )
    assert (len(nexus.leaf_nodes()), nexus.length()) == (9, 6)
    assert [
        row["changes"] for row in parse_csv_rows(owner_client.get(f"{run_url}download/units.csv"))
    ] == list("0111111")


def test_viewer_links_return_200(owner_client, run_url):
    views = [
        "reduced&edge=4",
        "strict&root=F",
        "majority&threshold=10&text=3",
        "adams&root=H&text=2",
        "units",
    ]
    views += [
        "single&above=4&edge=4&method=acctran",
        "stemma&text=0&unit=u4",
        "single&layout=unrooted&node=3",
    ]
    for view in views:
        response = owner_client.get(f"{run_url}?tree={view}")
        assert response.status_code == 200, view
        for link in set(re.findall(r'href="(\?[^"#]*)', response.text)):
            assert owner_client.get(run_url + link.replace("&amp;", "&")).status_code == 200, (view, link)
    for invalid_query in (
        "edge=999",
        "unit=none",
        "tree=majority&threshold=nan",
        "tree=adams&root=X",
        "above=0",
    ):
        assert owner_client.get(f"{run_url}?{invalid_query}").status_code == 400


def test_svg_and_pdf_preserve_unicode_sigla(owner_client, owner, finished_run_factory):
    rows = {"𝔓46": "aab", "ἀρχή": "aaa", "<b>\\N&amp;": "bba", "א": "bbb"}
    run = finished_run_factory(
        create_tradition(owner, "Scripts", build_collation(rows), "").tradition, "parsimony"
    )
    for layout in ("rectangular", "unrooted", "stemma"):
        svg = etree.fromstring(owner_client.get(f"{run}download/tree.svg?layout={layout}").content)
        assert set(rows) < {element.text for element in svg}
    pdf = owner_client.get(f"{run}download/tree.pdf").content
    streams = re.findall(rb"/FlateDecode[^>]*>>\s*stream\r?\n(.*?)endstream", pdf, re.DOTALL)
    unicode_maps = b"".join(zlib.decompressobj().decompress(stream) for stream in streams).lower()
    for character in "𝔓ἀא\\;":
        assert f"<{character.encode('utf-16-be').hex()}>".encode() in unicode_maps


def test_score_form_accepts_pasted_or_uploaded_stemma(owner_client, tradition, finished_run_factory):
    dot_source = "digraph { α -> {A 01 1}; 1 -> P46 -> {33 L5}; 01 -> L5 [style=dashed] }"
    response = owner_client.get(
        finished_run_factory(
            tradition, "score", stemma_file=SimpleUploadedFile("a.dot", dot_source.encode("utf-16"))
        )
    )
    assert (response.context["result"].length, response.context["display"].node_names[0]) == (8, "α")
    assert [(fit.name, edge_labels) for fit, edge_labels in response.context["contradictions"]] == [
        ("u4", []),
        ("u6", ["01 → L5"]),
    ]
    assert (
        owner_client.get(finished_run_factory(tradition, "score", stemma=dot_source)).context["result"]
        == response.context["result"]
    )

    malformed_file = SimpleUploadedFile("a.nwk", b"((A,01),(1,33")
    error_html = owner_client.post(
        f"{tradition.get_absolute_url()}analyses/score/", {"seed": 1, "stemma_file": malformed_file}
    ).text
    assert "never closed" in error_html and "((A,01),(1,33</textarea>" in error_html
    assert Run.objects.count() == 2


def test_majority_and_adams_can_prune_unstable_witness(owner_client, run_url):
    strict_splits = extract_splits(owner_client.get(run_url).context["display"].tree)
    for tab in ("majority&threshold=99.9", "adams"):
        assert "F" in owner_client.get(f"{run_url}?tree={tab}").context["sigla"]
        response = owner_client.get(f"{run_url}?tree={tab}&unstable=no")
        assert extract_splits(response.context["display"].tree) == strict_splits
        assert response.context["tree_title"].endswith("without the unstable witnesses F")


def test_truncated_search_omits_frequencies(owner_client, tradition, finished_run_factory):
    response = owner_client.get(
        finished_run_factory(tradition, "parsimony", stop_at=1000), {"tree": "majority"}
    )
    assert response.context["kind"] == "strict" and "Provisional" in response.text
    assert "Majority rule" not in response.text and "How many trees" not in response.text


def test_root_witness_is_first_on_separate_branch(owner_client, run_url):
    traces = owner_client.get(f"{run_url}?root=H").context["figure"]["data"]
    y_by_siglum = dict(zip(traces[-1]["text"], traces[-1]["y"], strict=True))
    assert min(y_by_siglum, key=y_by_siglum.get) == "H"
    node_trace = next(trace for trace in traces if trace["name"] == "nodes")
    assert min(traces[0]["x"], key=lambda x: x or 999) < min(node_trace["x"])


def test_internal_node_caption_avoids_leaf_label():
    tree = Tree((-1, 0, 0, 0, 3, 3), (None, "A", "B", None, "C", "D"), (0, 5, 5, 5, 0, 5))
    captions = compute_tree_layout(tree, "rectangular", {3: "a/b", 4: "C", 5: "D"}).captions
    assert captions[3].anchor == "end" and captions[3].x < captions[4].x
