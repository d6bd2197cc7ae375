"""Exact weighted set cover by branch and bound on bitsets, with HiGHS as a fallback for hard instances.

Covers are ordered by cost, then by size, then by the number of units at which their members agree. Only
covers without a redundant member are considered. Budgets count operations, so results are
machine-independent.
"""

import math
from bisect import bisect_right, insort
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_
from typing import NamedTuple

import numpy as np
lazy import highspy

from analysis.core.arrays import BoolArray

# Costs are integer millionths, so that sums of fractional weights tie exactly.
COST_SCALE = 1_000_000
# In bitset operations; about ten million take a second.
_WORK_BUDGET = 3_000_000
_WORK_PER_NODE = 25
# Bounds use only this many of the tightest constraints: thousands more would add little and cost much.
_MAX_BOUND_CONSTRAINTS = 24
_MAX_REDUCTION_CONSTRAINTS = 40
_MAX_HIGHS_NODES = 100
_MAX_HIGHS_ROUNDS = 6
_HIGHS_ROWS_PER_ROUND = 60


class Cover(NamedTuple):
    cost: int
    size: int
    # Negative, so that tuples sort best first.
    negated_agreement_count: int
    members: tuple[int, ...]


class Solution(NamedTuple):
    # Sorted best first.
    covers: list[Cover]
    # No cover costs less. It is the first cover's cost if that is proved minimal.
    lower_bound: int
    # Among covers of its cost, none is smaller than the first or agrees at more units.
    is_optimal: bool
    # No cover that is better than the last in the list is missing from it.
    is_complete: bool


@dataclass(frozen=True, eq=False)
class SetCoverInstance:
    """Candidates must be sorted by cost, so that the lowest bit of a set is its cheapest member."""

    # Both [unit, candidate]. Units that no candidate explains are ignored.
    explanation_mask: BoolArray
    agreement_mask: BoolArray
    costs: Sequence[int]

    @cached_property
    def constraints(self) -> list[int]:
        """Bitsets of candidates. A cover must intersect each. The smallest, and so tightest, come last."""
        pending_constraints = sorted(sorted(set(_to_bitsets(self.explanation_mask)) - {0}), key=int.bit_count)
        constraints: list[int] = []
        # A superset of another constraint is redundant.
        while pending_constraints and len(constraints) < _MAX_REDUCTION_CONSTRAINTS:
            smallest_constraint = pending_constraints[0]
            constraints.append(smallest_constraint)
            pending_constraints = [
                bitset
                for bitset in pending_constraints
                if bitset & smallest_constraint != smallest_constraint
            ]
        return (constraints + pending_constraints)[::-1]

    @cached_property
    def incidence(self) -> BoolArray:
        """[constraint, candidate]: the candidate satisfies the constraint."""
        candidate_count = len(self.costs)
        byte_count = (candidate_count + 7) // 8
        packed_bits = np.frombuffer(
            b"".join(bitset.to_bytes(byte_count, "little") for bitset in self.constraints), np.uint8
        )
        rows = packed_bits.reshape(len(self.constraints), byte_count)
        return np.unpackbits(rows, axis=1, count=candidate_count, bitorder="little").astype(bool)

    @cached_property
    def uncovered_bitsets(self) -> list[int]:
        """For each candidate, the bitset of constraints that it does not satisfy."""
        return _to_bitsets(~self.incidence.T)

    def find_uncovered(self, members: Iterable[int]) -> int:
        return reduce(
            and_, (self.uncovered_bitsets[member] for member in members), (1 << len(self.constraints)) - 1
        )

    @cached_property
    def agreement_bitsets(self) -> list[int]:
        """For each candidate, the set of units at which it agrees."""
        return _to_bitsets(self.agreement_mask.T)

    def build_cover(self, members: Sequence[int]) -> Cover:
        agreement_bits = reduce(or_, (self.agreement_bitsets[member] for member in members), 0)
        cost = sum(self.costs[member] for member in members)
        return Cover(cost, len(members), -agreement_bits.bit_count(), tuple(sorted(members)))

    def remove_redundant(self, members: Sequence[int]) -> Cover:
        selected_members = set(members)
        for member in sorted(members, reverse=True):
            if not self.find_uncovered(selected_members - {member}):
                selected_members.remove(member)
        return self.build_cover(list(selected_members))


