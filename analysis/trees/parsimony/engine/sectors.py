"""Sectorial search (Goloboff 1999): a connected part of the tree is solved as a separate, small problem.

The subtrees around the sector are its tips, with their state sets as readings, so shortening the sector
shortens the whole tree by the same amount.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from analysis.trees.parsimony.engine.workspace import Workspace

type SearchFunction = Callable[[Workspace], None]


def solve_sector(workspace: Workspace, sector_size: int, run_search: SearchFunction) -> None:
    """Replace a random sector with `sector_size` tips by the tree that `run_search` finds for it."""
    start_edge = int(workspace.rng.integers(workspace.tip_count, 2 * workspace.edge_count))
    _search_sector(workspace, start_edge, sector_size, run_search, forbidden_count=0)


def improve_sector_at_edge(
    workspace: Workspace, edge: int, sector_size: int, run_search: SearchFunction
) -> None:
    """Apply `run_search` to the sector around the inner `edge`.

    `edge` must be the only edge that separates a forbidden group from the other witnesses.
    """
    _search_sector(
        workspace, edge, sector_size, run_search, forbidden_count=workspace.packed_characters.forbidden_count
    )


def _search_sector(
    workspace: Workspace, start_edge: int, sector_size: int, run_search: SearchFunction, forbidden_count: int
) -> None:
    links = workspace.copy_links()
    inner_edges, boundary_edges = _select_sector(workspace, links.tolist(), start_edge, sector_size)
    outer_edges = links[boundary_edges]
    packed_characters = replace(
        workspace.packed_characters,
        state_sets=workspace.get_state_sets(outer_edges),
        forced_count=0,
        forbidden_count=forbidden_count,
    )
    sector = Workspace(packed_characters, workspace.rng)
    sector.heartbeat = workspace.heartbeat
    # Map the sector's half-edge indices to those of the whole tree, and back.
    global_indices, local_indices = np.concatenate([outer_edges, inner_edges]), np.empty_like(links)
    local_indices[global_indices] = np.arange(len(global_indices))
    sector.restore_links(local_indices[links[global_indices]])
    run_search(sector)
    workspace.state["operation_count"] += sector.state["operation_count"]
    links[global_indices] = global_indices[sector.copy_links()]
    workspace.restore_links(links)


def _select_sector(
    workspace: Workspace, links: list[int], start_edge: int, sector_size: int
) -> tuple[list[int], list[int]]:
    """Grow a random sector from `start_edge`; return all its half-edges, and those on its boundary."""
    tip_count = workspace.tip_count

    def get_node_edges(edge: int) -> list[int]:
        first_edge = edge - (edge - tip_count) % 3
        return [first_edge, first_edge + 1, first_edge + 2]

    inner_edges = get_node_edges(start_edge)
    frontier = sorted(inner_edges, key=lambda edge: edge != start_edge)
    leaf_edges: list[int] = []
    # Each iteration either marks a frontier edge as a leaf or expands it into two.
    for variate in [0, *workspace.rng.random(2 * sector_size).tolist()]:
        # A binary tree with `sector_size` tips has `sector_size` - 2 inner nodes.
        if len(inner_edges) >= 3 * (sector_size - 2):
            break
        edge = frontier.pop(int(variate * len(frontier)))
        if links[edge] < tip_count:
            leaf_edges.append(edge)
        else:
            node_edges = get_node_edges(links[edge])
            inner_edges += node_edges
            node_edges.remove(links[edge])
            frontier += node_edges
    return inner_edges, frontier + leaf_edges
