"""Presenter of NeighborNet results."""

from typing import Any

from analysis.networks.neighbornet_result import NeighborNetResult
from stemmaweb.figures.networks import draw_neighbornet
from stemmaweb.runs.presenters import ResultView
from stemmaweb.runs.presenters.networks import create_network_presenter

MAX_LISTED_SPLITS = 40


def _build_top_splits_context(view: ResultView) -> dict[str, Any]:
    """List the heaviest non-trivial splits, each with the heaviest split that is incompatible with it."""
    result: NeighborNetResult = view.result
    rows: list[tuple[Any, ...]] = []
    for split_number, split in enumerate(result.splits, start=1):
        if 1 < split.stop - split.start < len(result.sigla) - 1 and len(rows) < MAX_LISTED_SPLITS:
            conflicting_splits = (
                (other_number, other_split)
                for other_number, other_split in enumerate(result.splits, start=1)
                if split.is_incompatible(other_split)
            )
            rows.append(
                (split_number, split.weight, result.get_smaller_side(split), next(conflicting_splits, None))
            )
    return {"splits": rows}


PRESENTER = create_network_presenter(
    draw_neighbornet, lambda result: len(result.splits), _build_top_splits_context
)
