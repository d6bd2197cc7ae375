"""Character matrices with integer weights, and reductions that preserve every tree's length."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from analysis.core.arrays import BoolArray, Int64Array
from analysis.model.collation import Cells
from analysis.model.matrix import AMBIGUOUS, MISSING, Matrix

# Upper limit on the sum of the integer weights, so that no length overflows.
_MAX_TOTAL_WEIGHT = 1 << 40


@dataclass(frozen=True, eq=False)
class CharacterMatrix:
    # Shape (unit_count, witness_count): a state, MISSING or AMBIGUOUS.
    states: Cells
    # Shape (candidate_count, 3): (unit, witness, state) for each candidate of an ambiguous cell.
    candidates: Int64Array
    # Shape (unit_count,).
    weights: Int64Array

    @cached_property
    def attestation(self) -> Int64Array:
        """Shape (unit_count, state_count): the number of witnesses that may have a state, lacunae aside."""
        max_state = max(int(self.states.max(initial=0)), int(self.candidates[:, 2].max(initial=0)))
        state_count = max_state + 1 - AMBIGUOUS
        flat_indices = self.states + (np.arange(len(self.states)) * state_count - AMBIGUOUS)[:, None]
        counts = np.bincount(flat_indices.ravel(), minlength=len(self.states) * state_count).reshape(
            -1, state_count
        )[:, -AMBIGUOUS:]
        np.add.at(counts, (self.candidates[:, 0], self.candidates[:, 2]), 1)
        return counts

    @cached_property
    def max_steps(self) -> Int64Array:
        """Each unit's steps on a star tree, which is the maximum over all trees."""
        return (self.states != MISSING).sum(axis=1) - self.attestation.max(axis=1)

    @cached_property
    def min_steps(self) -> Int64Array:
        """Each unit's minimum steps over all trees."""
        unambiguous_counts = self.attestation.copy()
        np.subtract.at(unambiguous_counts, (self.candidates[:, 0], self.candidates[:, 2]), 1)
        required_state_counts = (unambiguous_counts > 0).sum(axis=1)
        cells: dict[int, dict[int, set[int]]] = {}
        for unit, witness, state in self.candidates.tolist():
            cells.setdefault(unit, {}).setdefault(witness, set()).add(state)
        for unit, ambiguous_cells in cells.items():
            attested_states = set(np.flatnonzero(unambiguous_counts[unit]).tolist())
            required_state_counts[unit] += _compute_min_cover_size(
                [cell for cell in ambiguous_cells.values() if not cell & attested_states]
            )
        return np.maximum(required_state_counts - 1, 0)

    @cached_property
    def informative_mask(self) -> BoolArray:
        return (self.max_steps > self.min_steps) & (self.weights > 0)

    def select_units(self, mask: BoolArray) -> CharacterMatrix:
        candidates = self.candidates[mask[self.candidates[:, 0]]]
        candidates[:, 0] = (np.cumsum(mask) - 1)[candidates[:, 0]]
        return self._copy_cached_counts(
            CharacterMatrix(self.states[mask], candidates, self.weights[mask]), mask
        )

    def scale_weights(self, factors: Int64Array) -> CharacterMatrix:
        return self._copy_cached_counts(
            CharacterMatrix(self.states, self.candidates, self.weights * factors), slice(None)
        )

    def _copy_cached_counts(self, target: CharacterMatrix, rows: BoolArray | slice) -> CharacterMatrix:
        """Copy `rows` of the cached counts to `target` and return it, because recounting is slow."""
        for name in vars(self).keys() & {"attestation", "max_steps"}:
            vars(target)[name] = vars(self)[name][rows]
        return target

    def select_witnesses(self, mask: BoolArray) -> CharacterMatrix:
        candidates = self.candidates[mask[self.candidates[:, 1]]]
        candidates[:, 1] = (np.cumsum(mask) - 1)[candidates[:, 1]]
        return CharacterMatrix(self.states[:, mask], candidates, self.weights)

    def remove_uninformative(self) -> tuple[CharacterMatrix, Int64Array]:
        """Remove uninformative units and singular readings.

        Returns:
            The reduced matrix, and the weighted steps removed from each terminal branch, shape
            (witness_count,). On any tree, resolved or not, their sum equals the original length.
        """
        uninformative = self.select_units(~self.informative_mask)
        modal_states = uninformative.attestation.argmax(axis=1)
        deviation_mask = (uninformative.states != MISSING) & (uninformative.states != modal_states[:, None])
        unit, witness, state = uninformative.candidates.T
        deviation_mask[unit[state == modal_states[unit]], witness[state == modal_states[unit]]] = False

        informative_characters = self.select_units(self.informative_mask)
        shared_mask = informative_characters.attestation > 1
        state_mapping = np.where(shared_mask, np.cumsum(shared_mask, axis=1) - 1, MISSING).astype(np.int16)
        mapped_states = np.take_along_axis(
            state_mapping, np.maximum(informative_characters.states, 0), axis=1
        )
        states = np.where(informative_characters.states >= 0, mapped_states, np.int16(MISSING))
        candidates = informative_characters.candidates[
            shared_mask[informative_characters.candidates[:, 0], informative_characters.candidates[:, 2]]
        ]
        candidates[:, 2] = state_mapping[candidates[:, 0], candidates[:, 2]]
        states[candidates[:, 0], candidates[:, 1]] = AMBIGUOUS
        singular_mask = (states == MISSING) & (informative_characters.states != MISSING)
        terminal_steps = np.einsum("u,uw->w", uninformative.weights, deviation_mask) + np.einsum(
            "u,uw->w", informative_characters.weights, singular_mask
        )
        return CharacterMatrix(states, candidates, informative_characters.weights), terminal_steps

    def merge_duplicates(self) -> CharacterMatrix:
        """Merge units with identical states, summing their weights."""
        ambiguous_units = set(self.candidates[:, 0].tolist())
        unit_by_pattern: dict[bytes | int, int] = {}
        representatives = [
            unit_by_pattern.setdefault(unit if unit in ambiguous_units else row.tobytes(), unit)
            for unit, row in enumerate(self.states)
        ]
        weights = np.zeros_like(self.weights)
        np.add.at(weights, np.array(representatives, dtype=np.intp), self.weights)
        return CharacterMatrix(self.states, self.candidates, weights).select_units(weights > 0)


