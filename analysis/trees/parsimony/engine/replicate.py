"""One independent search, which perturbs and re-optimises a tree until it stops improving.

Perturbation alternates between drifting (Goloboff 1999) and the ratchet (Nixon 1999). The re-optimised
tree is fused with the best one, so that an improvement in one region survives a loss in another. After
several cycles without improvement, sectors are also rebuilt from scratch, which makes larger changes.
"""

import math

from analysis.trees.parsimony.engine.sectors import solve_sector
from analysis.trees.parsimony.engine.workspace import Workspace

# Lengths are in median unit weights. A sweep cuts every edge once.
_COST_LIMIT = 4
_MAX_SITES = 24
_MIN_TEMPERATURE, _MAX_TEMPERATURE = 0.18, 0.55
_COOLING_SCHEDULE = (1, 0.85, 0.7, 0.55)
_DRIFT_SWEEPS = 2
_RATCHET_FRACTION = 0.15
_RATCHET_SWEEPS = 2
_DESCENT_SWEEPS = 3
# The search continues from trees up to this much longer than the best, to reach other islands.
_LENGTH_TOLERANCE = 2
# Above this mean branch length, move costs vary more, so drifting needs a higher temperature.
_REFERENCE_BRANCH_LENGTH = 12
# Tips per sector. A sector is also limited to two thirds of the witnesses.
_MIN_SECTOR_SIZE, _MAX_SECTOR_SIZE = 30, 120
# Idle cycles before sectorial search starts; more with short branches, where drifting works equally well.
_SECTOR_IDLE_CYCLES, _SHORT_BRANCH_IDLE_CYCLES, _SHORT_BRANCH_LENGTH = 4, 12, 4


class Replicate:
    """Searches from the current tree of `workspace`, and keeps the shortest tree found."""

    def __init__(self, workspace: Workspace, cycle_count: int = 0, last_improved_cycle: int = 0) -> None:
        self.workspace = workspace
        self.best_links, self.best_length = workspace.copy_links(), workspace.length
        self.cycle_count, self.last_improved_cycle = cycle_count, last_improved_cycle

    @property
    def idle_cycles(self) -> int:
        return self.cycle_count - self.last_improved_cycle

    def run_until_idle(self, max_idle_cycles: int, target_length: int = 0) -> None:
        """Cycle until `max_idle_cycles` is exceeded or `target_length` is reached; load the best tree."""
        while self.idle_cycles <= max_idle_cycles and self.best_length > target_length:
            self.run_cycle()
        self.workspace.restore_links(self.best_links)

    def run_cycle(self) -> None:
        workspace = self.workspace
        mean_branch_length = (
            self.best_length
            % workspace.packed_characters.penalty
            / (workspace.packed_characters.median_weight * workspace.edge_count)
        )
        scale = max(math.sqrt(mean_branch_length / _REFERENCE_BRANCH_LENGTH), 1)
        cost_limit = _COST_LIMIT * scale
        if self.cycle_count % 2:
            temperature = (
                scale * _MIN_TEMPERATURE * (_MAX_TEMPERATURE / _MIN_TEMPERATURE) ** workspace.rng.random()
            )
            for cooling_factor in _COOLING_SCHEDULE:
                workspace.swap_branches(_DRIFT_SWEEPS, cost_limit, temperature * cooling_factor, _MAX_SITES)
        elif self.cycle_count:
            workspace.ignore_units(_RATCHET_FRACTION)
            workspace.swap_branches(_RATCHET_SWEEPS, cost_limit, max_site_count=_MAX_SITES)
            workspace.ignore_units(0)
        workspace.swap_branches(_DESCENT_SWEEPS, cost_limit)
        self.cycle_count += 1
        self._update_best_tree()
        if (
            self.idle_cycles
            >= (
                _SHORT_BRANCH_IDLE_CYCLES
                if mean_branch_length < _SHORT_BRANCH_LENGTH
                else _SECTOR_IDLE_CYCLES
            )
            and self.cycle_count % 2
        ):
            self._rebuild_sectors(cost_limit)

    def _rebuild_sectors(self, cost_limit: float) -> None:
        workspace = self.workspace
        max_size = min(_MAX_SECTOR_SIZE, 2 * workspace.tip_count // 3)
        covered_count = 0
        while max_size >= _MIN_SECTOR_SIZE and covered_count < workspace.tip_count // 3:
            sector_size = round(_MIN_SECTOR_SIZE * (max_size / _MIN_SECTOR_SIZE) ** workspace.rng.random())
            solve_sector(workspace, sector_size, _run_sector_search)
            workspace.swap_branches(0.5, cost_limit)
            self._update_best_tree()
            covered_count += sector_size

    def _update_best_tree(self) -> None:
        workspace = self.workspace
        workspace.fuse_tree(self.best_links)
        if workspace.length < self.best_length:
            self.last_improved_cycle = self.cycle_count
        if workspace.length <= self.best_length:
            self.best_links, self.best_length = workspace.copy_links(), workspace.length
        elif (
            workspace.length
            > self.best_length + _LENGTH_TOLERANCE * workspace.packed_characters.median_weight
        ):
            workspace.restore_links(self.best_links)


def _run_sector_search(sector: Workspace) -> None:
    sector.build_random_addition_tree()
    replicate = Replicate(sector)
    for _ in range(1 + sector.tip_count // _MIN_SECTOR_SIZE):
        replicate.run_cycle()
    sector.restore_links(replicate.best_links)
