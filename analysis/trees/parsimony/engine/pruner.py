"""The parsimony implementation of `rogue_witnesses.TreePruner`."""

from collections.abc import Callable

import numpy as np

from analysis.core.arrays import BoolArray
from analysis.trees.parsimony.engine import plateau
from analysis.trees.parsimony.engine.workspace import Workspace
from analysis.trees.parsimony.preprocessing import PreparedMatrix
from analysis.trees.store import TreeCodes, iter_batches, prune_codes

_MAX_PROBE_WORK = 3 * 10**8


class ParsimonyPruner:
    """Prunes witnesses from trees and recomputes which branches the readings support."""

    def __init__(self, prepared_matrix: PreparedMatrix, heartbeat: Callable[[], None]) -> None:
        self._prepared_matrix, self._heartbeat = prepared_matrix, heartbeat

    def prune_and_collapse(self, codes: TreeCodes, witness_mask: BoolArray) -> TreeCodes:
        """Prune `codes` to the witnesses in `witness_mask`; mark branches of minimum length zero as weak."""
        workspace = self._create_workspace(witness_mask)
        batches = [prune_codes(batch, witness_mask) for _, batch in iter_batches(codes)]
        for batch in batches:
            self._heartbeat()
            for code in batch:
                workspace.load_tree(code)
                plateau.encode_tree(workspace.state, code)
        return np.concatenate(batches)

    def prune_and_probe(self, codes: TreeCodes, witness_mask: BoolArray) -> TreeCodes:
        """Like `prune_and_collapse`, but also mark as weak the branches that a zero-cost TBR move breaks.

        Returns only the first trees if the work exceeds _MAX_PROBE_WORK.
        """
        workspace, probes = self._create_workspace(witness_mask), prune_codes(codes, witness_mask)
        for count, code in enumerate(probes, start=1):
            self._heartbeat()
            workspace.load_tree(code)
            plateau.encode_tbr_collapsed(workspace.state, code)
            if workspace.work > _MAX_PROBE_WORK:
                return probes[:count]
        return probes

    def _create_workspace(self, witness_mask: BoolArray) -> Workspace:
        return Workspace(self._prepared_matrix.pack_witness_subset(witness_mask), np.random.default_rng(0))
