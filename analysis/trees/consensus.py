"""Strict and majority-rule consensus of many unrooted trees."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from analysis.core.arrays import BoolArray, UInt64Array
from analysis.trees.store import FORK, WEAK_FORK, TreeCodes, find_subtree_ends, iter_batches
from analysis.trees.tree import Tree

type HashKeys = UInt64Array


def _generate_witness_keys(witness_mask: BoolArray) -> HashKeys:
    """Return a random key per witness, or 0 if masked out. A group's key is the sum over its witnesses.

    Two groups collide with probability 2^-64.
    """
    return np.random.default_rng(0).integers(1 << 64, size=len(witness_mask), dtype=np.uint64) * witness_mask


def _canonicalize_keys(keys: HashKeys, witness_keys: HashKeys) -> HashKeys:
    """Map both sides of a split to the same key."""
    return np.minimum(keys, witness_keys.sum() - keys)


class InternalBranches:
    """The internal branches of `codes` [tree, position], excluding weak ones, as arrays indexed by branch."""

    def __init__(self, codes: TreeCodes) -> None:
        self.codes = codes
        self.tree_indices, self.fork_positions = np.nonzero(codes == FORK)
        self.end_positions = find_subtree_ends(codes)[self.tree_indices, self.fork_positions]

    def compute_keys(self, witness_mask: BoolArray) -> HashKeys:
        """Return [branch]: the key of each branch's split, restricted to `witness_mask` [witness]."""
        witness_keys = _generate_witness_keys(witness_mask)
        # FORK and WEAK_FORK are negative, so they index the two appended zeros.
        prefix_sums = np.cumsum(np.append(witness_keys, np.zeros(2, np.uint64))[self.codes], axis=1).ravel()
        row_offsets = self.tree_indices * self.codes.shape[1]
        return _canonicalize_keys(
            prefix_sums[row_offsets + self.end_positions] - prefix_sums[row_offsets + self.fork_positions],
            witness_keys,
        )

    def count_shared_splits(self, witness_mask: BoolArray) -> int:
        """Count the non-trivial splits, restricted to `witness_mask` [witness], that every tree has."""
        keys, singleton_keys = self.compute_keys(witness_mask), _generate_witness_keys(witness_mask)
        first_tree_keys = np.setdiff1d(
            keys[self.tree_indices == 0], _canonicalize_keys(singleton_keys, singleton_keys)
        )
        if not len(first_tree_keys):
            return 0
        indices = np.minimum(np.searchsorted(first_tree_keys, keys), len(first_tree_keys) - 1)
        is_match = first_tree_keys[indices] == keys
        presence_matrix = np.zeros((len(self.codes), len(first_tree_keys)), dtype=bool)
        presence_matrix[self.tree_indices[is_match], indices[is_match]] = True
        return int(presence_matrix.all(axis=0).sum())


def count_trees_with_group(
    codes: TreeCodes, sigla: Sequence[str], group: Collection[str], excluded: Collection[str] = ()
) -> int:
    """Count the trees that have a branch with exactly `group` on one side.

    Args:
        codes: [tree, position].
        sigla: The siglum of each witness index.
        group: The sigla on one side of the branch.
        excluded: Sigla that may be on either side.
    """
    witness_mask = np.array([siglum not in excluded for siglum in sigla])
    group_mask = np.array([siglum in group for siglum in sigla]) & witness_mask
    if min(group_mask.sum(), (witness_mask & ~group_mask).sum()) < 2:
        return len(codes)
    witness_keys = _generate_witness_keys(witness_mask)
    key = _canonicalize_keys(witness_keys[group_mask].sum(keepdims=True), witness_keys)
    branch_batches = (InternalBranches(batch) for _, batch in iter_batches(codes))
    return sum(
        len(np.unique(branches.tree_indices[branches.compute_keys(witness_mask) == key]))
        for branches in branch_batches
    )


