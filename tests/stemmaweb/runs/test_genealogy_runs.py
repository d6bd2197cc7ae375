"""Result pages and downloads of the genealogical method."""

from dataclasses import replace

import pygraphviz
import pytest
from lxml import etree, html

from stemmaweb.traditions.revisions import create_revision, create_tradition
from tests.analysis.coherence.samples import CONTAMINATED_ROWS, CYCLIC_ROWS, build_assessed_collation


@pytest.fixture
def contaminated_tradition(owner):
    return create_tradition(owner, "Mixed", build_assessed_collation(CONTAMINATED_ROWS), "").tradition


@pytest.fixture
def page_loader(owner_client):
    def fetch_page(url, **query):
        response = owner_client.get(url, query) if query else owner_client.get(url)
        assert response.status_code == 200
        return html.fromstring(response.text)

    return fetch_page


def extract_table_rows(page, xpath):
    return [
        [" ".join(cell.text_content().split()) for cell in row] for row in page.xpath(f"{xpath}//tbody/tr")
    ]


@pytest.mark.parametrize("name", ["coherence", "flow", "substemmata"])
def test_count_links_list_matching_passage_count(
    page_loader, contaminated_tradition, finished_run_factory, name
):
    url = finished_run_factory(contaminated_tradition, name)
    links = page_loader(url, witness="M").xpath("//td/a[contains(@href, '#passages')]")
    assert len(links) >= 5
    for link in links:
        linked_page = page_loader(url + link.get("href").removesuffix("#passages"))
        assert len(extract_table_rows(linked_page, "//*[@id='passages']")) == int(link.text)


def test_coherence_page_lists_ancestors_and_descendants(
    page_loader, contaminated_tradition, finished_run_factory
):
    url = finished_run_factory(contaminated_tradition, "coherence")
    assert [row[:2] for row in extract_table_rows(page_loader(url), "//main")] == [
        list(pair) for pair in ("BA", "CA", "MB", "MC", "MA")
    ]
    assert [
        row[1] for row in extract_table_rows(page_loader(url, witness="A", list="descendants"), "//main")
    ] == [
        "B",
        "C",
        "M",
    ]


def test_custom_substemma_is_scored_with_optimum(page_loader, contaminated_tradition, finished_run_factory):
    url, table_xpath = (
        finished_run_factory(contaminated_tradition, "substemmata"),
        "//table[@class='combinations']",
    )
    assert extract_table_rows(page_loader(url, witness="M", own="A; F"), table_xpath)[:2] == [
        ["A, F", "2", "1", "0", "your choice"],
        extract_table_rows(page_loader(url, witness="M"), table_xpath)[0],
    ]
    assert "no witness “Q”" in page_loader(url, witness="M", own="A, Q").text_content()
    assert "its own ancestor" in page_loader(url, witness="M", own="M").text_content()


def test_permalink_is_unchanged_after_edits(
    owner_client, owner, page_loader, contaminated_tradition, finished_run_factory
):
    url = finished_run_factory(contaminated_tradition, "substemmata")

    def fetch_snapshot():
        table_rows = extract_table_rows(
            page_loader(url, witness="M", other="B", count="by_agreement"), "//main"
        )
        return table_rows, owner_client.get(f"{url}download/diagram.dot").content

    original_snapshot = fetch_snapshot()
    create_revision(
        contaminated_tradition, owner, "", lambda collation: replace(collation, cells=collation.cells * 0)
    )
    assert fetch_snapshot() == original_snapshot


def test_diagram_caption_reports_omitted_edges(owner_client, contaminated_tradition, finished_run_factory):
    download_url = f"{finished_run_factory(contaminated_tradition, 'substemmata')}download/diagram.dot"

    def fetch_caption(**query):
        return owner_client.get(download_url, query).text.replace("\\l", " ")

    assert "Further ancestors are left out" in fetch_caption(lines="main")
    assert "left out" not in fetch_caption()


def test_witness_view_reports_cycle(owner, page_loader, finished_run_factory):
    url = finished_run_factory(
        create_tradition(owner, "Round", build_assessed_collation(CYCLIC_ROWS), "").tradition, "substemmata"
    )
    assert "A cycle: Y → Z → X → Y" in " ".join(page_loader(url, witness="X").text_content().split())


@pytest.mark.parametrize("name", ["flow", "substemmata"])
def test_diagram_downloads_escape_sigla(owner_client, owner, finished_run_factory, name):
    sigla = ["<b>A</b>", 'B"];\\', "\\N &amp;", "𝔓46 א", "01"]
    tradition = create_tradition(
        owner,
        'A "<i>',
        build_assessed_collation(dict(zip(sigla, CONTAMINATED_ROWS.values(), strict=True))),
        "",
    )
    url = finished_run_factory(tradition.tradition, name)
    svg = etree.fromstring(owner_client.get(f"{url}download/diagram.svg").content)
    assert set(sigla) <= {text.text for text in svg.iter("{*}text")}
    assert len(pygraphviz.AGraph(string=owner_client.get(f"{url}download/diagram.dot").text)) == 5
    assert owner_client.get(f"{url}download/diagram.pdf").content.startswith(b"%PDF")
    assert "<b>A" not in owner_client.get(url, {"witness": sigla[3]}).text


def test_saved_group_colours_and_filters_flow_diagram(
    owner_client, page_loader, contaminated_tradition, finished_run_factory
):
    contaminated_tradition.groups.create(name="Late", sigla=["M", "B"])
    url = finished_run_factory(contaminated_tradition, "flow")
    assert "Late: B, M." in owner_client.get(f"{url}download/diagram.dot", {"colour": "groups"}).text
    (members,) = page_loader(url, colour="groups").xpath("//select[@name='group']/option/@value")
    assert (
        "a group of 2 witnesses"
        in page_loader(finished_run_factory(contaminated_tradition, "flow", group=members)).text_content()
    )


def test_form_reports_missing_local_stemmata(owner_client, tradition):
    response = owner_client.post(f"{tradition.get_absolute_url()}analyses/substemmata/", {"seed": 1})
    assert "No passage has a local stemma yet" in response.text


def test_unknown_witness_parameter_returns_400(owner_client, contaminated_tradition, finished_run_factory):
    response = owner_client.get(finished_run_factory(contaminated_tradition, "substemmata"), {"witness": "Q"})
    assert (response.status_code, "no witness “Q”" in response.text) == (400, True)
