"""Search for the shortest trees that lack a group. A group is a witness bit mask, never with bit 0 set."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from analysis.core.progress import Monitor
from analysis.framework.declaration import Json, Problem
from analysis.model.matrix import Matrix
from analysis.trees.consensus import SplitCounter
from analysis.trees.parsimony.constraints import Constraints
from analysis.trees.parsimony.engine.branch_and_bound import prove_optimality
from analysis.trees.parsimony.engine.collection_stages import find_shortest_trees
from analysis.trees.parsimony.engine.replicate import Replicate
from analysis.trees.parsimony.engine.search import create_rng, serialize_tree, unpack_tree_code
from analysis.trees.parsimony.engine.sectors import improve_sector_at_edge
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.options import ParsimonyOptions
from analysis.trees.parsimony.planner import BUDGET_BY_EFFORT, SearchStatus
from analysis.trees.parsimony.preprocessing import prepare_matrix
from analysis.trees.store import FORK, WEAK_FORK, TreeCodes, pack_array
from analysis.trees.tree import Tree

_MAX_START_TREES = 8
# (searches per group, cycles without improvement after which a search ends)
_BUDGET_BY_EFFORT = {"quick": (1, 8), "normal": (3, 20), "thorough": (8, 100)}
# Above this witness count, those searches are limited to a sector around the group. A third as many then
# cover the whole tree, because moving a distant fragment can be the cheapest way to break a group.
_MAX_FULL_SEARCH_WITNESSES, _SECTOR_SIZE = 250, 100


def list_groups(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    """List the groups that the best trees share and that no zero-cost TBR move breaks."""
    if "shorter" in part:
        codes, is_optimal = [unpack_tree_code(part["shorter"])], False
    else:
        codes, _, is_optimal = find_shortest_trees(
            problem, SearchStatus(problem.parameters, part["searched"]), monitor
        )
    prepared_matrix = prepare_matrix(problem.matrix)
    workspace = Workspace(prepared_matrix.full_data, create_rng(problem.seed, 5))
    workspace.heartbeat = partial(monitor, 0)
    consensus_code = workspace.encode_consensus(codes[:_MAX_START_TREES])
    groups = _locate_groups(consensus_code)
    return {
        "starts": [{"code": pack_array(code, "<i2")} for code in codes[:_MAX_START_TREES]],
        "steps": workspace.length,
        "length": prepared_matrix.convert_full_length(workspace.length),
        "proved": is_optimal,
        "code": pack_array(consensus_code, "<i2"),
        "groups": [f"{group:x}" for group, position in groups.items() if consensus_code[position] == FORK],
    }


def search_without_groups(problem: Problem[ParsimonyOptions], part: Json, monitor: Monitor) -> Json:
    """Find, for each hexadecimal bit mask in `part["groups"]`, the shortest tree without that group."""
    unconstrained_matrix, effort = prepare_matrix(problem.matrix), problem.parameters.effort
    search_count, max_idle_cycles = _BUDGET_BY_EFFORT[effort]
    is_large = len(problem.matrix.sigla) > _MAX_FULL_SEARCH_WITNESSES
    sector_search_count, full_search_count = (
        (search_count, math.ceil(search_count / 3)) if is_large else (0, search_count)
    )
    target_length = part["steps"]
    best_trees = []
    for index, group_hex in enumerate(part["groups"]):
        group = int(group_hex, 16)
        witnesses = frozenset(witness for witness in range(group.bit_length()) if group >> witness & 1)
        packed_characters = unconstrained_matrix.apply_constraints(
            Constraints(forbidden_groups=(witnesses,))
        ).full_data
        workspace = Workspace(packed_characters, create_rng(problem.seed, 6, group))
        workspace.heartbeat = partial(monitor, index / len(part["groups"]))
        best_tree: Json | None = None
        for attempt in range(sector_search_count + full_search_count):
            workspace.load_tree(unpack_tree_code(part["starts"][attempt % len(part["starts"])]))
            if attempt < sector_search_count:
                edge = workspace.state["traversal"][_locate_groups(workspace.encode_tree())[group]]
                improve_sector_at_edge(
                    workspace,
                    int(edge),
                    _SECTOR_SIZE,
                    partial(_run_constrained_search, max_idle_cycles=max_idle_cycles),
                )
            else:
                _run_constrained_search(workspace, max_idle_cycles)
            workspace.run_tbr_pass()
            best_tree = min(
                serialize_tree(workspace),
                best_tree or serialize_tree(workspace),
                key=lambda tree: tree["steps"],
            )
            if best_tree["steps"] <= target_length:
                break
        assert best_tree
        is_optimal = False
        if part["proved"] and best_tree["steps"] > target_length:
            _, is_optimal = prove_optimality(
                workspace, unpack_tree_code(best_tree), BUDGET_BY_EFFORT[effort].exact_search_work
            )
            best_tree = serialize_tree(workspace)
        best_trees.append(best_tree | {"members": group_hex, "proved": is_optimal})
    return {"groups": best_trees}


def _run_constrained_search(workspace: Workspace, max_idle_cycles: int) -> None:
    """Search from a shortest tree with the forbidden group; stop at an equally short one (support 0)."""
    target_length = workspace.length - workspace.packed_characters.penalty
    workspace.run_tbr_pass()
    Replicate(workspace).run_until_idle(max_idle_cycles, target_length)


def build_support_tree(
    matrix: Matrix, group_outcome: Json, constrained_trees: Sequence[Json]
) -> tuple[Tree, tuple[int, ...]]:
    """Build the tree of the groups with positive Bremer support.

    Args:
        matrix: The matrix that was searched.
        group_outcome: The outcome of `list_groups`.
        constrained_trees: The trees from `search_without_groups`, one per group.

    Returns:
        The tree with its support values, and the nodes whose value is exact.
    """
    code = unpack_tree_code(group_outcome)
    positions = _locate_groups(code)
    extra_steps: dict[int, int] = {}
    candidates = {int(group_hex, 16) for group_hex in group_outcome["groups"]}
    for tree in sorted(constrained_trees, key=lambda tree: -tree["steps"]):
        absent_groups = candidates.difference(_locate_groups(unpack_tree_code(tree)))
        extra_steps |= dict.fromkeys(absent_groups, tree["steps"] - group_outcome["steps"])
    code[[positions[group] for group in candidates if not extra_steps[group]]] = WEAK_FORK
    consensus = SplitCounter(code[None], matrix.sigla).build_strict_consensus()

    bit_by_siglum = {siglum: 1 << witness for witness, siglum in enumerate(matrix.sigla)}
    groups = [sum(bit_by_siglum[siglum] for siglum in group_hex) for group_hex in consensus.members]
    convert_steps = prepare_matrix(matrix).convert_steps
    support = tuple(convert_steps(extra_steps[group]) if group in extra_steps else None for group in groups)
    exact_groups = {int(tree["members"], 16) for tree in constrained_trees if tree["proved"]}
    exact_nodes = tuple(node for node, group in enumerate(groups) if group in exact_groups)
    return replace(consensus, support=support, support_is_share=False), exact_nodes


def _locate_groups(code: TreeCodes) -> dict[int, int]:
    """Map every group of the fully resolved tree `code` to the position of its fork."""
    positions, subtrees = {}, []
    for position, entry in reversed(list(enumerate(code.tolist()))):
        if entry >= 0:
            subtrees.append(1 << entry)
        else:
            subtrees.append(subtrees.pop() | subtrees.pop())
            positions[subtrees[-1]] = position
    return positions
