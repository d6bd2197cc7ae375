"""Presenters supply the template context and the downloads of each analysis's result page.

templates/runs/results/NAME.html renders the analysis NAME, and `PRESENTER_LOADERS` gives its presenter.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.http import QueryDict

from analysis.core.table import Table
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_csv, encode_xlsx
from stemmaweb.core.integers import parse_integer
from stemmaweb.runs.models import Run
lazy from stemmaweb.runs.presenters.agreement import PRESENTER as AGREEMENT_PRESENTER
lazy from stemmaweb.runs.presenters.bayesian import PRESENTER as BAYESIAN_PRESENTER
lazy from stemmaweb.runs.presenters.coherence import PRESENTER as COHERENCE_PRESENTER
lazy from stemmaweb.runs.presenters.compatibility import PRESENTER as COMPATIBILITY_PRESENTER
lazy from stemmaweb.runs.presenters.conflicts import PRESENTER as CONFLICTS_PRESENTER
lazy from stemmaweb.runs.presenters.distance import PRESENTER as DISTANCE_PRESENTER
lazy from stemmaweb.runs.presenters.exemplars import PRESENTER as EXEMPLARS_PRESENTER
lazy from stemmaweb.runs.presenters.flow import PRESENTER as FLOW_PRESENTER
lazy from stemmaweb.runs.presenters.groups import PRESENTER as GROUPS_PRESENTER
lazy from stemmaweb.runs.presenters.median import PRESENTER as MEDIAN_PRESENTER
lazy from stemmaweb.runs.presenters.neighbornet import PRESENTER as NEIGHBORNET_PRESENTER
lazy from stemmaweb.runs.presenters.parsimony import PRESENTER as PARSIMONY_PRESENTER
lazy from stemmaweb.runs.presenters.profile import PRESENTER as PROFILE_PRESENTER
lazy from stemmaweb.runs.presenters.score import PRESENTER as SCORE_PRESENTER
lazy from stemmaweb.runs.presenters.significance import PRESENTER as SIGNIFICANCE_PRESENTER
lazy from stemmaweb.runs.presenters.substemmata import PRESENTER as SUBSTEMMATA_PRESENTER
lazy from stemmaweb.runs.presenters.support import PRESENTER as SUPPORT_PRESENTER


class ResultView(NamedTuple):
    """A result with the query parameters that select a view of it, so that every view has a permalink."""

    run: Run
    result: Any
    query: QueryDict

    def parse_integer(self, name: str, default: int, minimum: int, maximum: int) -> int:
        value = parse_integer(self.query.get(name) or str(default), minimum, maximum)
        if value is None:
            raise InputError(f"“{name}” must be a whole number from {minimum:,} to {maximum:,}.")
        return value


type DownloadRenderers = Mapping[str, Callable[[ResultView], bytes | str]]


def build_table_downloads(table_builders: Mapping[str, Callable[[ResultView], Table]]) -> DownloadRenderers:
    """Return renderers for NAME.csv and NAME.xlsx, for each NAME in `table_builders`."""

    def make_renderer(
        build_table: Callable[[ResultView], Table], write_table: Callable[[Table], bytes]
    ) -> Callable[[ResultView], bytes]:
        return lambda view: write_table(build_table(view))

    return {
        f"{name}.{suffix}": make_renderer(build_table, write_table)
        for name, build_table in table_builders.items()
        for suffix, write_table in (("csv", encode_csv), ("xlsx", encode_xlsx))
    }


COMMON_DOWNLOADS: DownloadRenderers = {
    "result.json": lambda view: json.dumps(view.result.as_json(), ensure_ascii=False),
    **build_table_downloads({"table": lambda view: view.result.to_table()}),
}


@dataclass(frozen=True)
class Presenter:
    build_context: Callable[[ResultView], dict[str, Any]] = lambda view: {}
    downloads: DownloadRenderers = field(default_factory=dict)


# Keyed by analysis name. The lambdas defer each lazy import until its presenter is needed.
PRESENTER_LOADERS: Mapping[str, Callable[[], Presenter]] = {
    "agreement": lambda: AGREEMENT_PRESENTER,
    "bayesian": lambda: BAYESIAN_PRESENTER,
    "bootstrap": lambda: SUPPORT_PRESENTER,
    "bremer": lambda: SUPPORT_PRESENTER,
    "coherence": lambda: COHERENCE_PRESENTER,
    "compatibility": lambda: COMPATIBILITY_PRESENTER,
    "conflicts": lambda: CONFLICTS_PRESENTER,
    "exemplars": lambda: EXEMPLARS_PRESENTER,
    "flow": lambda: FLOW_PRESENTER,
    "groups": lambda: GROUPS_PRESENTER,
    "jackknife": lambda: SUPPORT_PRESENTER,
    "median": lambda: MEDIAN_PRESENTER,
    "neighbornet": lambda: NEIGHBORNET_PRESENTER,
    "nj": lambda: DISTANCE_PRESENTER,
    "parsimony": lambda: PARSIMONY_PRESENTER,
    "profile": lambda: PROFILE_PRESENTER,
    "score": lambda: SCORE_PRESENTER,
    "significance": lambda: SIGNIFICANCE_PRESENTER,
    "substemmata": lambda: SUBSTEMMATA_PRESENTER,
    "upgma": lambda: DISTANCE_PRESENTER,
}


def get_presenter(run: Run) -> Presenter:
    return PRESENTER_LOADERS[run.analysis_name]()


def get_downloads(run: Run) -> DownloadRenderers:
    """Return the renderer of each download of `run`, by file name."""
    return {**COMMON_DOWNLOADS, **get_presenter(run).downloads}
