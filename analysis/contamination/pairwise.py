"""Pairwise compatibility test: finds units that cannot fit the same tree (Estabrook and Landrum 1975)."""

import numpy as np

from analysis.core.arrays import IndexArray, Int64Array, UInt64Array
from analysis.core.jit import no_runtime_kernel
from analysis.core.progress import Monitor, ignore_progress
from analysis.model.collation import Cells

_UNITS_PER_BATCH = 200


@no_runtime_kernel
def _count_batch_conflicts(
    bitsets: UInt64Array,
    bitset_offsets: IndexArray,
    segment_by_unit: IndexArray,
    start: int,
    stop: int,
    parents: IndexArray,
    segment_conflicts: Int64Array,
    unit_conflicts: Int64Array,
) -> None:
    """Count the conflicts between each unit in `start:stop` and every earlier unit.

    Two readings are linked if a witness has both. The units conflict if the links contain a cycle.

    Args:
        bitsets: [reading, word], the witnesses of each non-singular reading.
        bitset_offsets: [unit + 1], the first row of each unit in `bitsets`.
        segment_by_unit: [unit].
        start: The first unit of the batch.
        stop: The exclusive end of the batch.
        parents: [witness], scratch for union-find.
        segment_conflicts: [segment, segment], incremented in the lower triangle.
        unit_conflicts: [unit], incremented for both units.
    """
    for first_unit in range(start, stop):
        first_reading_count = bitset_offsets[first_unit + 1] - bitset_offsets[first_unit]
        for second_unit in range(first_unit):
            second_reading_count = bitset_offsets[second_unit + 1] - bitset_offsets[second_unit]
            for node in range(first_reading_count + second_reading_count):
                parents[node] = node
            has_conflict = False
            for left in range(first_reading_count):
                for right in range(second_reading_count):
                    intersection = np.uint64(0)
                    for word in range(bitsets.shape[1]):
                        intersection |= (
                            bitsets[bitset_offsets[first_unit] + left, word]
                            & bitsets[bitset_offsets[second_unit] + right, word]
                        )
                    if intersection:
                        root = first_reading_count + right
                        while parents[root] != root:
                            root = parents[root]
                        has_conflict |= root == left
                        parents[root] = left
                if has_conflict:
                    segment_conflicts[segment_by_unit[first_unit], segment_by_unit[second_unit]] += 1
                    unit_conflicts[first_unit] += 1
                    unit_conflicts[second_unit] += 1
                    break


def count_conflicts(
    states: Cells, bounds: IndexArray, monitor: Monitor = ignore_progress
) -> tuple[Int64Array, Int64Array]:
    """Count the pairs of incompatible units.

    Args:
        states: [unit, witness].
        bounds: [segment + 1], the segment boundaries as unit indices.

    Returns:
        Int64Array per [segment, segment], with each pair counted in both directions, and counts per [unit].
    """
    unit_count, witness_count = states.shape
    packed_rows, bitset_offsets = [np.zeros((0, -(-witness_count // 8)), dtype=np.uint8)], [0]
    for row in states:
        # A singular reading cannot be part of a cycle.
        shared_states = np.flatnonzero(np.bincount(row[row >= 0]) > 1)
        packed_rows.append(np.packbits(row == shared_states[:, None], axis=1))
        bitset_offsets.append(bitset_offsets[-1] + len(shared_states))
    packed_bits = np.concatenate(packed_rows)
    bitsets = np.pad(packed_bits, ((0, 0), (0, -packed_bits.shape[1] % 8))).view(np.uint64)
    segment_by_unit = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    segment_conflicts = np.zeros((len(bounds) - 1,) * 2, dtype=np.int64)
    unit_conflicts = np.zeros(unit_count, dtype=np.int64)
    parents, offsets = np.zeros(witness_count, dtype=np.intp), np.array(bitset_offsets)
    for start in range(0, unit_count, _UNITS_PER_BATCH):
        monitor((start / unit_count) ** 2)
        stop = min(start + _UNITS_PER_BATCH, unit_count)
        _count_batch_conflicts(
            bitsets, offsets, segment_by_unit, start, stop, parents, segment_conflicts, unit_conflicts
        )
    return segment_conflicts + segment_conflicts.T, unit_conflicts