def build_characters(matrix: Matrix) -> tuple[CharacterMatrix, Fraction]:
    """Convert `matrix` to integer weights; also return the original weight that integer weight 1 equals."""
    rows = [(*cell, state) for cell, states in matrix.candidates.items() for state in states]
    values, weight_indices = np.unique(matrix.weights, return_inverse=True)
    integer_weights, weight_scale = _quantize_weights(values.tolist(), float(matrix.weights.sum()))
    candidates = np.array(rows, dtype=np.int64).reshape(-1, 3)
    return CharacterMatrix(
        matrix.states, candidates, np.array(integer_weights, dtype=np.int64)[weight_indices]
    ), weight_scale


def _quantize_weights(values: Sequence[float], total_weight: float) -> tuple[list[int], Fraction]:
    """Convert to integers: exactly for decimals and simple fractions (0.1 + 0.2 ties 0.3), else rounded."""
    if not total_weight:
        return [0] * len(values), Fraction(1)
    fractions = [_as_fraction(value) for value in values]
    weight_scale = Fraction(0)
    for fraction in fractions:
        weight_scale = Fraction(
            math.gcd(weight_scale.numerator, fraction.numerator),
            math.lcm(weight_scale.denominator, fraction.denominator),
        )
        if weight_scale and Fraction(total_weight) / weight_scale > _MAX_TOTAL_WEIGHT:
            weight_scale = Fraction(total_weight) / _MAX_TOTAL_WEIGHT
            break
    return [max(round(fraction / weight_scale), 1) if fraction else 0 for fraction in fractions], weight_scale


def _as_fraction(value: float) -> Fraction:
    approximation = Fraction(value).limit_denominator(10_000)
    return approximation if float(approximation) == value else Fraction(repr(value))


def _compute_min_cover_size(cells: Sequence[set[int]]) -> int:
    """Return the size of the smallest set of states that includes a candidate of every cell."""
    if not cells:
        return 0
    smallest_cell = min(cells, key=len)
    cells_by_state = {
        state: frozenset(index for index, cell in enumerate(cells) if state in cell)
        for state in smallest_cell
    }
    # Skip a state whose cells are a proper subset of another state's cells.
    maximal_covers = {
        covered_cells
        for covered_cells in cells_by_state.values()
        if not any(covered_cells < other_cover for other_cover in cells_by_state.values())
    }
    return 1 + min(
        _compute_min_cover_size([cell for index, cell in enumerate(cells) if index not in covered_cells])
        for covered_cells in maximal_covers
    )