class SplitCounter:
    """Int64Array the trees of `codes` [tree, position] that have each split. Weak branches are ignored."""

    def __init__(self, codes: TreeCodes, sigla: Sequence[str]) -> None:
        self._codes, self._sigla = codes, sigla
        self._full_mask = np.ones(len(sigla), dtype=bool)
        self._keys = np.empty(0, dtype=np.uint64)
        self._counts = np.empty(0, dtype=np.int64)
        # Where each group first occurs: tree, first position and last position.
        self._first_occurrences = np.empty((0, 3), dtype=np.intp)
        for start, batch in iter_batches(codes):
            branches = InternalBranches(batch)
            keys = branches.compute_keys(self._full_mask)
            occurrences = np.column_stack(
                [branches.tree_indices + start, branches.fork_positions, branches.end_positions]
            )
            self._keys, first_indices, group_indices = np.unique(
                np.concatenate([self._keys, keys]), return_index=True, return_inverse=True
            )
            counts = np.concatenate([self._counts, np.ones(len(keys), dtype=np.int64)])
            self._counts = np.bincount(group_indices, counts).astype(np.int64)
            self._first_occurrences = np.concatenate([self._first_occurrences, occurrences])[first_indices]

    def build_strict_consensus(self, extra_codes: TreeCodes | None = None) -> Tree:
        """Build the tree of the splits that occur in every tree, including those of `extra_codes`."""
        selection_mask = self._counts == len(self._codes)
        if extra_codes is not None and len(extra_codes):
            extra_counter = SplitCounter(extra_codes, self._sigla)
            selection_mask &= np.isin(
                self._keys, extra_counter._keys[extra_counter._counts == len(extra_codes)]
            )
        tree = self._build_tree(selection_mask)
        return Tree(tree.parents, tree.labels)

    def build_strict_code(self) -> TreeCodes:
        """Return the first tree's code, with WEAK_FORK for each branch that some other tree lacks."""
        code = self._codes[0].copy()
        tree_indices, fork_positions, _ = self._first_occurrences[self._counts < len(self._codes)].T
        code[fork_positions[tree_indices == 0]] = WEAK_FORK
        return code

    def build_majority_consensus(self, threshold: float = 0.5) -> Tree:
        """Build the tree of the splits whose frequency exceeds `threshold`, with frequencies as support.

        Below 0.5, splits are added by descending frequency unless they conflict with one already added.
        """
        return self._build_tree(self._counts / len(self._codes) > threshold)

    def _iter_compatible_groups(self, selection_mask: BoolArray) -> Iterator[tuple[list[int], float]]:
        """Yield each accepted split as its side without witness 0, with its frequency."""
        accepted_bitsets: list[int] = []
        for index in np.flatnonzero(selection_mask)[
            np.argsort(-self._counts[selection_mask], kind="stable")
        ].tolist():
            tree, start, end = self._first_occurrences[index]
            entries = self._codes[tree, start : end + 1]
            group_mask = np.zeros_like(self._full_mask)
            group_mask[entries[entries >= 0]] = True
            group_mask ^= group_mask[0]
            bitset = int.from_bytes(np.packbits(group_mask).tobytes())
            frequency = int(self._counts[index]) / len(self._codes)
            if frequency > 0.5 or all(
                bitset & other_bitset in (0, bitset, other_bitset) for other_bitset in accepted_bitsets
            ):
                accepted_bitsets.append(bitset)
                yield np.flatnonzero(group_mask).tolist(), frequency
                if len(accepted_bitsets) == len(self._sigla) - 3:
                    return

    def _build_tree(self, selection_mask: BoolArray) -> Tree:
        groups = sorted(self._iter_compatible_groups(selection_mask), key=lambda group: -len(group[0]))
        # For each witness, the groups that contain it, largest first.
        lineages: list[list[int]] = [[] for _ in self._sigla]
        for index, (witnesses, _) in enumerate(groups):
            for witness in witnesses:
                lineages[witness].append(index)
        nodes: list[tuple[int, str | None, float | None]] = [(-1, None, None)]
        node_by_group: dict[int, int] = {}
        for siglum, lineage in zip(self._sigla, lineages, strict=True):
            parent = 0
            for index in lineage:
                if index not in node_by_group:
                    node_by_group[index] = len(nodes)
                    nodes.append((parent, None, groups[index][1]))
                parent = node_by_group[index]
            nodes.append((parent, siglum, None))
        parents, labels, support = zip(*nodes, strict=True)
        return Tree(parents, labels, support=support)