def find_best_covers(
    instance: SetCoverInstance,
    max_cover_count: int = 1,
    effort: float = 1,
    report_progress: Callable[[], None] = lambda: None,
) -> Solution:
    """Find the best covers, with a lower bound and proofs of optimality where the budget allows.

    Args:
        instance: The set cover problem.
        max_cover_count: The maximum number of covers to return.
        effort: A multiplier for the work budget.
        report_progress: Called periodically. It may raise to cancel the search.
    """
    budget = _WORK_BUDGET * effort
    search = _BranchAndBound(
        instance, [_list_neighbours(instance, _find_greedy_cover(instance))[0]], 1, budget, report_progress
    )
    is_optimal = search.run_search()
    lower_bound = search.covers[0].cost
    if not is_optimal:
        cover, lower_bound = _solve_with_highs(
            instance, search.covers[0], math.ceil(_MAX_HIGHS_NODES * effort)
        )
        search = _BranchAndBound(
            instance,
            [_list_neighbours(instance, cover)[0]],
            1,
            budget,
            report_progress,
            lower_bound=lower_bound,
        )
        if is_optimal := search.run_search():
            lower_bound = search.covers[0].cost
    if max_cover_count == 1:
        return Solution(search.covers, lower_bound, is_optimal, is_optimal)
    neighbours = _list_neighbours(instance, search.covers[0])
    alternative_search = _BranchAndBound(
        instance,
        neighbours[:max_cover_count],
        max_cover_count,
        budget / 3,
        report_progress,
        lower_bound=lower_bound,
    )
    if is_complete := alternative_search.run_search():
        lower_bound = alternative_search.covers[0].cost
    # The order of tied covers depends on `max_cover_count`, so keep the first search's best cover first.
    if alternative_search.covers[0][:3] == search.covers[0][:3]:
        alternatives = [cover for cover in alternative_search.covers if cover != search.covers[0]]
        return Solution(
            [search.covers[0], *alternatives][:max_cover_count],
            lower_bound,
            is_optimal or is_complete,
            is_complete,
        )
    return Solution(alternative_search.covers, lower_bound, is_complete, is_complete)


class _BudgetExhaustedError(Exception):
    pass


