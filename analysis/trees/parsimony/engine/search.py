"""One part of the search: a fixed amount of work in one stream. `planner` documents the keys."""

import math
import time
from weakref import WeakKeyDictionary

import numpy as np

from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Problem
from analysis.trees.parsimony.engine.replicate import Replicate
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.parsimony.planner import BUDGET_BY_EFFORT
from analysis.trees.parsimony.preprocessing import prepare_matrix
from analysis.trees.parsimony.time_budget import compute_deadline
from analysis.trees.store import TreeCodes, pack_array, unpack_array

# Index of the part that reached `stop_at` in this process. Later parts would be ignored, so they are skipped.
_target_part_by_problem: WeakKeyDictionary[Problem[ParsimonyOptions], int] = WeakKeyDictionary()


def create_rng(seed: int, *stream_ids: int) -> np.random.Generator:
    return np.random.default_rng([seed % (1 << 64), *stream_ids])


def unpack_tree_code(tree: Json) -> TreeCodes:
    return unpack_array(tree["code"], "<i2", 1).ravel().astype(np.int16)


def serialize_tree(workspace: Workspace) -> Json:
    return {"steps": workspace.length, "code": pack_array(workspace.encode_tree(), "<i2")}


def run_search_part(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    if _target_part_by_problem.get(problem, math.inf) < part["index"]:
        return {"reached": True}
    outcome = _StreamSearch(problem, part).run_part(monitor)
    if outcome["reached"]:
        _target_part_by_problem[problem] = part["index"]
    return outcome


class _StreamSearch:
    def __init__(self, problem: Problem[ParsimonyOptions], part: Json) -> None:
        self.options, self.part = problem.parameters, part
        self.deadline = compute_deadline(part["seconds"])
        self.prepared_matrix = prepare_matrix(problem.matrix, self.options)
        self.workspace = Workspace(self.prepared_matrix.core_data, create_rng(problem.seed, 0, part["index"]))
        self.finished_trees: list[Json] = []
        # The shortest tree known to this part, and the shortest that it obtained by fusing.
        self.best_tree: Json | None = part["best"]
        self.fused_tree: Json | None = None

    def run_part(self, monitor: Monitor) -> Json:
        replicate = self._resume_replicate(self.part["unfinished"])
        best_length = self.best_tree["length"] if self.best_tree else None
        is_main_search = self.part["stage"] == "search"

        def report_progress() -> None:
            # An unconstrained length would remain displayed as the best, so it is not reported.
            monitor(
                min(self.workspace.work / self.part["work"], 1), best=best_length if is_main_search else None
            )

        self.workspace.heartbeat = report_progress
        while True:
            if replicate:
                replicate.run_cycle()
            else:
                self.workspace.build_random_addition_tree()
                replicate = Replicate(self.workspace)
            length = self.prepared_matrix.convert_core_length(replicate.best_length)
            if replicate.idle_cycles > self.part["patience"]:
                length = self._finish_replicate(replicate)
                replicate = None
            best_length = length if best_length is None else min(best_length, length)
            report_progress()
            # Lengths such as 10⅓ are printed with twelve digits, and `stop_at` may be that rounded value.
            is_target_reached = self.options.stop_at is not None and best_length <= self.options.stop_at * (
                1 + 1e-11
            )
            timed_out = time.time() > self.deadline
            if is_target_reached or timed_out or self._is_quota_reached():
                break
        return {
            "lane": self.part["lane"],
            "finished": self.finished_trees,
            "unfinished": replicate and self._suspend_replicate(replicate),
            "fused": self.fused_tree,
            "work": self.workspace.work,
            "reached": is_target_reached,
            "out_of_time": timed_out,
        }

    def _is_quota_reached(self) -> bool:
        min_replicates, work_limit = BUDGET_BY_EFFORT[self.options.effort].min_replicates, self.part["work"]
        if self.part["index"] == 0 and self.options.stop_at is None:
            # Other workers wait for the first part, so it continues only while it may finish the search.
            work_limit *= min((len(self.finished_trees) + 2) / min_replicates, 1)
        return len(self.finished_trees) >= min_replicates or self.workspace.work >= work_limit

    def _resume_replicate(self, checkpoint: Json | None) -> Replicate | None:
        if not checkpoint:
            return None
        self.workspace.load_tree(unpack_tree_code(checkpoint))
        return Replicate(self.workspace, checkpoint["cycles"], checkpoint["last_gain"])

    def _suspend_replicate(self, replicate: Replicate) -> Json:
        self.workspace.restore_links(replicate.best_links)
        return self._serialize_current_tree() | {
            "cycles": replicate.cycle_count,
            "last_gain": replicate.last_improved_cycle,
        }

    def _finish_replicate(self, replicate: Replicate) -> float:
        """Record the replicate's tree, fuse it with the best so far, and return the best length."""
        workspace = self.workspace
        workspace.restore_links(replicate.best_links)
        workspace.run_tbr_pass()
        replicate_tree, links = self._serialize_current_tree(), workspace.copy_links()
        self.finished_trees.append(replicate_tree)
        previous_best, self.best_tree = (
            self.best_tree,
            min(replicate_tree, self.best_tree or replicate_tree, key=lambda tree: tree["steps"]),
        )
        if previous_best:
            workspace.load_tree(unpack_tree_code(previous_best))
            workspace.fuse_tree(links)
            if workspace.length < self.best_tree["steps"]:
                self.best_tree = self.fused_tree = self._serialize_current_tree()
        return self.best_tree["length"]

    def _serialize_current_tree(self) -> Json:
        return serialize_tree(self.workspace) | {
            "length": self.prepared_matrix.convert_core_length(self.workspace.length)
        }
