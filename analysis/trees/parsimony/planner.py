"""Division of the search into parts, and its stopping rules.

Each of STREAM_COUNT streams runs independent replicates sequentially. A part is a fixed amount of work in one
stream; a replicate that it leaves unfinished resumes in the stream's next part.

Every part and its outcome have a "stage": "free" is the unconstrained search that measures the cost of
constraints, "search" is the requested search, and "collect" runs random walks among equally short trees.
The stages of `plan_summary` follow.

Unfinished jobs store parts and outcomes, so their keys cannot be renamed. The less obvious ones are:

- "lane" and "lanes": the index of a stream, and the outcomes of all streams.
- "patience": maximum cycles without improvement in a replicate.
- "unfinished": the checkpoint of a suspended replicate; its "last_gain" is the last improving cycle.
- "reached": whether `stop_at` was reached.
- "steps" and "length": a tree's length in integer weights and in the original weights.
- "others": equally short trees that are not stored but count towards the strict consensus.
- "kept": the mask of stable witnesses.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from analysis.framework.declaration import Json, Problem, Round
from analysis.trees.parsimony.options import EARLY_TERMINATIONS, ParsimonyOptions, TerminationReason
from analysis.trees.parsimony.time_budget import compute_remaining_seconds

STREAM_COUNT = 4
# Work is an operation count, scaled so that one unit of work takes about a nanosecond.
WORK_PER_SECOND = 10**9
WORK_PER_PART = WORK_PER_SECOND // 4
_MIN_IDLE_CYCLES, _MAX_IDLE_CYCLES = 20, 300
_MIN_PART_SECONDS = 0.01
_BLOCKS_PER_PART = 10


class SearchBudget(NamedTuple):
    required_hits: int
    # A length that is reached early and often may still be only a local optimum.
    min_replicates: int
    max_replicates: int
    max_work: int
    # The strict consensus uses this many trees, if they exist, even when `max_trees` is lower.
    min_trees: int
    collection_work: int
    exact_search_work: int


BUDGET_BY_EFFORT = {
    "quick": SearchBudget(2, 4, 20, 5 * WORK_PER_SECOND, 1_000, WORK_PER_SECOND // 2, WORK_PER_SECOND // 10),
    "normal": SearchBudget(
        5, 12, 200, 40 * WORK_PER_SECOND, 10_000, 3 * WORK_PER_SECOND, WORK_PER_SECOND // 2
    ),
    "thorough": SearchBudget(
        20, 50, 2000, 900 * WORK_PER_SECOND, 10_000, 10 * WORK_PER_SECOND, 20 * WORK_PER_SECOND
    ),
}


class SearchStatus:
    """The progress of a search, aggregated from the outcomes of its completed parts."""

    def __init__(self, options: ParsimonyOptions, outcomes: Sequence[Json]) -> None:
        self.options = options
        self.budget = BUDGET_BY_EFFORT[options.effort]
        # Ignore parts after the first that reached `stop_at`: whether they ran depends on the worker count.
        target_index = next((index for index, outcome in enumerate(outcomes) if outcome["reached"]), None)
        self.outcomes = outcomes if target_index is None else outcomes[: target_index + 1]
        self.suspended_by_stream = {outcome["lane"]: outcome["unfinished"] for outcome in self.outcomes}
        self.finished_trees = [tree for outcome in self.outcomes for tree in outcome["finished"]]
        self.trees = self.finished_trees + [tree for tree in self.suspended_by_stream.values() if tree]
        self.fused_trees = [outcome["fused"] for outcome in self.outcomes if outcome["fused"]]
        shortest_tree = min(self.trees + self.fused_trees, key=lambda tree: tree["steps"])
        self.best_length = shortest_tree["length"]
        self.shortest_trees = [
            tree for tree in self.trees + self.fused_trees if tree["steps"] == shortest_tree["steps"]
        ]
        # A fused tree is not an independent hit, so it counts only when no replicate has its length.
        self.hit_count = max(sum(tree["steps"] == shortest_tree["steps"] for tree in self.trees), 1)
        self.total_work = sum(outcome["work"] for outcome in self.outcomes)
        self.remaining_seconds = compute_remaining_seconds(options.search_time_limit, self.outcomes)

    @property
    def termination_reason(self) -> TerminationReason | None:
        if self.outcomes[-1]["reached"]:
            return "stop_at"
        if self.remaining_seconds is not None and self.remaining_seconds <= 0:
            return "time_limit"
        reason = self._budget_termination_reason
        return "time_limit" if reason and any(outcome["out_of_time"] for outcome in self.outcomes) else reason

    @property
    def seconds_per_stream(self) -> float | None:
        """The remaining time divided among the streams, because one worker may run them sequentially."""
        return self.remaining_seconds and max(self.remaining_seconds / STREAM_COUNT, _MIN_PART_SECONDS)

    @property
    def _budget_termination_reason(self) -> TerminationReason | None:
        # With `stop_at`, a longer length is not accepted until the budget is exhausted.
        if self.options.stop_at is None and self._confirmation_ratio >= 1:
            return "confirmed"
        if self.budget_usage >= 1:
            return "confirmed" if self.hit_count >= self.budget.required_hits else "budget"
        return None

    @property
    def should_collect(self) -> bool:
        return self.termination_reason not in EARLY_TERMINATIONS

    @property
    def max_idle_cycles(self) -> int:
        """Cycles without improvement that end a replicate; raised for each replicate that missed the best."""
        miss_count = sum(tree["length"] > self.best_length for tree in self.finished_trees)
        return min(_MIN_IDLE_CYCLES + 10 * miss_count, _MAX_IDLE_CYCLES)

    @property
    def _confirmation_ratio(self) -> float:
        # If nearly every replicate reaches the best length, fewer than `min_replicates` suffice.
        replicate_count = max(len(self.finished_trees), self.hit_count * 4 / 3)
        return min(self.hit_count / self.budget.required_hits, replicate_count / self.budget.min_replicates)

    @property
    def budget_usage(self) -> float:
        max_attempts = self.budget.max_replicates * (1 if self.options.stop_at is None else 3)
        return max(len(self.finished_trees) / max_attempts, self.total_work / self.budget.max_work)


def limit_work_to_deadline(work: int, deadline: float) -> int:
    """Cap `work` at what fits into half of the time left before `deadline`."""
    return int(min(work, (deadline - time.time()) * WORK_PER_SECOND / 2))


def filter_by_stage(stage: str, outcomes: Sequence[Json]) -> list[Json]:
    return [outcome for outcome in outcomes if outcome["stage"] == stage]


def remove_constraints(problem: Problem[ParsimonyOptions]) -> Problem[ParsimonyOptions]:
    return replace(problem, parameters=problem.parameters.to_unconstrained())


def plan_round(problem: Problem[ParsimonyOptions], outcomes: Sequence[Json]) -> Round | None:
    options = problem.parameters
    progress_offset = 0.4 if options.has_constraints else 0
    if options.has_constraints and (
        unconstrained_round := plan_search("free", options.to_unconstrained(), outcomes, 0, progress_offset)
    ):
        return unconstrained_round
    if next_round := plan_search("search", options, outcomes, progress_offset, 0.65):
        return next_round
    status = SearchStatus(options, filter_by_stage("search", outcomes))
    if filter_by_stage("collect", outcomes):
        return plan_summary(options, outcomes)
    # A search that finished in one part is too small to benefit from other processes.
    if len(status.outcomes) == 1 or not status.should_collect:
        return None
    part = {"stage": "collect", "starts": status.shortest_trees, "seconds": status.seconds_per_stream}
    return Round([part | {"lane": stream} for stream in range(STREAM_COUNT)], 0.85)


def plan_summary(options: ParsimonyOptions, outcomes: Sequence[Json]) -> Round | None:
    """Plan the next of three rounds: gather the trees; measure and summarise; prune unstable witnesses."""
    if not filter_by_stage("gather", outcomes):
        search_outcomes, stream_outcomes = (
            SearchStatus(options, filter_by_stage("search", outcomes)).outcomes,
            filter_by_stage("collect", outcomes),
        )
        seconds = compute_remaining_seconds(options.search_time_limit, [*search_outcomes, *stream_outcomes])
        return Round(
            [{"stage": "gather", "searched": search_outcomes, "lanes": stream_outcomes, "seconds": seconds}],
            0.87,
        )
    [merge_outcome] = filter_by_stage("gather", outcomes)
    blocks, extra_blocks, sample_blocks = (
        merge_outcome["blocks"],
        merge_outcome["others"],
        merge_outcome["sample"],
    )

    def split_into_parts(blocks: Sequence[str], **part: object) -> list[Json]:
        offsets = range(0, len(blocks), _BLOCKS_PER_PART)
        return [part | {"blocks": blocks[start : start + _BLOCKS_PER_PART]} for start in offsets]

    if not filter_by_stage("consensus", outcomes):
        parts = [
            {
                "stage": "consensus",
                "blocks": blocks,
                "others": extra_blocks if merge_outcome["capped"] else [],
            }
        ]
        parts += [{"stage": "unstable", "sample": sample_blocks}] if sample_blocks else []
        return Round(parts + split_into_parts(blocks, stage="measure"), 0.93)
    witness_mask: list[bool] = next(
        (outcome["kept"] for outcome in filter_by_stage("unstable", outcomes)), []
    )
    if all(witness_mask) or filter_by_stage("prune", outcomes):
        return None
    block_groups = ((sample_blocks, True, False), (blocks, False, True), (extra_blocks, False, False))
    parts = [
        part
        for tree_blocks, is_probe, is_stored in block_groups
        for part in split_into_parts(
            tree_blocks, stage="prune", kept=witness_mask, probing=is_probe, stored=is_stored
        )
    ]
    return Round(parts, 0.99)


def plan_search(
    stage: str, options: ParsimonyOptions, outcomes: Sequence[Json], start: float, end: float
) -> Round | None:
    """Plan the next round of a search stage, or return None when the search has ended.

    Args:
        stage: "search" or "free".
        options: The options of that stage's search.
        outcomes: The outcomes so far, of all stages.
        start: Overall progress fraction at the start of the stage.
        end: Overall progress fraction at its end.
    """
    outcomes = filter_by_stage(stage, outcomes)
    part: Json = {
        "stage": stage,
        "index": 0,
        "lane": 0,
        "work": WORK_PER_PART,
        "patience": _MIN_IDLE_CYCLES,
        "unfinished": None,
        "best": None,
        "seconds": options.search_time_limit,
    }
    if not outcomes:
        # Start with a single part, which finishes an easy search before any other process starts.
        return Round([part], start + 0.05 * (end - start))
    status = SearchStatus(options, outcomes)
    if status.termination_reason:
        return None
    round_count = len(outcomes) // STREAM_COUNT + 1
    part |= {
        # Larger parts reduce the overhead between rounds; their overshoot matters less in a long search.
        "work": WORK_PER_PART * min(1 + round_count // 3, 4),
        "patience": status.max_idle_cycles,
        "best": status.shortest_trees[-1],
        "seconds": status.seconds_per_stream,
    }
    parts = [
        part
        | {
            "index": len(outcomes) + stream,
            "lane": stream,
            "unfinished": status.suspended_by_stream.get(stream),
        }
        for stream in range(STREAM_COUNT)
    ]
    # The number of rounds is unknown, so each one covers a fraction of the remaining progress.
    return Round(parts, start + (end - start) * max(round_count / (round_count + 4), status.budget_usage))
