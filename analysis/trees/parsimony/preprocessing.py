"""Preparation of a matrix for searching, and conversion of kernel lengths and trees back to its terms."""

from copy import copy
from fractions import Fraction
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from analysis.core.arrays import BoolArray, IndexArray, Int64Array
from analysis.model.matrix import Matrix
from analysis.trees.parsimony.bit_packing import PackedCharacters, pack_characters
from analysis.trees.parsimony.characters import CharacterMatrix, build_characters
from analysis.trees.parsimony.constraints import Constraints, parse_constraints
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.store import FORK, TreeCodes

_MIN_TIPS = 4
_PREFILTER_WORD_COUNT = 12


class PreparedMatrix:
    """Packed data for a search: `full_data` has every witness, and `core_data` omits redundant ones.

    A witness is redundant if each of its cells allows all the states that another witness, its
    representative, allows. It adds no step next to that representative, and adding a witness never shortens
    a tree. So the search runs on `core_data`, whose shortest trees extend to shortest trees of `full_data`.
    """

    def __init__(
        self,
        characters: CharacterMatrix,
        weight_scale: Fraction,
        reduction: tuple[CharacterMatrix, Int64Array] | None = None,
    ) -> None:
        self.characters, self.weight_scale = characters, weight_scale
        self._reduced_characters, self.terminal_steps = reduction or characters.remove_uninformative()
        self.constraints = Constraints()
        self.full_data = self.unconstrained_data = pack_characters(self._reduced_characters)

    def resample_units(self, multiplicities: Int64Array) -> PreparedMatrix:
        """Repeat each unit `multiplicities` times, omitting the steps that every tree needs."""
        multiplicities = multiplicities[self.characters.informative_mask]
        sample = self._reduced_characters.select_units(multiplicities > 0).scale_weights(
            multiplicities[multiplicities > 0]
        )
        return PreparedMatrix(sample, self.weight_scale, (sample, np.zeros_like(self.terminal_steps)))

    def apply_constraints(self, constraints: Constraints) -> PreparedMatrix:
        clone = copy(self)
        for attribute_name in ("_representatives", "_core_data_and_offset"):
            vars(clone).pop(attribute_name, None)
        clone.constraints = constraints
        clone.full_data = clone._pack_constraints(
            self.unconstrained_data, np.arange(len(self.full_data.state_sets)), constraints
        )
        return clone

    @staticmethod
    def _pack_constraints(
        packed_characters: PackedCharacters, witnesses: IndexArray, constraints: Constraints
    ) -> PackedCharacters:
        forced_masks, forbidden_masks = (
            np.array([np.isin(witnesses, list(group)) for group in groups], bool).reshape(-1, len(witnesses))
            for groups in constraints
        )
        return packed_characters.add_constraints(forced_masks, forbidden_masks)

    @cached_property
    def _representatives(self) -> IndexArray:
        """For each witness, the index of the core witness that represents it; shape (witness_count,)."""
        state_sets = self.full_data.state_sets
        representatives = np.arange(len(state_sets))
        if self.constraints.forbidden_groups:
            # The cheapest way to break a group may be to separate a witness from its representative.
            return representatives
        # Indexed by (witness, candidate representative). Comparing a few words excludes most pairs.
        excluded_mask = np.zeros((len(state_sets), len(state_sets)), dtype=bool)
        for word in state_sets.T[:: max(state_sets.shape[1] // _PREFILTER_WORD_COUNT, 1)]:
            excluded_mask |= (word & ~word[:, None]) != 0
        np.fill_diagonal(excluded_mask, True)
        order = np.argsort(np.bitwise_count(state_sets).sum(axis=1), kind="stable")
        core_mask = np.ones(len(state_sets), dtype=bool)
        for rank in np.flatnonzero(~excluded_mask[order].all(axis=1)).tolist():
            witness, candidates = order[rank], order[:rank]
            candidates = candidates[core_mask[candidates] & ~excluded_mask[witness, candidates]]
            candidates = candidates[~(state_sets[candidates] & ~state_sets[witness]).any(axis=1)]
            if len(candidates) and rank >= _MIN_TIPS:
                representatives[witness], core_mask[witness] = candidates[0], False
        return representatives

    @cached_property
    def _core_data_and_offset(self) -> tuple[PackedCharacters, int]:
        core_mask = self._representatives == np.arange(len(self._representatives))
        if core_mask.all():
            return self.full_data, 0
        characters, terminal_steps = self._reduced_characters.select_witnesses(
            core_mask
        ).remove_uninformative()
        return self._pack_constraints(
            pack_characters(characters), np.flatnonzero(core_mask), self.constraints
        ), int(terminal_steps.sum())

    @property
    def core_data(self) -> PackedCharacters:
        return self._core_data_and_offset[0]

    def pack_witness_subset(self, witness_mask: BoolArray) -> PackedCharacters:
        """Pack only the witnesses in `witness_mask`, with the forced groups.

        Forbidden groups are dropped, because pruning witnesses can create one.
        """
        packed_characters = pack_characters(
            self._reduced_characters.select_witnesses(witness_mask).remove_uninformative()[0]
        )
        return self._pack_constraints(
            packed_characters,
            np.flatnonzero(witness_mask),
            Constraints(forced_groups=self.constraints.forced_groups),
        )

    def convert_full_length(self, length: int) -> int | float:
        """Convert a tree length on `full_data` to the original weights and units."""
        return self.convert_steps(length + int(self.terminal_steps.sum()))

    def convert_steps(self, steps: int) -> int | float:
        exact_length = steps * self.weight_scale
        return int(exact_length) if exact_length.denominator == 1 else float(exact_length)

    def convert_core_length(self, length: int) -> int | float:
        return self.convert_full_length(length + self._core_data_and_offset[1])

    def expand_core_code(self, code: TreeCodes) -> TreeCodes:
        """Convert a tree of `core_data` to a full tree, with each omitted witness by its representative."""
        groups: dict[int, list[int]] = {
            representative: [] for representative in sorted(set(self._representatives.tolist()))
        }
        for witness, representative in enumerate(self._representatives.tolist()):
            groups[representative].append(witness)
        subtrees = [[FORK] * (len(group) - 1) + group for group in groups.values()]
        entries = [
            expanded_entry
            for entry in code.tolist()
            for expanded_entry in (subtrees[entry] if entry >= 0 else [FORK])
        ]
        return np.array(entries, dtype=np.int16)

    def compute_fit_indices(self, length: float) -> dict[str, float | None]:
        """Compute the ensemble consistency, retention and rescaled consistency indices (Farris 1989)."""
        characters = self.characters

        def sum_weighted_steps(steps: Int64Array) -> float:
            return float(int(characters.weights @ steps) * self.weight_scale)

        min_length, max_length = (
            sum_weighted_steps(characters.min_steps),
            sum_weighted_steps(characters.max_steps),
        )
        uninformative_length = sum_weighted_steps(characters.min_steps * ~characters.informative_mask)
        ci = min_length / length if length else None
        ri = (max_length - length) / (max_length - min_length) if max_length > min_length else None
        return {
            "ci": ci,
            "ci_informative": (min_length - uninformative_length) / (length - uninformative_length)
            if max_length > min_length and length > uninformative_length
            else None,
            "ri": ri,
            "rc": None if ci is None or ri is None else ci * ri,
        }


_prepared_cache: WeakKeyDictionary[Matrix, dict[Constraints, PreparedMatrix]] = WeakKeyDictionary()


def prepare_matrix(matrix: Matrix, options: ParsimonyOptions | None = None) -> PreparedMatrix:
    """Prepare `matrix` with the constraints of `options`. Cached, so parts in one process share the work."""
    no_constraints = Constraints()
    constraints = parse_constraints(options, matrix.sigla) if options else no_constraints
    cache_entry = _prepared_cache.get(matrix) or {no_constraints: PreparedMatrix(*build_characters(matrix))}
    if constraints not in cache_entry:
        cache_entry = {
            no_constraints: cache_entry[no_constraints],
            constraints: cache_entry[no_constraints].apply_constraints(constraints),
        }
    _prepared_cache[matrix] = cache_entry
    return cache_entry[constraints]
