"""Conversion of a tree to a stemma: extant witnesses as ancestors, and Greek letters for lost nodes."""

from collections.abc import Collection, Iterator, Mapping
from itertools import count

from analysis.model.sigla import get_siglum_sort_key
from analysis.trees.tree import Tree

ARCHETYPE_LABEL = "ω"
# Omicron is omitted because it resembles other characters, and omega denotes the archetype.
_GREEK_LETTERS = "αβγδεζηθικλμνξπρστυφχψ"
# A witness with less coverage matches an ancestor too easily to be identified with it.
MIN_ANCESTOR_COVERAGE = 0.75


def promote_extant_ancestors(tree: Tree, coverage_by_siglum: Mapping[str, float]) -> tuple[Tree, list[int]]:
    """Contract zero-length edges, so that a witness identical to its ancestor replaces that ancestor.

    If several witnesses qualify, the one with the highest coverage is promoted, and the others become its
    children.

    Args:
        tree: A tree with branch lengths.
        coverage_by_siglum: The fraction of the units at which each witness is extant.

    Returns:
        The stemma, and for each of its nodes the node of `tree` whose parent edge it has.
    """
    assert tree.lengths
    representatives = list(range(len(tree.parents)))
    for node, parent in enumerate(tree.parents[1:], start=1):
        if not tree.lengths[node] and tree.labels[node] is None:
            representatives[node] = representatives[parent]
    labels = list(tree.labels)
    witnesses = [(node, label) for node, label in enumerate(tree.labels) if label is not None and node]
    for node, label in sorted(
        witnesses, key=lambda entry: (-coverage_by_siglum[entry[1]], get_siglum_sort_key(entry[1]))
    ):
        ancestor = representatives[tree.parents[node]]
        if (
            not tree.lengths[node]
            and labels[ancestor] is None
            and coverage_by_siglum[label] >= MIN_ANCESTOR_COVERAGE
        ):
            labels[ancestor], representatives[node] = label, ancestor
    retained_nodes = [node for node in range(len(representatives)) if representatives[node] == node]
    index_by_node = {node: index for index, node in enumerate(retained_nodes)}
    stemma = Tree(
        (-1, *(index_by_node[representatives[tree.parents[node]]] for node in retained_nodes[1:])),
        tuple(labels[node] for node in retained_nodes),
        tuple(tree.lengths[node] for node in retained_nodes),
        tree.support and tuple(tree.support[node] for node in retained_nodes),
        tree.support_is_share,
    )
    return stemma, retained_nodes


def assign_node_names(
    tree: Tree, custom_names: Mapping[int, str], reserved_names: Collection[str]
) -> list[str]:
    """Name each node by its siglum, its custom name, or the next Greek letter in breadth-first order.

    Args:
        custom_names: Names for lost nodes, by node index.
        reserved_names: Names that must not be generated, such as the sigla of the collation.
    """
    used_names = {*reserved_names, *custom_names.values()}
    letters = (letter for letter in _iter_greek_labels() if letter not in used_names)
    names = [label or custom_names.get(node, "") for node, label in enumerate(tree.labels)]
    if not names[0] and ARCHETYPE_LABEL not in used_names:
        names[0] = ARCHETYPE_LABEL
    queue = [0]
    for node in queue:
        queue += tree.children[node]
        names[node] = names[node] or next(letters)
    return names


def _iter_greek_labels() -> Iterator[str]:
    yield from _GREEK_LETTERS
    for suffix in count(1):
        yield from (f"{letter}{suffix}" for letter in _GREEK_LETTERS)
