"""A parsed stemma, before its names are matched to witnesses."""

from typing import NamedTuple

from analysis.errors import InputError

MAX_NODES = 4000


class ParsedNode(NamedTuple):
    # Candidate sigla, of which the first is the display name. Empty for an unnamed node.
    names: tuple[str, ...] = ()
    # Declared hypothetical, even if its name is a siglum.
    is_lost: bool = False
    # Declared extant, or a leaf that is not declared hypothetical.
    is_declared_extant: bool = False


class ParsedGraph(NamedTuple):
    nodes: list[ParsedNode]
    # (exemplar, copy) if `is_directed`, otherwise unordered pairs.
    edges: list[tuple[int, int]]
    contamination_edges: list[tuple[int, int]]
    is_directed: bool = True


def validate_node_count(node_count: int) -> None:
    if node_count > MAX_NODES:
        raise InputError(f"The stemma has {node_count:,} nodes; the limit is {MAX_NODES:,}.")
