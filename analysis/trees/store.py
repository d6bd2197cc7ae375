"""Compressed storage for thousands of binary trees on the same witnesses, with fast random access."""

import base64
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import BoolArray, FloatArray, IndexArray, Int16Array
from analysis.core.options import FrozenModel
from analysis.formats.newick import quote_label
from analysis.trees.tree import Tree

# A tree code lists the nodes in preorder, without the root: a witness index, FORK or WEAK_FORK for each.
# The root has three children and every other internal node two, so a code has 2 * witness_count - 3 entries.
FORK = -1
# An internal node whose parent branch can have length zero.
WEAK_FORK = -2

TREES_PER_BLOCK = 250
_BATCH_CELL_COUNT = 1 << 20

# [tree, position], or [position] for a single tree.
type TreeCodes = Int16Array


def pack_array(array: NDArray[np.generic], dtype: str) -> str:
    """Encode `array` as `dtype`, compressed and in base64. The shape is not stored."""
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes(), 2)).decode()


def unpack_array(text: str, dtype: str, width: int) -> NDArray:
    """Decode the output of `pack_array` to a read-only array [row, width]."""
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).reshape(-1, width)


def pack_codes(codes: TreeCodes) -> list[str]:
    """Encode `codes` [tree, position] in blocks of TREES_PER_BLOCK trees."""
    offsets = range(0, len(codes), TREES_PER_BLOCK)
    return [pack_array(codes[start : start + TREES_PER_BLOCK], "<i2") for start in offsets]


def unpack_codes(blocks: Sequence[str], witness_count: int) -> TreeCodes:
    """Decode the output of `pack_codes` to one array [tree, position]."""
    empty_codes = np.empty((0, 2 * witness_count - 3), dtype=np.int16)
    return np.concatenate(
        [empty_codes, *(unpack_array(block, "<i2", empty_codes.shape[1]) for block in blocks)]
    )


def pack_lengths(lengths: FloatArray) -> dict[str, Any]:
    """Encode `lengths` [tree, position] as the `lengths` and `length_type` fields of a TreeBlock."""
    dtype = "<u2" if lengths.max() < 1 << 16 and (lengths == np.floor(lengths)).all() else "<f8"
    return {"lengths": pack_array(lengths, dtype), "length_type": dtype}


def pack_weak_flags(codes: TreeCodes) -> str:
    """Encode which entries of `codes` [tree, position] are WEAK_FORK."""
    return pack_array(np.packbits(codes == WEAK_FORK, axis=1), "u1")


