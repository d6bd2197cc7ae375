"""Counts agreements over the units where both witnesses have one unambiguous reading."""

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import BoolArray, FloatArray, Int64Array
from analysis.errors import InputError
from analysis.model.collation import Cells
from analysis.model.matrix import MISSING, Matrix

_BLOCK_CELLS = 250_000


class AgreementCounts(NamedTuple):
    """Counts of agreeing and of shared units, in arrays of the same shape."""

    agree: Int64Array
    shared: Int64Array

    @property
    def fraction(self) -> FloatArray:
        """`agree / shared`. NaN where no unit is shared, so that every comparison there is false."""
        return np.divide(
            self.agree, self.shared, out=np.full(self.agree.shape, np.nan), where=self.shared > 0
        )


def count_cooccurrences(first: BoolArray, second: BoolArray) -> Int64Array:
    """Return [column of `first`, column of `second`]: the number of rows in which both are true."""
    return _multiply_masks(first, second).astype(np.int64)


def _split_into_blocks(table: NDArray[Any]) -> list[slice]:
    step = max(_BLOCK_CELLS // max(table.shape[1], 1), 1000)
    return [slice(start, start + step) for start in range(0, max(len(table), 1), step)]


def _multiply_masks(first: BoolArray, second: BoolArray) -> NDArray[np.float32]:
    """Return `first.T @ second` in float32, which multiplies quickly and is exact up to 16 million."""

    def multiply_block(block: slice) -> NDArray[np.float32]:
        left = first[block].astype(np.float32)
        return left.T @ (left if second is first else second[block].astype(np.float32))

    return reduce(operator.iadd, map(multiply_block, _split_into_blocks(first)))


def _count_agreements(states: Cells) -> NDArray[np.float32]:
    """Return [witness, witness] agreements, from one mask row per reading with two or more witnesses."""
    max_states = states.max(axis=1, initial=MISSING)
    flags = (states[max_states >= state] == state for state in range(int(max_states.max(initial=0)) + 1))
    readings = np.concatenate([mask[mask.sum(axis=1, dtype=np.uint16) > 1] for mask in flags])
    return _multiply_masks(readings, readings)


def count_pairs(states: Cells) -> AgreementCounts:
    """Return [witness, witness] counts for [unit, witness] `states`. The diagonal counts extant units."""
    is_extant = states >= 0
    shared_counts = count_cooccurrences(is_extant, is_extant)
    agree_counts = reduce(
        operator.iadd, (_count_agreements(states[block]) for block in _split_into_blocks(states))
    ).astype(np.int64)
    np.fill_diagonal(agree_counts, shared_counts.diagonal())
    return AgreementCounts(agree_counts, shared_counts)


def count_text_agreements(states: Cells, text: Cells) -> AgreementCounts:
    """Return [witness] counts of [unit, witness] `states` against the [unit] states of `text`."""
    is_shared = (states >= 0) & (text >= 0)[:, None]
    return AgreementCounts((is_shared & (states == text[:, None])).sum(axis=0), is_shared.sum(axis=0))


def count_non_majority(states: Cells, majority: Cells) -> AgreementCounts:
    """[X, Y]: how many of X's non-majority readings Y shares, of those at which Y is extant."""
    is_non_majority = (states >= 0) & (majority >= 0)[:, None] & (states != majority[:, None])
    agree_counts = count_pairs(np.where(is_non_majority, states, np.int16(MISSING))).agree
    return AgreementCounts(agree_counts, count_cooccurrences(is_non_majority, states >= 0))


def find_columns(matrix: Matrix, sigla: Sequence[str]) -> list[int]:
    if missing_sigla := [siglum for siglum in sigla if siglum not in matrix.collation.column_by_siglum]:
        raise InputError(f"There is no witness “{missing_sigla[0]}” among those selected.")
    return [matrix.collation.column_by_siglum[siglum] for siglum in dict.fromkeys(sigla)]


def count_support(matrix: Matrix, columns: Sequence[int]) -> Int64Array:
    """Return [unit, state]: the number of witnesses in `columns` that have the reading."""
    support = np.zeros(matrix.attestation.shape, dtype=np.int64)
    for column in columns:
        rows = np.flatnonzero(matrix.states[:, column] >= 0)
        support[rows, matrix.states[rows, column]] += 1
    return support


def compute_majority_text(matrix: Matrix, representatives: Sequence[str] = ()) -> Cells:
    """Return [unit]: the most attested state, or MISSING on a tie or if no witness is extant.

    Only the sigla in `representatives` are counted, or all witnesses if it is empty.
    """
    votes = (
        count_support(matrix, find_columns(matrix, representatives))
        if representatives
        else matrix.attestation
    )
    max_votes = votes.max(axis=1)
    has_majority = (max_votes > 0) & ((votes == max_votes[:, None]).sum(axis=1) == 1)
    return np.where(has_majority, votes.argmax(axis=1), MISSING).astype(np.int16)
