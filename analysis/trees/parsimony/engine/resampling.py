"""Short searches on resampled matrices, for the bootstrap and the jackknife."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from analysis.core.arrays import Int64Array
from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Problem
from analysis.trees.parsimony.engine.branch_and_bound import collect_shortest_trees
from analysis.trees.parsimony.engine.replicate import Replicate
from analysis.trees.parsimony.engine.search import create_rng
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.preprocessing import PreparedMatrix, prepare_matrix
from analysis.trees.store import TreeCodes, pack_array

_WALK_SWEEPS, _WALK_COST_LIMIT = 3, 2
# Limits on branch and bound within one replicate.
_MAX_EXACT_WITNESSES, _MAX_EXACT_TREES, _MAX_EXACT_WORK = 16, 64, 3 * 10**6


def search_samples(
    problem: Problem[Any],
    draw_multiplicities: Callable[[np.random.Generator, int], Int64Array],
    start_count: int,
    max_idle_cycles: int,
    part: Json,
    monitor: Monitor,
) -> Json:
    """Search the replicates from `part["first"]` up to, but excluding, `part["end"]`.

    Args:
        problem: Supplies the matrix and the seed.
        draw_multiplicities: Maps a generator and a unit count to each unit's multiplicity in one sample.
        start_count: Random addition sequences per replicate.
        max_idle_cycles: Cycles without improvement after which a start ends.
        part: The range of replicate indices.
        monitor: Receives the completed fraction.

    Returns:
        "codes": one packed tree code per replicate, whose FORK entries are the supported groups.
    """
    prepared_matrix = prepare_matrix(problem.matrix)
    active_mask = prepared_matrix.characters.weights > 0
    replicate_indices = range(part["first"], part["end"])
    codes = []
    for offset, replicate_index in enumerate(replicate_indices):
        rng = create_rng(problem.seed, 4, replicate_index)
        multiplicities = np.zeros(len(active_mask), dtype=np.int64)
        multiplicities[active_mask] = draw_multiplicities(rng, int(active_mask.sum()))
        sample = prepared_matrix.resample_units(multiplicities)
        codes.append(
            _search_sample(
                sample, rng, start_count, max_idle_cycles, partial(monitor, offset / len(replicate_indices))
            )
        )
    return {"codes": pack_array(np.array(codes), "<i2")}


def _search_sample(
    sample: PreparedMatrix,
    rng: np.random.Generator,
    start_count: int,
    max_idle_cycles: int,
    heartbeat: Callable[[], None],
) -> TreeCodes:
    core_workspace, full_workspace = Workspace(sample.core_data, rng), Workspace(sample.full_data, rng)
    core_workspace.heartbeat = full_workspace.heartbeat = heartbeat
    candidates: list[tuple[int, TreeCodes]] = []
    links = None
    for _ in range(start_count):
        core_workspace.build_random_addition_tree()
        Replicate(core_workspace).run_until_idle(max_idle_cycles)
        candidates.append((core_workspace.length, core_workspace.encode_tree()))
        if links is not None:
            core_workspace.fuse_tree(links)
            candidates.append((core_workspace.length, core_workspace.encode_tree()))
        links = core_workspace.copy_links()
    # A random walk over equally short trees, to reach those more than one move away.
    core_workspace.swap_branches(_WALK_SWEEPS, _WALK_COST_LIMIT)
    candidates.append((core_workspace.length, core_workspace.encode_tree()))
    min_length = min(length for length, _ in candidates)
    unique_codes = {code.tobytes(): code for length, code in candidates if length == min_length}
    codes = [sample.expand_core_code(code) for code in unique_codes.values()]
    if full_workspace.tip_count <= _MAX_EXACT_WITNESSES:
        full_workspace.load_tree(codes[0])
        trees = np.empty((_MAX_EXACT_TREES, full_workspace.edge_count), dtype=np.int16)
        hash_table = np.zeros(2 * _MAX_EXACT_TREES + 2, dtype=np.int64)
        if collect_shortest_trees(full_workspace, full_workspace.length, trees, hash_table, _MAX_EXACT_WORK):
            codes = list(trees[: hash_table[0]])
    return full_workspace.encode_consensus(codes)
