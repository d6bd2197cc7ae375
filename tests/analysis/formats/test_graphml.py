"""Tests for reading Stemmaweb and CollateX variant graphs."""

import pytest

from analysis.errors import InputError
from tests.xml_samples import get_witness_texts, read_xml


def build_graphml(nodes, edges):
    def render_data(values):
        return "".join(f'<data key="k-{key}">{value}</data>' for key, value in values.items())

    names = {key for values in (*nodes.values(), *(edge[2] for edge in edges)) for key in values}
    keys = "".join(f'<key id="k-{name}" attr.name="{name}"/>' for name in names)
    body = "".join(f'<node id="{name}">{render_data(values)}</node>' for name, values in nodes.items())
    body += "".join(
        f'<edge source="{source}" target="{target}">{render_data(values)}</edge>'
        for source, target, values in edges
    )
    return f"<graphml>{keys}<graph>{body}</graph></graphml>"


def build_path_edges(nodes, **values):
    return [(nodes[step], nodes[step + 1], values) for step in range(len(nodes) - 1)]


def test_stemmaweb_graph_is_parsed():
    words = {"1": ("in", 1), "2": ("caelo", 2), "3": ("celo", 2), "4": ("et", 3), "5": ("terra", 4)}
    nodes = {name: {"text": text, "rank": rank} for name, (text, rank) in words.items()}
    nodes["s"] = {"text": "#START#", "is_start": 1, "rank": 0}
    nodes["l"] = {"text": "#LACUNA#", "is_lacuna": 1, "rank": 2}
    nodes["e"] = {"text": "#END#", "is_end": 1, "rank": 5}
    edges = (
        build_path_edges("s1245e", witness="A")
        + build_path_edges("s135e", witness="B")
        + build_path_edges("s1l5e", witness="C")
    )
    edges += [*build_path_edges("134", witness="A", extra="(a.c.)"), ("2", "3", {"type": "spelling"})]
    result = read_xml(build_graphml(nodes, edges))
    assert get_witness_texts(result) == {
        "A": ["in", "caelo", "et", "terra"],
        "A (a.c.)": ["NOT_CITED", "celo", "NOT_CITED", "NOT_CITED"],
        "B": ["in", "celo", "", "terra"],
        "C": ["in", "LACUNA", "LACUNA", "terra"],
    }
    assert result.collation.units[1].readings[1][2:4] == (("spelling",), "a")


def test_collatex_graph_infers_ranks_and_lacunae():
    nodes = {"s": {}, "e": {}} | {str(number): {"tokens": f"w{number}"} for number in range(8)}
    edges = (
        build_path_edges("s01", witnesses="A, B")
        + build_path_edges("1234567e", witnesses="A")
        + build_path_edges("1e", witnesses="B")
    )
    assert get_witness_texts(read_xml(build_graphml(nodes, edges)))["B"] == ["w0", "w1", *["LACUNA"] * 6]
    assert get_witness_texts(read_xml(build_graphml(nodes, edges), blank="omission"))["B"] == [
        "w0",
        "w1",
        *[""] * 6,
    ]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (build_path_edges("121", witness="A"), "cycle"),
        (build_path_edges("12"), "not a variant graph"),
        (build_path_edges("13", witness="A"), "not a node"),
    ],
)
def test_invalid_graph_error_reports_cause(edges, message):
    with pytest.raises(InputError, match=message):
        read_xml(build_graphml({"1": {"text": "a"}, "2": {"text": "b"}}, edges))