class _BranchAndBound:
    def __init__(
        self,
        instance: SetCoverInstance,
        incumbents: list[Cover],
        max_cover_count: int,
        budget: float,
        report_progress: Callable[[], None],
        lower_bound: int = 0,
    ) -> None:
        self.instance, self.costs, self.agreement_bitsets = (
            instance,
            instance.costs,
            instance.agreement_bitsets,
        )
        self.covers, self.max_cover_count, self.lower_bound = incumbents, max_cover_count, lower_bound
        self.remaining_budget, self.report_progress = budget, report_progress

    def run_search(self) -> bool:
        """Return whether the search finished within its budget."""
        try:
            self._extend_cover((), 0, 0, self.instance.find_uncovered(()), (1 << len(self.costs)) - 1)
        except _BudgetExhaustedError:
            return False
        return True

    def _extend_cover(
        self,
        selected_members: tuple[int, ...],
        cost: int,
        agreement_bits: int,
        uncovered: int,
        candidate_bits: int,
    ) -> None:
        if not uncovered:
            self._record_cover(
                Cover(
                    cost, len(selected_members), -agreement_bits.bit_count(), tuple(sorted(selected_members))
                )
            )
            return
        constraints, uncovered_bitsets = self.instance.constraints, self.instance.uncovered_bitsets
        tightest_constraints: list[int] = []
        remaining_bits = uncovered
        while remaining_bits and len(tightest_constraints) < _MAX_BOUND_CONSTRAINTS:
            index = remaining_bits.bit_length() - 1
            remaining_bits ^= 1 << index
            tightest_constraints.append(constraints[index])
        self.remaining_budget -= _WORK_PER_NODE + 4 * len(tightest_constraints)
        if self.remaining_budget < 0:
            raise _BudgetExhaustedError
        if len(self.covers) == self.max_cover_count:
            candidate_bits = self._prune_candidates(
                len(selected_members), cost, agreement_bits, tightest_constraints, candidate_bits
            )
        if not candidate_bits:
            return
        if len(selected_members) < 2:
            self.report_progress()
        for member in _iterate_bits(
            min([constraint & candidate_bits for constraint in tightest_constraints], key=int.bit_count)
        ):
            candidate_bits ^= 1 << member
            self.remaining_budget -= 3
            still_uncovered, new_cost = uncovered & uncovered_bitsets[member], cost + self.costs[member]
            if len(self.covers) == self.max_cover_count:
                min_next_cost = self.costs[_find_lowest_bit(candidate_bits)] if still_uncovered else 0
                if new_cost + min_next_cost > self.covers[-1].cost:
                    continue
            self._extend_cover(
                (*selected_members, member),
                new_cost,
                agreement_bits | self.agreement_bitsets[member],
                still_uncovered,
                candidate_bits,
            )

    def _prune_candidates(
        self, size: int, cost: int, agreement_bits: int, uncovered: list[int], candidate_bits: int
    ) -> int:
        """Return the candidates that could still be part of a cover better than the worst incumbent."""
        costs, worst_cover = self.costs, self.covers[-1]
        cost_slack = worst_cover.cost - cost
        candidate_bits &= (1 << bisect_right(costs, cost_slack)) - 1
        if not candidate_bits:
            return 0
        # A member whose cost leaves no slack for another must satisfy every constraint.
        combinable_bits = (1 << bisect_right(costs, cost_slack - costs[_find_lowest_bit(candidate_bits)])) - 1
        candidate_bits &= combinable_bits | reduce(and_, uncovered)
        # Disjoint constraints each need a separate member.
        min_member_count = min_cost = used_bits = 0
        for constraint in uncovered:
            constraint &= candidate_bits
            if not constraint:
                return 0
            if not constraint & used_bits:
                used_bits |= constraint
                min_member_count += 1
                min_cost += costs[_find_lowest_bit(constraint)]
        if min_cost > cost_slack:
            return 0
        if max(cost + min_cost, self.lower_bound) < worst_cover.cost:
            return candidate_bits
        size_slack = worst_cover.size - size
        if min_member_count > size_slack:
            return 0
        if size_slack > max(
            min_member_count, -(-cost_slack // max(costs[candidate_bits.bit_length() - 1], 1))
        ):
            return candidate_bits
        # Only more agreements can improve the cover now, and a member's gain never grows (submodularity).
        members = list(_iterate_bits(candidate_bits))
        self.remaining_budget -= len(members) * (4 + agreement_bits.bit_length() // 1000)
        agreement_count = agreement_bits.bit_count()
        gains = [
            (agreement_bits | self.agreement_bitsets[member]).bit_count() - agreement_count
            for member in members
        ]
        gain_threshold = (
            -worst_cover.negated_agreement_count
            - agreement_count
            - sum(sorted(gains, reverse=True)[: size_slack - 1])
        )
        return sum(1 << member for member, gain in zip(members, gains, strict=True) if gain > gain_threshold)

    def _record_cover(self, cover: Cover) -> None:
        if (
            len(self.covers) == self.max_cover_count and cover[:3] >= self.covers[-1][:3]
        ) or cover in self.covers:
            return
        self.remaining_budget -= _WORK_PER_NODE + cover.size**2
        if self.instance.remove_redundant(cover.members).size == cover.size:
            insort(self.covers, cover)
            del self.covers[self.max_cover_count :]


def _find_greedy_cover(instance: SetCoverInstance, initial_members: Sequence[int] = ()) -> Cover:
    selected_members = list(initial_members)
    uncovered = instance.incidence[~instance.incidence[:, selected_members].any(axis=1)]
    effective_costs = np.maximum(np.array(instance.costs, dtype=float), 1)
    while len(uncovered):
        selected_members.append(int((uncovered.sum(axis=0) / effective_costs).argmax()))
        uncovered = uncovered[~uncovered[:, selected_members[-1]]]
    return instance.remove_redundant(selected_members)


def _list_neighbours(instance: SetCoverInstance, cover: Cover) -> list[Cover]:
    """Return `cover` and the covers that differ from it by one exchange, best first."""
    neighbours = {cover}
    for member in cover.members:
        other_members = [other_member for other_member in cover.members if other_member != member]
        uncovered = instance.find_uncovered(other_members)
        for substitute, uncovered_bits in enumerate(instance.uncovered_bitsets):
            if not uncovered & uncovered_bits:
                neighbours.add(instance.remove_redundant([*other_members, substitute]))
    return sorted(neighbours)


def _solve_with_highs(instance: SetCoverInstance, incumbent: Cover, max_nodes: int) -> tuple[Cover, int]:
    """Return a cover at least as good as `incumbent`, and a lower bound on the cost.

    HiGHS is slow with thousands of dense rows, so each round adds only the tightest violated constraints.
    """
    cost_gcd = math.gcd(*instance.costs) or 1
    candidate_count = len(instance.costs)
    solver = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}.items():
        solver.setOptionValue(option, value)
    solver.setOptionValue("mip_max_nodes", max_nodes)
    columns = np.arange(candidate_count, dtype=np.int32)
    solver.addVars(candidate_count, np.zeros(candidate_count), np.ones(candidate_count))
    solver.changeColsCost(candidate_count, columns, np.array(instance.costs) / cost_gcd)
    solver.changeColsIntegrality(
        candidate_count, columns, np.full(candidate_count, highspy.HighsVarType.kInteger)
    )
    solution_members: list[int] = []
    lower_bound = 0
    for _ in range(_MAX_HIGHS_ROUNDS):
        violated_rows = instance.incidence[~instance.incidence[:, solution_members].any(axis=1)][
            -_HIGHS_ROWS_PER_ROUND:
        ]
        if not len(violated_rows) or lower_bound >= incumbent.cost:
            break
        rows, members = np.nonzero(violated_rows)
        ones, starts = np.ones(len(violated_rows)), np.searchsorted(rows, np.arange(len(violated_rows)))
        solver.addRows(
            len(violated_rows), ones, ones * np.inf, len(rows), starts, members, np.ones(len(rows))
        )
        solver.setSolution(candidate_count, columns, np.isin(columns, incumbent.members).astype(float))
        solver.run()
        solution_members = np.flatnonzero(np.array(solver.getSolution().col_value) > 0.5).tolist()
        lower_bound = max(lower_bound, math.ceil(max(solver.getInfo().mip_dual_bound, 0) - 1e-6) * cost_gcd)
        incumbent = min(incumbent, _find_greedy_cover(instance, solution_members))
    return incumbent, min(lower_bound, incumbent.cost)


def _to_bitsets(rows: BoolArray) -> list[int]:
    if not rows.size:
        return [0] * len(rows)
    packed_bits = np.packbits(np.ascontiguousarray(rows), axis=1, bitorder="little")
    return [
        int.from_bytes(row, "little") for row in packed_bits.view(f"V{packed_bits.shape[1]}").ravel().tolist()
    ]


def _find_lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


def _iterate_bits(bits: int) -> Iterator[int]:
    while bits:
        yield _find_lowest_bit(bits)
        bits &= bits - 1
