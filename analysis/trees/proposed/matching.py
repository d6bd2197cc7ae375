"""Matches the nodes of a parsed stemma to the witnesses of the collation."""

from collections import Counter
from collections.abc import Sequence

from analysis.core.formatting import format_truncated_list
from analysis.core.options import FrozenModel
from analysis.errors import InputError
from analysis.trees.proposed.graph import ParsedGraph, ParsedNode
from analysis.trees.stemma import assign_node_names
from analysis.trees.tree import Tree

_MIN_WITNESSES = 3


class ProposedStemma(FrozenModel):
    # Descent from main exemplars, without contamination.
    tree: Tree
    # Each node's siglum, or its name as a lost manuscript.
    names: tuple[str, ...]
    # (source, copy)
    contamination: tuple[tuple[int, int], ...]
    # Declared extant, but not among the selected witnesses. They are treated as lost.
    unknown: tuple[str, ...]
    # Selected witnesses that are not in the stemma.
    absent: tuple[str, ...]

    def reparent_node(self, source: int, copy: int) -> Tree:
        """Return the tree in which `copy` descends from `source` instead of from its main exemplar."""
        children = [
            [child for child in node_children if child != copy] for node_children in self.tree.children
        ]
        children[source].append(copy)
        order, parents = _traverse_breadth_first(0, children)
        return Tree(parents, tuple(self.tree.labels[node] for node in order))


def match_witnesses(graph: ParsedGraph, sigla: Sequence[str]) -> ProposedStemma:
    """Resolve the node names against `sigla`. Raise InputError unless the main edges form one tree."""
    order, parents = _extract_main_tree(graph)
    nodes = [graph.nodes[node] for node in order]
    labels = _resolve_sigla(nodes, sigla)
    if duplicates := [label for label, count in Counter(labels).items() if label and count > 1]:
        raise InputError(
            f"{format_truncated_list(duplicates)} must occur only once in the stemma. For a second "
            "exemplar, write the stemma as DOT and mark that line with [style=dashed]."
        )
    if sum(label is not None for label in labels) < _MIN_WITNESSES:
        raise InputError(
            f"Fewer than three names in the stemma are selected witnesses. The stemma has "
            f"{format_truncated_list(node.names[0] for node in nodes if node.names) or 'no names'}; "
            f"the collation has {format_truncated_list(sigla)}."
        )
    tree = Tree(parents, tuple(labels))
    custom_names = {
        index: node.names[0] for index, node in enumerate(nodes) if node.names and not labels[index]
    }
    names = assign_node_names(tree, custom_names, sigla)
    index_by_node = {node: index for index, node in enumerate(order)}
    contamination = tuple(
        (index_by_node[source], index_by_node[copy]) for source, copy in graph.contamination_edges
    )
    for source, copy in contamination:
        ancestor = source
        while ancestor > copy:
            ancestor = parents[ancestor]
        if ancestor == copy:
            raise InputError(f"{names[source]} cannot have contaminated its own ancestor {names[copy]}.")
    tree_labels = set(labels)
    return ProposedStemma(
        tree=tree,
        names=tuple(names),
        contamination=contamination,
        unknown=tuple(name for index, name in custom_names.items() if nodes[index].is_declared_extant),
        absent=tuple(siglum for siglum in sigla if siglum not in tree_labels),
    )


def _resolve_sigla(nodes: Sequence[ParsedNode], sigla: Sequence[str]) -> list[str | None]:
    """Return the siglum of each node, or None. A node declared extant may match case-insensitively.

    That match must be unique. Other nodes must match exactly, because by convention a lowercase letter at a
    fork is a lost manuscript.
    """
    known_sigla = set(sigla)
    labels = [
        None if node.is_lost else next((name for name in node.names if name in known_sigla), None)
        for node in nodes
    ]
    unmatched_sigla: dict[str, list[str]] = {}
    for siglum in known_sigla.difference(labels):
        unmatched_sigla.setdefault(siglum.casefold(), []).append(siglum)
    for index, node in enumerate(nodes):
        if node.is_declared_extant and not labels[index]:
            matches = {siglum for name in node.names for siglum in unmatched_sigla.get(name.casefold(), ())}
            labels[index] = matches.pop() if len(matches) == 1 else None
    return labels


def _extract_main_tree(graph: ParsedGraph) -> tuple[list[int], tuple[int, ...]]:
    """Return the nodes in breadth-first order, and the index in that order of each node's parent."""

    def format_nodes(nodes: Sequence[int]) -> str:
        return format_truncated_list((*graph.nodes[node].names, "a nameless node")[0] for node in nodes)

    all_nodes = range(len(graph.nodes))
    adjacency: list[list[int]] = [[] for _ in all_nodes]
    exemplars: list[list[int]] = [[] for _ in all_nodes]
    for exemplar, copy in graph.edges:
        adjacency[exemplar].append(copy)
        exemplars[copy].append(exemplar)
        if not graph.is_directed:
            adjacency[copy].append(exemplar)
    hint = "Mark each line of contamination with [style=dashed], so that one main exemplar remains."
    if graph.is_directed and (multi_parent_nodes := [node for node in all_nodes if len(exemplars[node]) > 1]):
        raise InputError(
            f"{format_nodes(multi_parent_nodes[:1])} has several exemplars "
            f"({format_nodes(exemplars[multi_parent_nodes[0]])}). {hint}"
        )
    roots = [node for node in all_nodes if adjacency[node] and not (graph.is_directed and exemplars[node])]
    if not roots:
        raise InputError("The stemma has no archetype: it has no lines of descent, or they form a cycle.")
    order, parents = _traverse_breadth_first(roots[0], adjacency)
    if unreachable_nodes := sorted(set(all_nodes).difference(order)):
        raise InputError(
            f"No main line of descent joins {format_nodes(unreachable_nodes)} to {format_nodes(roots[:1])}."
        )
    if len(graph.edges) >= len(order):
        raise InputError(f"The lines of the stemma form a cycle. {hint}")
    return order, parents


def _traverse_breadth_first(
    root: int, adjacency: Sequence[Sequence[int]]
) -> tuple[list[int], tuple[int, ...]]:
    order, parents, visited = [root], [-1], {root}
    for position, node in enumerate(order):
        for child in adjacency[node]:
            if child not in visited:
                visited.add(child)
                order.append(child)
                parents.append(position)
    return order, tuple(parents)
