"""Group markers in figures."""

from lxml import etree

from stemmaweb.figures.markers import assign_markers


def test_markers_are_distinct_and_prefer_smallest_group():
    assert (
        len({marker.symbol for marker in assign_markers({str(number): [] for number in range(10)}).legend})
        == 10
    )
    markers = assign_markers({"inner": ["A"], "outer": ["A", "B"]})
    assert [markers.format_label(siglum) for siglum in "ABC"] == ["A (inner)", "B (outer)", "C"]


def test_tree_svg_shows_groups_only_on_request(tradition, finished_run_factory, owner_client):
    url = finished_run_factory(tradition, "parsimony") + "download/tree.svg"
    original_svg = owner_client.get(url).content
    tradition.groups.create(name="<f>", sigla=["33", "L5"])
    assert owner_client.get(url).content == original_svg
    svg = etree.fromstring(owner_client.get(url, {"colour": "groups"}).content)
    assert "<f>" in [text.text for text in svg.iterfind(".//{*}text")]
