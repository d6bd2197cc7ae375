"""Comparison of trees from different methods. Every tree is treated as unrooted."""

from collections.abc import Collection, Iterable, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np

from analysis.coherence.diagram import Diagram
from analysis.core.arrays import Int64Array
from analysis.model.matrix import Matrix
from analysis.model.sigla import get_siglum_sort_key
from analysis.trees.fit import compute_unit_fits
from analysis.trees.tree import Tree

type Group = frozenset[str]
type GroupStatus = Literal["recovered", "unresolved", "contradicted", "not testable"]


class RobinsonFouldsDistance(NamedTuple):
    """Robinson and Foulds (1981): the splits in only one of two trees, out of the sum of their splits."""

    differing_count: int
    total_count: int
    witness_count: int

    @property
    def normalized_distance(self) -> float:
        return self.differing_count / self.total_count if self.total_count else 0.0


class IncompatibleUnit(NamedTuple):
    key: str
    name: str
    type: str
    extra_steps: int


class TreeFit(NamedTuple):
    # Unweighted number of changes in the units whose weight is not zero.
    length: int
    incompatible_units: list[IncompatibleUnit]


def find_shared_witnesses(trees: Iterable[Tree]) -> Group:
    return frozenset.intersection(*(frozenset(tree.members[0]) for tree in trees))


def get_smaller_side(members: Iterable[str], witnesses: Group) -> Group:
    """Return the smaller side of `witnesses` split by `members`; on a tie, that of the least siglum."""
    side = witnesses.intersection(members)
    if 2 * len(side) == len(witnesses) and witnesses:
        return side if min(witnesses) in side else witnesses - side
    return side if 2 * len(side) < len(witnesses) else witnesses - side


def extract_groups(tree: Tree, witnesses: Group) -> set[Group]:
    """Return the smaller side of each internal branch of `tree`, restricted to `witnesses`."""
    sides = (get_smaller_side(members, witnesses) for members in tree.members if len(members) > 1)
    return {side for side in sides if len(side) > 1}


def compute_robinson_foulds(first_tree: Tree, second_tree: Tree) -> RobinsonFouldsDistance:
    witnesses = find_shared_witnesses([first_tree, second_tree])
    first_groups = extract_groups(first_tree, witnesses)
    second_groups = extract_groups(second_tree, witnesses)
    return RobinsonFouldsDistance(
        len(first_groups ^ second_groups), len(first_groups) + len(second_groups), len(witnesses)
    )


def find_shared_groups(trees: Sequence[Tree]) -> list[list[str]]:
    witnesses = find_shared_witnesses(trees)
    return _sort_groups(set.intersection(*(extract_groups(tree, witnesses) for tree in trees)))


def _sort_groups(groups: Iterable[Group]) -> list[list[str]]:
    sorted_groups = [sorted(group, key=get_siglum_sort_key) for group in groups]
    return sorted(sorted_groups, key=lambda group: (len(group), [*map(get_siglum_sort_key, group)]))


def classify_groups(tree: Tree, groups: Iterable[Collection[str]]) -> list[GroupStatus]:
    """Classify each group, ignoring members that `tree` lacks. "recovered" means that it is a split."""
    witnesses = frozenset(tree.members[0])
    tree_groups = extract_groups(tree, witnesses)

    def classify_group(group: Group) -> GroupStatus:
        if len(group) < 2:
            return "not testable"
        if group in tree_groups:
            return "recovered"
        has_conflict = any(
            group & tree_group and group - tree_group and tree_group - group for tree_group in tree_groups
        )
        return "contradicted" if has_conflict else "unresolved"

    return [classify_group(get_smaller_side(group, witnesses)) for group in groups]


def compute_tree_fit(tree: Tree, matrix: Matrix) -> TreeFit:
    """Return the tree length and the incompatible units: those that need more than their minimum steps."""
    fits = compute_unit_fits(tree, matrix)
    incompatible_units = [
        IncompatibleUnit(fit.key, fit.name, ", ".join(unit.types), fit.extra_steps)
        for fit, unit in zip(fits, matrix.units, strict=True)
        if fit.extra_steps and fit.weight
    ]
    return TreeFit(sum(fit.steps for fit in fits if fit.weight), incompatible_units)


def build_flow_tree(diagram: Diagram) -> Tree:
    """Make each witness a child of its first potential ancestor. A cycle is broken at its first witness."""
    copies_by_exemplar: dict[str, list[str]] = {siglum: [] for siglum in diagram.places}
    exemplar_by_copy = {edge.target: edge.source for edge in diagram.edges if edge.kind == "main"}
    for siglum in copies_by_exemplar:
        visited = {siglum}
        ancestor = exemplar_by_copy.get(siglum)
        while ancestor and ancestor not in visited:
            visited.add(ancestor)
            ancestor = exemplar_by_copy.get(ancestor)
        if ancestor == siglum:
            del exemplar_by_copy[siglum]
    for copy, source in exemplar_by_copy.items():
        copies_by_exemplar[source].append(copy)
    roots = [siglum for siglum in copies_by_exemplar if siglum not in exemplar_by_copy]
    nodes: list[tuple[int, str | None]] = [(-1, roots[0] if len(roots) == 1 else None)]
    for node, (_, label) in enumerate(nodes):
        nodes += [(node, copy) for copy in (roots if label is None else copies_by_exemplar[label])]
    parents, labels = zip(*nodes, strict=True)
    return Tree(parents, labels)


def find_shared_pairs(first_tree: Tree, second_tree: Tree) -> list[list[str]]:
    """Return the pairs adjacent in both trees: parent and child, or children of the same lost node."""

    def collect_pairs(tree: Tree) -> set[Group]:
        adjacent_pairs: set[Group] = set()
        for label, children in zip(tree.labels, tree.children, strict=True):
            # A large polytomy in a consensus only shows that the trees disagree.
            if label is None and len(children) > 3:
                continue
            child_labels = [name for child in children if (name := tree.labels[child]) is not None]
            adjacent_pairs.update(
                map(
                    frozenset,
                    [(label, name) for name in child_labels] if label else combinations(child_labels, 2),
                )
            )
        return adjacent_pairs

    return _sort_groups(collect_pairs(first_tree) & collect_pairs(second_tree))


def compute_path_lengths(tree: Tree, sigla: Sequence[str]) -> Int64Array:
    """Return [witness, witness]: the number of edges between each two of `sigla`."""
    lengths = np.zeros((len(tree.parents),) * 2, dtype=np.int64)
    for node, parent in enumerate(tree.parents[1:], start=1):
        lengths[node, :node] = lengths[:node, node] = lengths[parent, :node] + 1
    nodes = [tree.labels.index(siglum) for siglum in sigla]
    return lengths[np.ix_(nodes, nodes)]


def compute_sign_similarity(first_tree: Tree, second_tree: Tree) -> float:
    """Return how often the trees agree on which of two witnesses is nearer to a third.

    This is the average sign similarity of Roos and Heikkilä (2009), from 0 to 1.
    """
    sigla = sorted(find_shared_witnesses([first_tree, second_tree]))
    witness_count, total_difference = len(sigla), 0
    for witness, rows in enumerate(
        zip(compute_path_lengths(first_tree, sigla), compute_path_lengths(second_tree, sigla), strict=True)
    ):
        first_signs, second_signs = (np.sign(row[:, None] - row) for row in np.delete(rows, witness, axis=1))
        total_difference += int(np.abs(first_signs - second_signs).sum())
    return 1 - total_difference / (2 * witness_count * (witness_count - 1) * (witness_count - 2))