def apply_weak_flags(codes: TreeCodes, packed_flags: Sequence[str]) -> TreeCodes:
    """Return `codes` with WEAK_FORK wherever the concatenated outputs of `pack_weak_flags` have it."""
    width = codes.shape[1]
    bits = np.concatenate([unpack_array(text, "u1", (width + 7) // 8) for text in packed_flags])
    return np.where(np.unpackbits(bits, axis=1, count=width), np.int16(WEAK_FORK), codes)


class TreeBlock(FrozenModel):
    codes: str
    lengths: str
    length_type: Literal["<u2", "<f8"]

    @classmethod
    def from_arrays(cls, codes: TreeCodes, lengths: FloatArray) -> TreeBlock:
        return cls(codes=pack_array(codes, "<i2"), **pack_lengths(lengths))


class TreeStore(FrozenModel):
    sigla: tuple[str, ...]
    # Every block but the last holds TREES_PER_BLOCK trees.
    blocks: tuple[TreeBlock, ...]

    def load_tree(self, index: int) -> Tree:
        code = self._load_code(index)
        block = self.blocks[index // TREES_PER_BLOCK]
        lengths = unpack_array(block.lengths, block.length_type, len(code))
        parents, labels = _decode_tree(code, self.sigla, collapse=False)
        return Tree(parents, labels, (0.0, *lengths[index % TREES_PER_BLOCK].astype(float).tolist()))

    def load_collapsed_tree(self, index: int) -> Tree:
        """Return tree `index` without the branches that can have length zero."""
        return Tree(*_decode_tree(self._load_code(index), self.sigla, collapse=True))

    def iter_newicks(self) -> Iterator[str]:
        """Yield every tree as Newick, fully resolved and without branch lengths.

        Vectorised per block, because building a `Tree` for each of thousands of trees is slow.
        """
        tokens = np.array([*map(quote_label, self.sigla), "(", "("], dtype=object)
        for block in self.blocks:
            codes = self._unpack_block(block)
            closed_fork_counts = _count_closed_forks(codes)
            suffixes = np.array(
                [")" * count + "," for count in range(closed_fork_counts.max() + 1)] + [""], dtype=object
            )
            parts = np.empty((*codes.shape, 2), dtype=object)
            parts[..., 0] = tokens[codes]
            parts[..., 1] = suffixes[np.where(codes < 0, -1, closed_fork_counts)]
            for row in parts.reshape(len(codes), -1).tolist():
                yield "(" + "".join(row)[:-1] + ");"

    def load_codes(self) -> TreeCodes:
        return unpack_codes([block.codes for block in self.blocks], len(self.sigla))

    def _unpack_block(self, block: TreeBlock) -> TreeCodes:
        return unpack_array(block.codes, "<i2", 2 * len(self.sigla) - 3)

    def _load_code(self, index: int) -> list[int]:
        if index < 0:
            raise IndexError(index)
        return self._unpack_block(self.blocks[index // TREES_PER_BLOCK])[index % TREES_PER_BLOCK].tolist()


def iter_batches(codes: TreeCodes) -> Iterator[tuple[int, TreeCodes]]:
    """Yield (index of the first tree, batch of `codes`), in batches that limit memory use."""
    batch_size = max(_BATCH_CELL_COUNT // codes.shape[1], 1)
    return ((start, codes[start : start + batch_size]) for start in range(0, len(codes), batch_size))


def find_subtree_ends(codes: TreeCodes) -> IndexArray:
    """Return [tree, position]: the position of the last witness in the subtree that starts there."""
    # Read backwards, a code is a postfix expression: a fork joins the two subtrees on top of a stack.
    is_fork = np.ascontiguousarray(codes.T[::-1] < 0)
    stack_depths = np.cumsum(np.where(is_fork, -1, 1), axis=0)
    top_indices = stack_depths * len(codes) + np.arange(len(codes))
    stacks = np.zeros(top_indices.max() + 1, dtype=np.intp)
    ends = np.empty(top_indices.shape, dtype=np.intp)
    for position, top_index, forks in zip(reversed(range(len(ends))), top_indices, is_fork, strict=True):
        ends[position] = stacks[top_index] = np.where(forks, stacks[top_index], position)
    return ends.T


def prune_codes(codes: TreeCodes, witness_mask: BoolArray) -> TreeCodes:
    """Restrict the trees to `witness_mask` [witness]. Witnesses are renumbered, and no fork is weak."""
    retained_mask = np.append(witness_mask, [False, False])[codes]
    prefix_counts, ends = np.cumsum(retained_mask, axis=1), find_subtree_ends(codes)
    tree_indices, forks = np.nonzero(codes < 0)
    start, middle, end = (
        prefix_counts[tree_indices, positions]
        for positions in (forks, ends[tree_indices, forks + 1], ends[tree_indices, forks])
    )
    retained_forks = np.zeros_like(retained_mask)
    retained_forks[tree_indices, forks] = (start < middle) & (middle < end)
    # If the root is left with fewer than three children, merge the first forks into it.
    excess_fork_counts = retained_forks.sum(axis=1, keepdims=True) - (witness_mask.sum() - 3)
    retained_mask |= retained_forks & (np.cumsum(retained_forks, axis=1) > excess_fork_counts)
    new_indices = np.append(np.cumsum(witness_mask) - 1, [FORK, FORK]).astype(np.int16)
    return new_indices[codes[retained_mask]].reshape(len(codes), -1)


def _count_closed_forks(codes: TreeCodes) -> IndexArray:
    """Return [tree, position]: the number of forks whose subtree ends at that position."""
    tree_indices, forks = np.nonzero(codes < 0)
    end_indices = tree_indices * codes.shape[1] + find_subtree_ends(codes)[tree_indices, forks]
    return np.bincount(end_indices, minlength=codes.size).reshape(codes.shape)


def _decode_tree(
    code: Sequence[int], sigla: Sequence[str], *, collapse: bool
) -> tuple[tuple[int, ...], tuple[str | None, ...]]:
    parents = [-1]
    labels: list[str | None] = [None]
    parent_stack = [0, 0, 0]
    for entry in code:
        node = parent_stack.pop()
        if not (collapse and entry == WEAK_FORK):
            parents.append(node)
            labels.append(sigla[entry] if entry >= 0 else None)
            node = len(parents) - 1
        if entry < 0:
            parent_stack += [node, node]
    return tuple(parents), tuple(labels)
