"""Rogue witnesses, whose position varies so much among optimal trees that the consensus is unresolved."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from analysis.core.arrays import BoolArray, Int32Array
from analysis.core.formatting import format_count, format_truncated_list
from analysis.core.options import FrozenModel
from analysis.core.terminology import Vocabulary
from analysis.model.matrix import MISSING, Matrix
from analysis.model.sigla import get_siglum_sort_key
from analysis.trees.consensus import HashKeys, InternalBranches
from analysis.trees.store import FORK, TreeCodes, TreeStore, apply_weak_flags, iter_batches, prune_codes
from analysis.trees.tree import Tree

# Rogues are selected on a sample of the trees. The consensus always uses all of them.
_MAX_SAMPLE_CELLS = 50_000
_MAX_COMPARED_CELLS = 3_000_000
_MAX_COMPARED_TREES = 40
_MAX_ROUNDS = 8
_MAX_IDLE_ROUNDS = 2
_MAX_DROP_SETS = 12
_MAX_EXCLUDED_FRACTION = 0.25


class UnstableWitness(FrozenModel):
    siglum: str
    # The number of units at which it has a reading.
    extant: int


class ReducedConsensus(FrozenModel):
    """The strict consensus of the same trees, with the unstable witnesses pruned from each."""

    left_out: tuple[UnstableWitness, ...]
    tree: Tree
    # Outputs of `pack_weak_flags`: the branches of the pruned trees that can have length zero.
    weak: tuple[str, ...]

    def load_pruned_trees(self, store: TreeStore) -> tuple[TreeCodes, list[str]]:
        """Return the codes of the stored trees without the unstable witnesses, and the remaining sigla."""
        witness_mask = ~np.isin(store.sigla, self.sigla)
        codes = np.concatenate(
            [prune_codes(batch, witness_mask) for _, batch in iter_batches(store.load_codes())]
        )
        return apply_weak_flags(codes, self.weak), [
            siglum for siglum in store.sigla if siglum not in self.sigla
        ]

    @property
    def sigla(self) -> tuple[str, ...]:
        return tuple(witness.siglum for witness in self.left_out)

    def is_better_resolved_than(self, strict_consensus: Tree) -> bool:
        """Return whether this tree has enough additional groups to be shown before `strict_consensus`."""
        return self.tree.group_count >= 1.25 * strict_consensus.group_count

    def format_summary(self, strict_consensus: Tree, vocabulary: Vocabulary) -> str:
        is_singular = len(self.left_out) == 1
        return (
            f"{format_count(len(self.left_out), vocabulary.witness, vocabulary.witnesses)} "
            f"({format_truncated_list(self.sigla)}) {'fits' if is_singular else 'fit'} equally well in "
            f"several places; leaving {'it' if is_singular else 'them'} out takes the consensus from "
            f"{strict_consensus.group_count} to {format_count(self.tree.group_count, 'group')}."
        )


class TreePruner(Protocol):
    """Prunes trees, and marks as weak the branches that the remaining witnesses' readings do not support.

    The flags of the unpruned trees cannot be reused: a fragment that subdivides a branch weakens both halves.
    """

    def prune_and_collapse(self, codes: TreeCodes, witness_mask: BoolArray) -> TreeCodes:
        """Restrict `codes` to `witness_mask`, with WEAK_FORK for each branch that can have length zero."""


def _compute_drop_penalty(witness_count: int) -> float:
    """Return the number of groups that must be gained per dropped witness; more in a large tradition."""
    return min(witness_count / 25, 1.5)


def find_stable_witnesses(shuffled_codes: TreeCodes, pruner: TreePruner) -> BoolArray:
    """Return a mask [witness] of the witnesses to keep.

    Args:
        shuffled_codes: [tree, position], in random order, because only the first trees are sampled.
    """
    witness_count = (shuffled_codes.shape[1] + 3) // 2
    drop_penalty = _compute_drop_penalty(witness_count)
    sample = shuffled_codes[: max(_MAX_SAMPLE_CELLS // shuffled_codes.shape[1], 50)]
    witness_mask = _select_witnesses_greedily(
        InternalBranches(np.maximum(sample, FORK)), witness_count, drop_penalty
    )
    if witness_mask.all():
        return witness_mask

    def count_supported_groups(witness_mask: BoolArray) -> int:
        return InternalBranches(pruner.prune_and_collapse(sample, witness_mask)).count_shared_splits(
            witness_mask[witness_mask]
        )

    shared_count = count_supported_groups(witness_mask)
    for witness in np.flatnonzero(~witness_mask).tolist():
        if (
            shared_count
            - (candidate_count := count_supported_groups(_include_witness(witness_mask, witness)))
            < drop_penalty
        ):
            witness_mask, shared_count = _include_witness(witness_mask, witness), candidate_count
    return witness_mask


def build_reduced_consensus(
    matrix: Matrix, strict_consensus: Tree, tree: Tree, weak_flags: Sequence[str]
) -> ReducedConsensus | None:
    """Return the reduced consensus, or None if it gains too few groups per dropped witness.

    Args:
        strict_consensus: The strict consensus of the unpruned trees.
        tree: The strict consensus of the pruned trees.
        weak_flags: Outputs of `pack_weak_flags` for the pruned trees.
    """
    retained_sigla = set(tree.labels)
    unstable_witnesses = [
        UnstableWitness(siglum=siglum, extant=int((matrix.states[:, witness] != MISSING).sum()))
        for witness, siglum in enumerate(matrix.sigla)
        if siglum not in retained_sigla
    ]
    if tree.group_count - strict_consensus.group_count < _compute_drop_penalty(len(matrix.sigla)) * len(
        unstable_witnesses
    ):
        return None
    unstable_witnesses.sort(key=lambda witness: get_siglum_sort_key(witness.siglum))
    return ReducedConsensus(left_out=tuple(unstable_witnesses), tree=tree, weak=tuple(weak_flags))


def _select_witnesses_greedily(
    sample: InternalBranches, witness_count: int, drop_penalty: float
) -> BoolArray:
    """Greedily remove drop sets (Pattengale et al. 2011), since a group may need several removals."""
    min_witness_count = max(witness_count - max(int(_MAX_EXCLUDED_FRACTION * witness_count), 1), 4)

    def compute_score(witness_mask: BoolArray) -> float:
        return (
            sample.count_shared_splits(witness_mask) + drop_penalty * int(witness_mask.sum())
            if witness_mask.sum() >= min_witness_count
            else -1
        )

    tree_count = min(_MAX_COMPARED_TREES, max(_MAX_COMPARED_CELLS // witness_count**2, 8))
    witness_mask = np.ones(witness_count, dtype=bool)
    best_score = compute_score(witness_mask)
    rng, idle_rounds = np.random.default_rng(0), 0
    for _ in range(_MAX_ROUNDS):
        split_bitsets = [
            _compute_split_bitsets(sample, tree, witness_mask)
            for tree in rng.permutation(len(sample.codes))[:tree_count]
        ]
        scored_drop_sets = [
            (compute_score(witness_mask & ~drop_set), drop_set)
            for drop_set in _find_drop_sets(
                split_bitsets, witness_mask, int(witness_mask.sum()) - min_witness_count
            )
        ]
        gains = [
            ((score - best_score) / drop_set.sum(), drop_set)
            for score, drop_set in scored_drop_sets
            if score > best_score
        ]
        idle_rounds = 0 if gains else idle_rounds + 1
        if idle_rounds == _MAX_IDLE_ROUNDS:
            break
        for _, drop_set in sorted(gains, key=lambda gain: -gain[0]):
            if (score := compute_score(witness_mask & ~drop_set)) > best_score:
                witness_mask, best_score = witness_mask & ~drop_set, score
        for witness in np.flatnonzero(~witness_mask).tolist() if gains else ():
            if (score := compute_score(_include_witness(witness_mask, witness))) >= best_score:
                witness_mask, best_score = _include_witness(witness_mask, witness), score
    return witness_mask


def _include_witness(witness_mask: BoolArray, witness: int) -> BoolArray:
    return witness_mask | (np.arange(len(witness_mask)) == witness)


def _pack_bitsets(rows: BoolArray) -> HashKeys:
    return np.packbits(np.pad(rows, ((0, 0), (0, -rows.shape[1] % 64))), axis=1).view(np.uint64)


def _count_bits(bitsets: HashKeys, axis: int = -1) -> Int32Array:
    return np.bitwise_count(bitsets).sum(axis=axis, dtype=np.int32)


def _compute_split_bitsets(sample: InternalBranches, tree: int, witness_mask: BoolArray) -> HashKeys:
    """Return [branch, word]: the witnesses of `witness_mask` on one side of each branch of `tree`."""
    tree_mask = sample.tree_indices == tree
    leaf_positions = np.argsort(sample.codes[tree])[-len(witness_mask) :]
    return _pack_bitsets(
        (leaf_positions > sample.fork_positions[tree_mask, None])
        & (leaf_positions <= sample.end_positions[tree_mask, None])
        & witness_mask
    )


def _find_drop_sets(split_bitsets: Sequence[HashKeys], witness_mask: BoolArray, max_size: int) -> BoolArray:
    """Return [drop set, witness]: witnesses whose removal makes a split of the first tree common to all."""
    first_splits, full_bitset = split_bitsets[0], _pack_bitsets(witness_mask[None])
    drop_sets = np.zeros_like(first_splits)
    for other_splits in split_bitsets[1:]:
        candidate_sides = np.concatenate([other_splits, other_splits ^ full_bitset])
        drop_sets |= (
            first_splits
            ^ candidate_sides[
                _count_bits(first_splits.T[:, :, None] ^ candidate_sides.T[:, None], 0).argmin(axis=1)
            ]
        )
    # A drop set must leave two witnesses on either side.
    remaining_counts = np.minimum(
        _count_bits(first_splits & ~drop_sets), _count_bits(full_bitset & ~first_splits & ~drop_sets)
    )
    drop_sets = drop_sets[
        (remaining_counts > 1) & (_count_bits(drop_sets) > 0) & (_count_bits(drop_sets) <= max_size)
    ]
    candidates = np.unique(drop_sets, axis=0)
    recovered_counts = (_count_bits(drop_sets[:, None] & ~candidates) == 0).sum(axis=0)
    top_candidates = candidates[
        np.argsort(-recovered_counts / _count_bits(candidates), kind="stable")[:_MAX_DROP_SETS]
    ]
    return np.unpackbits(top_candidates.view(np.uint8), axis=1, count=len(witness_mask)).astype(bool)
