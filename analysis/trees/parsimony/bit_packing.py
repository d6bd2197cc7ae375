"""Bit packing of units in the layout that the kernels read.

A row holds one state set per unit. It is a sequence of blocks, and a block is a sequence of 256-bit
vectors. A plain block has 256 units and one vector per state. A folded block has 64 units and four states
per vector. Units are sorted by state count, so that a few units with many readings do not widen the rest.

A block's weights are stored as layers, each a mask and a multiplier. A unit's weight is the sum of the
multipliers of the masks that include it.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from analysis.core.arrays import BoolArray, IndexArray, Int64Array, UInt64Array
from analysis.model.matrix import MISSING
from analysis.trees.parsimony.characters import CharacterMatrix

MAX_FORBIDDEN_GROUPS = 60

_WORD_BITS = 64
_WORDS_PER_VECTOR = 4
SLOTS_PER_BLOCK = _WORDS_PER_VECTOR * _WORD_BITS
# Fixed cost of processing a block, measured in vectors.
_BLOCK_OVERHEAD = 2


class BlockLayout(NamedTuple):
    vector_count: int
    layer_count: int


@dataclass(frozen=True, eq=False)
class PackedCharacters:
    # Shape (witness_count, word_count).
    state_sets: UInt64Array
    blocks: tuple[BlockLayout, ...]
    # The folded blocks come first.
    folded_block_count: int
    # Shape (layer_count, 5): four mask words and the multiplier.
    weight_layers: UInt64Array
    median_weight: int
    # The units with a weight, including those of forced groups.
    characters: CharacterMatrix
    # For each of those units except forced groups: SLOTS_PER_BLOCK * block index + bit index.
    slots: Int64Array
    # Cost of violating a constraint; greater than the length of any tree.
    penalty: int
    forced_count: int = 0
    forbidden_count: int = 0

    def add_constraints(self, forced_masks: BoolArray, forbidden_masks: BoolArray) -> PackedCharacters:
        """Return a copy with extra blocks for the groups. Masks have shape (group_count, witness_count)."""
        no_candidates = self.characters.candidates[:0]
        forced_characters = CharacterMatrix(
            forced_masks.astype(np.int16), no_candidates, np.full(len(forced_masks), self.penalty)
        )
        forbidden_characters = CharacterMatrix(
            forbidden_masks.astype(np.int16), no_candidates, np.zeros(len(forbidden_masks), np.int64)
        )
        state_sets, layers = [self.state_sets], [self.weight_layers]
        for groups in (forced_characters, forbidden_characters):
            for start in range(0, len(groups.weights), SLOTS_PER_BLOCK):
                units = np.arange(len(groups.weights))[start : start + SLOTS_PER_BLOCK]
                state_sets.append(_pack_states(groups, units, 2, is_folded=False))
                layers.append(_pack_weights(groups.weights[units]))
        base_characters = self.characters
        return replace(
            self,
            state_sets=np.hstack(state_sets),
            weight_layers=np.vstack(layers),
            blocks=self.blocks + (BlockLayout(2, 1),) * (len(state_sets) - 1),
            characters=CharacterMatrix(
                np.vstack([base_characters.states, forced_characters.states]),
                base_characters.candidates,
                np.append(base_characters.weights, forced_characters.weights),
            ),
            forced_count=len(forced_masks),
            forbidden_count=len(forbidden_masks),
        )

    @property
    def baseline_length(self) -> int:
        """The weight of the one step that each forced group needs; excluded from tree lengths."""
        return self.forced_count * self.penalty

    @property
    def layer_block_indices(self) -> IndexArray:
        return np.repeat(np.arange(len(self.blocks)), [block.layer_count for block in self.blocks])

    @property
    def row_cost(self) -> int:
        """Approximate nanoseconds per row operation."""
        return 10 + (self.state_sets.shape[1] // _WORDS_PER_VECTOR + 2 * len(self.weight_layers)) * 2 // 3


def pack_characters(characters: CharacterMatrix, *, merge_duplicates: bool = True) -> PackedCharacters:
    """Pack `characters` for the kernels.

    Args:
        characters: The units to pack.
        merge_duplicates: Allow identical units to be merged. Pass False if `slots` must correspond to the
            units of `characters`.
    """
    median_weight = int(np.median(characters.weights)) if len(characters.weights) else 1
    # Unequal weights need more layers, so merge only if that at least halves the unit count.
    if merge_duplicates and 2 * len((merged_characters := characters.merge_duplicates()).weights) <= len(
        characters.weights
    ):
        characters = merged_characters
    attestation = characters.attestation
    state_counts = np.where(attestation > 0, np.arange(1, attestation.shape[1] + 1), 0).max(axis=1)
    order = np.lexsort((characters.weights, -state_counts))
    folded_block_count = _count_folded_blocks(state_counts[order][::_WORD_BITS].tolist() or [1])
    offsets = [
        *range(0, folded_block_count * _WORD_BITS, _WORD_BITS),
        *range(folded_block_count * _WORD_BITS, len(order), SLOTS_PER_BLOCK),
    ]
    state_sets, layers, blocks, slots = [], [], [], np.empty(len(order), dtype=np.int64)
    for index, (start, end) in enumerate(zip(offsets, [*offsets[1:], len(order)], strict=True)):
        units = order[start:end]
        slots[units] = index * SLOTS_PER_BLOCK + np.arange(len(units))
        state_count = int(state_counts[units].max(initial=1))
        state_sets.append(_pack_states(characters, units, state_count, is_folded=index < folded_block_count))
        layers.append(_pack_weights(characters.weights[units]))
        blocks.append(BlockLayout(state_sets[-1].shape[1] // _WORDS_PER_VECTOR, len(layers[-1])))
    penalty = int(characters.weights @ characters.max_steps) + 1
    layout = np.hstack(state_sets), tuple(blocks), folded_block_count, np.vstack(layers)
    return PackedCharacters(*layout, median_weight, characters, slots, penalty)


def _count_folded_blocks(state_counts: list[int]) -> int:
    """Return the cheapest number of folded blocks, given the descending `state_counts` per 64 units."""

    def compute_cost(folded_count: int) -> int:
        vector_counts = [
            -(-state_count // _WORDS_PER_VECTOR) for state_count in state_counts[:folded_count]
        ] + state_counts[folded_count::_WORDS_PER_VECTOR]
        return sum(vector_counts) + _BLOCK_OVERHEAD * len(vector_counts)

    return min(range(min(len(state_counts), 4 * _WORDS_PER_VECTOR), -1, -1), key=compute_cost)


def _pack_states(
    characters: CharacterMatrix, units: IndexArray, state_count: int, *, is_folded: bool
) -> UInt64Array:
    plane_count, slot_count = (
        (-(-state_count // _WORDS_PER_VECTOR) * _WORDS_PER_VECTOR, _WORD_BITS)
        if is_folded
        else (state_count, SLOTS_PER_BLOCK)
    )
    # Padding is MISSING in every witness, so it never costs a step.
    states = np.full((characters.states.shape[1], 1, slot_count), MISSING, dtype=np.int16)
    states[:, 0, : len(units)] = characters.states[units].T
    allowed_mask = (states == np.arange(plane_count, dtype=np.int16)[:, None]) | (states == MISSING)
    slot_by_unit = np.full(len(characters.weights), -1)
    slot_by_unit[units] = np.arange(len(units))
    unit, witness, state = characters.candidates[slot_by_unit[characters.candidates[:, 0]] >= 0].T
    allowed_mask[witness, state, slot_by_unit[unit]] = True
    return np.packbits(allowed_mask, axis=2, bitorder="little").reshape(len(allowed_mask), -1).view(np.uint64)


def _pack_weights(weights: Int64Array) -> UInt64Array:
    """Build one layer per distinct weight or one per binary digit, whichever gives fewer layers."""
    padded_weights = np.zeros(SLOTS_PER_BLOCK, dtype=np.int64)
    padded_weights[: len(weights)] = weights
    values = sorted(set(weights.tolist())) or [1]
    bit_values = [1 << bit for bit in range(values[-1].bit_length())]
    if len(values) <= max(len(bit_values), 1):
        multipliers = np.array(values)[:, None]
        masks = padded_weights == multipliers
    else:
        multipliers = np.array(bit_values)[:, None]
        masks = (padded_weights & multipliers) > 0
    words = np.packbits(masks, axis=1, bitorder="little").view(np.uint64)
    return np.hstack([words, multipliers.astype(np.uint64)])
