"""Converts a stemma in Newick or DOT to a graph of named nodes."""

import re
from collections import Counter

from analysis.errors import InputError
from analysis.formats.newick import parse_newick
from analysis.trees.proposed.dot import is_dot, parse_dot
from analysis.trees.proposed.graph import ParsedGraph, ParsedNode, validate_node_count


def parse_stemma(text: str) -> ParsedGraph:
    """Parse `text` as DOT if it has a graph header, otherwise as Newick. Raise InputError if invalid."""
    if not text.strip():
        raise InputError("Give a stemma, as Newick or DOT.")
    return parse_dot(text) if is_dot(text) else _parse_newick_stemma(text)


def _parse_newick_stemma(text: str) -> ParsedGraph:
    if "(" not in text or text.lstrip().upper().startswith("#NEXUS"):
        raise InputError(
            "The stemma is neither Newick, such as ((A,B),(C,D)); nor DOT, such as digraph { A -> B }."
        )
    parents, names = parse_newick(text)
    validate_node_count(len(names))
    forks = set(parents)
    _remove_support_labels(names, forks)
    nodes = [
        ParsedNode((name, name.replace("_", " ")) if name else (), is_declared_extant=node not in forks)
        for node, name in enumerate(names)
    ]
    return ParsedGraph(nodes, [(parent, node) for node, parent in enumerate(parents) if node], [])


def _remove_support_labels(names: list[str], forks: set[int]) -> None:
    """Clear numeric fork labels if any is repeated or not an integer: they are then support values."""
    name_counts = Counter(names)
    numeric_nodes = [node for node in forks if node >= 0 and re.fullmatch(r"[\d./]+", names[node])]
    if any(not names[node].isdecimal() or name_counts[names[node]] > 1 for node in numeric_nodes):
        for node in numeric_nodes:
            names[node] = ""
