"""Presenter of the significance of agreement."""

from typing import Any

from analysis.agreement.probability import format_probability
from analysis.agreement.significance import SignificanceResult
from stemmaweb.figures.agreement import build_distribution_figure
from stemmaweb.runs.presenters import Presenter


def build_significance_context(result: SignificanceResult) -> dict[str, Any]:
    """Build the context of templates/chance/result.html."""
    levels = result.list_likely_levels()
    figure = build_distribution_figure(
        [level.agreements for level in levels],
        [level.virtual_pairs / result.pairs for level in levels],
        result.threshold,
        [10**level.log_exactly for level in levels],
    )
    rows = [
        {
            "level": level,
            "fraction": level.agreements / result.units,
            "tail_probability": format_probability(level.log_at_least, 5),
            "tail_count": result.tail_counts[level.agreements],
            "estimate": f"{result.tail_counts[level.agreements] / result.pairs:.5g}",
            "interval": "{:.4g} to {:.4g}".format(*result.compute_sampling_interval(level)),
        }
        for level in levels
    ]
    return {"figure": figure, "rows": rows}


PRESENTER = Presenter(lambda view: build_significance_context(view.result))
