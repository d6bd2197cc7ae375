"""Slow reference parsimony, independent of the engine. A tree is nested tuples of witness indices."""

import random
from fractions import Fraction

import dendropy
import numpy as np

from analysis.model.matrix import MISSING, apply_selection
from tests.builders import build_collation


def generate_random_matrix(
    seed, witness_count, unit_count, *, max_readings=4, weights=None, mutation_rate=0.35
):
    """Simulate copied witnesses with lacunae and ambiguous cells; every third seed adds a duplicate."""
    rng = random.Random(seed)
    alphabets = [[f"r{state}" for state in range(rng.randint(2, max_readings))] for _ in range(unit_count)]
    texts = [[labels[0] for labels in alphabets]]
    for _ in range(witness_count - 1):
        pairs = zip(rng.choice(texts), alphabets, strict=True)
        texts.append([rng.choice(labels) if rng.random() < mutation_rate else cell for cell, labels in pairs])
    for text in texts:
        for unit, labels in enumerate(alphabets):
            if (variate := rng.random()) < 0.16:
                text[unit] = "?" if variate < 0.08 else "/".join(sorted(rng.sample(labels, 2)))
    if seed % 3 == 0:
        texts[-1] = texts[0]
    rows = {f"w{index}": text for index, text in enumerate(texts)}
    return apply_selection(
        build_collation(rows, weights and [rng.choice(weights) for _ in range(unit_count)])
    )


class ReferenceScorer:
    def __init__(self, matrix):
        self.sigla = matrix.sigla
        self.weights = [Fraction(str(weight)) for weight in matrix.weights.tolist()]
        state_count = max(len(unit.readings) for unit in matrix.units) or 1
        states = matrix.states.T[:, :, None]
        # Shape (witness_count, unit_count, state_count).
        self.allowed_mask = (states == np.arange(state_count)) | (states == MISSING)
        for (unit, witness), candidates in matrix.candidates.items():
            self.allowed_mask[witness, unit, list(candidates)] = True
        self._cache = {}

    def _compute_state_sets(self, tree):
        """Return (state sets, steps) by Hartigan's generalisation of Fitch's rule to multifurcations."""
        if isinstance(tree, int):
            return self.allowed_mask[tree], 0
        if tree not in self._cache:
            child_results = [self._compute_state_sets(child) for child in tree]
            state_counts = sum(states.astype(int) for states, _ in child_results)
            max_counts = state_counts.max(axis=1)
            self._cache[tree] = (
                state_counts == max_counts[:, None],
                sum(steps for _, steps in child_results) + len(tree) - max_counts,
            )
        return self._cache[tree]

    def count_steps(self, tree):
        return self._compute_state_sets(tree)[1]

    def compute_length(self, tree):
        return sum(
            weight * steps
            for weight, steps in zip(self.weights, self.count_steps(tree).tolist(), strict=True)
        )

    def parse_newick(self, newick):
        def convert_node(node):
            return tuple(map(convert_node, node.child_nodes())) or self.sigla.index(node.taxon.label)

        return convert_node(
            dendropy.Tree.get(data=newick, schema="newick", case_sensitive_taxon_labels=True).seed_node
        )

    def find_supported_groups(self, tree):
        """Return the groups whose branch cannot be contracted without lengthening `tree`."""
        length = self.compute_length(tree)
        required_groups = [
            group
            for group, contracted_tree in _iter_contractions(tree)
            if self.compute_length(contracted_tree) > length
        ]
        return frozenset(_canonicalize_split(group, len(self.sigla)) for group in required_groups)

    def enumerate_trees(self):
        trees = [(0, *tree) for tree in _enumerate_rooted_trees(len(self.sigla) - 1)]
        return trees, np.array([self.count_steps(tree) for tree in trees]) @ np.array(
            self.weights, dtype=float
        )

    def list_groups(self, tree):
        return frozenset(_canonicalize_split(group, len(self.sigla)) for group, _ in _iter_contractions(tree))

    def search_exhaustively(self):
        """Return the shortest length, and the shortest trees as sets of supported groups."""
        trees, lengths = self.enumerate_trees()
        shortest_trees = [trees[index] for index in np.flatnonzero(lengths < lengths.min() + 1e-9)]
        return self.compute_length(shortest_trees[0]), {
            self.find_supported_groups(tree) for tree in shortest_trees
        }

    def extract_tree_groups(self, tree):
        """Return the groups of an `analysis.trees.tree.Tree`."""
        return self.list_groups(self.parse_newick(tree.to_newick()))


def list_leaves(tree):
    return [tree] if isinstance(tree, int) else [leaf for child in tree for leaf in list_leaves(child)]


def _canonicalize_split(group, witness_count):
    return frozenset(range(witness_count)).difference(group) if 0 in group else frozenset(group)


def _iter_contractions(tree):
    for index, child in enumerate(tree):
        if not isinstance(child, int):
            yield list_leaves(child), (*tree[:index], *child, *tree[index + 1 :])
            for group, contracted_tree in _iter_contractions(child):
                yield group, (*tree[:index], contracted_tree, *tree[index + 1 :])


def _enumerate_rooted_trees(last_leaf):
    return (
        [1]
        if last_leaf == 1
        else [
            new_tree
            for tree in _enumerate_rooted_trees(last_leaf - 1)
            for new_tree in _iter_insertions(tree, last_leaf)
        ]
    )


def _iter_insertions(tree, leaf):
    yield tree, leaf
    if not isinstance(tree, int):
        left, right = tree
        yield from ((new_tree, right) for new_tree in _iter_insertions(left, leaf))
        yield from ((left, new_tree) for new_tree in _iter_insertions(right, leaf))
