"""Random tree generators, and a reference implementation of split extraction."""

import random

import numpy as np

from analysis.trees.store import FORK, WEAK_FORK, TreeBlock, TreeStore
from analysis.trees.tree import Tree


def generate_random_store(seed, witness_count, tree_count, weak_rate=0.2):
    """Generate perturbations of one random tree, so that the trees share some splits."""
    rng = random.Random(seed)

    def generate_code(members):
        if len(members) == 1:
            return members
        split_index = rng.randrange(1, len(members))
        return [FORK, *generate_code(members[:split_index]), *generate_code(members[split_index:])]

    base_code = [0, *generate_code(rng.sample(range(1, witness_count), witness_count - 1))[1:]]
    codes = np.array([base_code] * tree_count, dtype=np.int16)
    for row in codes:
        if rng.random() < 0.15:
            row[:] = [0, *generate_code(row[row > 0].tolist())[1:]]
        i, j = rng.sample(np.flatnonzero(row > 0).tolist()[:5], 2)
        row[[i, j]] = row[[j, i]]
        row[(row < 0) & (np.array([rng.random() for _ in row]) < weak_rate / 4)] = WEAK_FORK
    sigla = tuple(f"w{index}" for index in range(witness_count))
    return TreeStore(sigla=sigla, blocks=(TreeBlock.from_arrays(codes, np.ones(codes.shape)),))


def generate_random_stemma(seed, sigla, lost_count):
    """Generate a tree with polytomies, extant ancestors and lost leaves."""
    rng = random.Random(seed)
    labels = [*sigla, *[None] * lost_count]
    labels.sort(key=lambda label: rng.random() - 0.7 * (label is None))
    return Tree(
        (-1, *(rng.randrange(min(node, lost_count + 1)) for node in range(1, len(labels)))), tuple(labels)
    )


def extract_splits(tree, sigla=None):
    all_sigla = frozenset(sigla or tree.members[0])
    sides = (all_sigla.intersection(members) for members in tree.members)
    return {frozenset({side, all_sigla - side}) for side in sides if 1 < len(side) < len(all_sigla) - 1}
