"""The tree type that every tree method returns and the tree viewer draws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import floor

from analysis.formats.newick import quote_label, replace_leaf_labels


@dataclass(frozen=True)
class Tree:
    """A tree as parallel tuples indexed by node. Node 0 is the root, and parents precede their children."""

    # The root's parent is -1.
    parents: tuple[int, ...]
    # A siglum, or None for a lost ancestor.
    labels: tuple[str | None, ...]
    # Both describe the edge above each node.
    lengths: tuple[float, ...] | None = None
    support: tuple[float | None, ...] | None = None
    # If true, support is a fraction from 0 to 1, displayed as a percentage. Otherwise it is displayed as is.
    support_is_share: bool = True

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.parents]
        for node, parent in enumerate(self.parents[1:], start=1):
            children[parent].append(node)
        return children

    @cached_property
    def members(self) -> list[list[str]]:
        """For each node, the sigla in its subtree, including its own."""
        members = [[] if label is None else [label] for label in self.labels]
        for node in reversed(range(1, len(members))):
            members[self.parents[node]] += members[node]
        return members

    @property
    def group_count(self) -> int:
        return sum(map(bool, self.children[1:]))

    def format_support(self, node: int) -> str:
        """Format the support of `node`. Percentages are rounded down, so that 100 means every tree."""
        value = self.support[node] if self.support and node and self.children[node] else None
        if value is None:
            return ""
        return str(floor(100 * value + 1e-9)) if self.support_is_share else f"{value:.4g}"

    def move_witnesses_to_leaves(self) -> Tree:
        """Make each extant ancestor a leaf on a zero-length branch, and remove lost leaves.

        Most phylogenetic programs require this form.
        """
        retained_nodes = [node for node, members in enumerate(self.members) if members]
        index_by_node = {node: index for index, node in enumerate(retained_nodes)} | {-1: -1}
        forks = {self.parents[node] for node in retained_nodes}
        ancestors = [node for node in retained_nodes if node in forks and self.labels[node] is not None]
        lengths, support = self.lengths, self.support
        return replace(
            self,
            parents=(
                *(index_by_node[self.parents[node]] for node in retained_nodes),
                *(index_by_node[node] for node in ancestors),
            ),
            labels=(
                *(None if n in forks else self.labels[n] for n in retained_nodes),
                *(self.labels[n] for n in ancestors),
            ),
            lengths=lengths and (*(lengths[node] for node in retained_nodes), *[0.0] * len(ancestors)),
            support=support and (*(support[node] for node in retained_nodes), *[None] * len(ancestors)),
        )

    def reroot_at_edge(self, node: int) -> tuple[Tree, list[int]]:
        """Like `reroot_at_node`, but insert a new root at the midpoint of the edge above `node`.

        The original index reported for the new root is `len(self.parents)`.
        """
        if self.parents[node] == 0 and self.labels[0] is None and len(self.children[0]) == 2:
            return self.reroot_at_node(0)
        original_indices = [*range(node), len(self.parents), *range(node, len(self.parents))]
        parents = [parent + (parent >= node) for parent in self.parents]
        parents.insert(node + 1, node)
        lengths, support = self.lengths, self.support
        subdivided_tree = replace(
            self,
            parents=tuple(parents),
            labels=(*self.labels[:node], None, *self.labels[node:]),
            lengths=lengths and (*lengths[:node], *[lengths[node] / 2] * 2, *lengths[node + 1 :]),
            support=support and (*support[: node + 1], *support[node:]),
        )
        tree, order = subdivided_tree.reroot_at_node(node)
        return tree, [original_indices[index] for index in order]

    def reroot_at_node(self, root: int) -> tuple[Tree, list[int]]:
        """Return the same unrooted tree rooted at `root`, and the original index of each of its nodes.

        An unlabelled old root with two children is removed.
        """
        # neighbours[a][b]: the nodes whose parent edges make up the edge between a and b.
        neighbours: list[dict[int, tuple[int, ...]]] = [{} for _ in self.parents]
        for node, parent in enumerate(self.parents[1:], start=1):
            neighbours[node][parent] = neighbours[parent][node] = (node,)
        if root != 0 and self.labels[0] is None and len(self.children[0]) == 2:
            left, right = self.children[0]
            del neighbours[left][0], neighbours[right][0]
            neighbours[left][right] = neighbours[right][left] = (left, right)
        order: list[int] = [root]
        parents = [-1]
        edges: list[tuple[int, ...]] = [()]
        for position, node in enumerate(order):
            for neighbour, edge in neighbours[node].items():
                del neighbours[neighbour][node]
                order.append(neighbour)
                parents.append(position)
                edges.append(edge)
        lengths, support = self.lengths, self.support
        tree = Tree(
            tuple(parents),
            tuple(self.labels[node] for node in order),
            lengths and tuple(sum(lengths[node] for node in edge) for edge in edges),
            support and tuple(_find_first_non_null([support[node] for node in edge]) for edge in edges),
            self.support_is_share,
        )
        return tree, order

    def to_newick(self) -> str:
        """Format as Newick. Support labels the nodes that have no siglum; a fraction becomes a percentage."""
        subtree_newicks = [""] * len(self.parents)
        for node in reversed(range(len(self.parents))):
            children_text = ",".join(subtree_newicks[child] for child in self.children[node])
            text = f"({children_text})" if children_text else ""
            label, support = self.labels[node], self.support[node] if self.support else None
            if label is not None:
                text += quote_label(label)
            elif support is not None:
                text += f"{100 * support if self.support_is_share else support:.6g}"
            if self.lengths and node:
                text += f":{self.lengths[node]:.10g}"
            subtree_newicks[node] = text
        return subtree_newicks[0] + ";"


def format_nexus_trees(sigla: Sequence[str], newicks: Iterable[str], *, rooted: bool = False) -> str:
    """Format trees as a NEXUS file.

    Leaves are numbered through a TRANSLATE table, or a siglum such as 33 would be read as the 33rd taxon.

    Args:
        sigla: The leaf labels of all the trees.
        newicks: Trees from `Tree.to_newick` or `TreeStore.iter_newicks`, with sigla only at the leaves.
        rooted: Mark each tree [&R] instead of [&U].
    """
    number_by_label = {quote_label(siglum): str(number) for number, siglum in enumerate(sigla, start=1)}
    lines = ["#NEXUS", "BEGIN TAXA;", f"  DIMENSIONS NTAX={len(sigla)};"]
    lines += [f"  TAXLABELS {' '.join(number_by_label)};", "END;", "BEGIN TREES;", "  TRANSLATE"]
    lines.append(",\n".join(f"    {number} {label}" for label, number in number_by_label.items()) + ";")
    for number, newick in enumerate(newicks, start=1):
        numbered_newick = replace_leaf_labels(newick, number_by_label)
        lines.append(f"  TREE tree{number} = [&{'R' if rooted else 'U'}] {numbered_newick}")
    return "\n".join([*lines, "END;", ""])


def _find_first_non_null(values: Sequence[float | None]) -> float | None:
    return next((value for value in values if value is not None), None)
