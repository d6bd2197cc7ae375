"""Measure the CPU time, query count and size of every kind of page and download, slowest first.

    python -m benchmarks.pages [--sizes 200x800,200x8000,600x400] [--features agreement,flow] [--keep DIR]

It crawls one link of each kind from a tradition with team activity and a result of each analysis.
"First" is the crawler's request, in a process that has served the earlier pages. "Edited" is a request
immediately after a local stemma was saved. DATABASE_URL names a PostgreSQL database to use and populate.
"""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db import connection
from django.test import Client

from analysis.framework.registry import ANALYSIS_MODULES
from analysis.model.collation import Collation
from benchmarks.inputs import add_arguments, load_datasets, print_markdown_table
from benchmarks.installation import (
    build_save_form,
    create_team_tradition,
    drain_job_queue,
    set_up_installation,
    start_quick_runs,
)
lazy from stemmaweb.jobs.models import ACTIVE_STATES, Job
lazy from stemmaweb.runs import file_responses
lazy from stemmaweb.runs.models import Run
lazy from stemmaweb.traditions.loader import load_collation
lazy from stemmaweb.traditions.models import Tradition
lazy from stemmaweb.wsgi import application
lazy from tests.stemmaweb.teams.scenario import crawl_links

# Even brief runs of these take minutes on a large tradition. Name them in --features.
SLOW_ANALYSES = ("bootstrap", "jackknife", "bremer", "bayesian", "compatibility")


class RequestMetrics(NamedTuple):
    milliseconds: float
    query_count: int
    byte_count: int
    response: object


def measure_request(send_request: Callable[[], object]) -> RequestMetrics:
    queries = []

    def count_query(execute: Callable[..., Any], *arguments: Any) -> Any:
        queries.append(None)
        return execute(*arguments)

    start_time = time.thread_time()
    with connection.execute_wrapper(count_query):
        response = send_request()
    byte_count = int(response.headers.get("Content-Length", 0))
    return RequestMetrics(1000 * (time.thread_time() - start_time), len(queries), byte_count, response)


class ProfilingClient(Client):
    """Records the metrics of the first request for each URL."""

    def __init__(self, user: Any) -> None:
        super().__init__(headers={"host": "localhost", "accept": "text/html"})
        self.force_login(user)
        self.first_metrics_by_url: dict[str, RequestMetrics] = {}

    def get(self, url: str, **options: Any) -> Any:
        metrics = measure_request(lambda: Client.get(self, url, **options))
        self.first_metrics_by_url.setdefault(url, metrics._replace(response=None))
        return metrics.response


def generate_unlinked_urls(tradition: Any, collation: Collation) -> Iterator[str]:
    """Yield URLs that the crawler misses because only a form or a figure leads to them."""
    base_url, (first_siglum, second_siglum, third_siglum) = tradition.get_absolute_url(), collation.sigla[1:4]
    unit, selection_id = collation.units[len(collation.units) // 2], tradition.selections.first().pk
    yield from (f"{base_url}apparatus/?{query}" for query in ("text=abbey", "varying=1&fold=1", "full=1"))
    agreement_params = {"agree": f"{first_siglum} {second_siglum}", "against": third_siglum}
    yield f"{base_url}apparatus/?{urlencode(agreement_params)}"
    yield f"{base_url}stemmata/relatives/?{urlencode({'to': unit.name})}"
    yield from (f"{base_url}stemmata/{page}/?selection={selection_id}" for page in ("passage", "conflicts"))
    yield f"{base_url}history/compare/?from=1"
    tree_run_params = []
    for run in tradition.revisions.exclude(runs=None).last().runs.all():
        if hasattr(run.analysis.result, "main_tree"):
            tree_run_params.append(("run", run.key))
            views = ({"edge": 5}, {"text": 5}, {"unit": unit.key}, {"layout": "unrooted"})
            yield from (f"{run.get_absolute_url()}?{urlencode(view)}" for view in views)
    yield f"{base_url}compare/?{urlencode(tree_run_params)}"


def benchmark_pages(tradition: Any) -> Iterator[tuple]:
    base_url, collation = tradition.get_absolute_url(), load_collation(tradition.get_current_revision())
    client = ProfilingClient(tradition.memberships.order_by("-role").first().user)
    analysis_by_key = dict(
        Run.objects.filter(revision__tradition=tradition).values_list("key", "analysis_name")
    )
    keys = cycle(unit.key for unit in collation.units[100:] if len(unit.readings) > 2)

    def make_save_request() -> Callable[[], object]:
        tradition.refresh_from_db()
        key = next(keys)
        form = build_save_form(load_collation(tradition.get_current_revision()), key, tradition.head)
        url = f"{base_url}stemmata/passage/?{urlencode({'key': key})}"
        return lambda: client.post(url, form, headers={"HX-Request": "true"})

    def measure_row(
        name: str,
        first_metrics: RequestMetrics,
        request_factory: Callable[[], Callable[[], object]],
        is_live: bool,
    ) -> tuple:
        warm_metrics = min(
            (measure_request(request_factory()) for _ in range(2)), key=lambda metrics: metrics.milliseconds
        )
        assert warm_metrics.response.status_code < 500, name
        if is_live:
            make_save_request()()
        post_edit_milliseconds = (
            measure_request(request_factory()).milliseconds if is_live else warm_metrics.milliseconds
        )
        return (
            name,
            first_metrics.milliseconds,
            warm_metrics.milliseconds,
            post_edit_milliseconds,
            warm_metrics.query_count,
            warm_metrics.byte_count / 1000,
        )

    for _ in crawl_links(client, base_url):
        pass
    for url in generate_unlinked_urls(tradition, collation):
        client.get(url)
    for url, first_metrics in list(client.first_metrics_by_url.items()):
        name = re.sub(
            r"/r/(\w+)", lambda match: f"/r/{analysis_by_key.get(match[1])}", url.replace(base_url, "/t/")
        )
        yield measure_row(
            name[:80],
            first_metrics,
            lambda request_url=url: lambda: client.get(request_url),
            url.startswith(base_url),
        )
    post_factories = {
        "save a local stemma": make_save_request,
        "effect of a selection": lambda: (
            lambda: client.post(f"{base_url}selections/new/effect/", {"min_extant": 3})
        ),
        "start a run": lambda: lambda: client.post(f"{base_url}analyses/nj/", {"seed": 1}),
    }
    for name, request_factory in post_factories.items():
        yield measure_row(name, measure_request(request_factory()), request_factory, True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser, list(ANALYSIS_MODULES), "200x800,200x8000,600x400")
    parser.set_defaults(features=[name for name in ANALYSIS_MODULES if name not in SLOW_ANALYSES], seed=909)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the results there, for the next time")
    parser.add_argument("--rows", type=int, default=25, help="how many of the worst to print")
    args = parser.parse_args()
    with set_up_installation(args.keep):
        # Importing the WSGI module applies the web process's interpreter settings.
        _ = application
        # No worker runs, so only the request is timed for downloads that need one.
        file_responses.BROWSER_TIMEOUT_SECONDS = 0
        for name, collation, _ in load_datasets(args):
            tradition = Tradition.objects.filter(name=name).first() or create_team_tradition(
                name, collation, 5
            )
            runs = Run.objects.filter(revision__tradition=tradition)
            for analysis in args.features:
                if not runs.filter(analysis_name=analysis).exists():
                    start_quick_runs(tradition, [analysis])
                    drain_job_queue()
            existing_run_ids = list(runs.values_list("pk", flat=True))
            rows = sorted(benchmark_pages(tradition), key=lambda row: -max(row[2:4]))
            runs.exclude(pk__in=existing_run_ids).delete()
            Job.objects.filter(state__in=ACTIVE_STATES).delete()
            warm_times = sorted(row[2] for row in rows)
            print(
                f"\n{name}: {len(rows)} kinds. "
                f"Warm, in ms of CPU: median {warm_times[len(warm_times) // 2]:.0f}, "
                f"95th percentile {warm_times[len(warm_times) * 95 // 100]:.0f}, worst {warm_times[-1]:.0f}\n"
            )
            print_markdown_table(
                ("Page", "First", "Warm", "Edited", "Queries", "kB"),
                (
                    (page, *(f"{value:,.0f}" for value in measurements))
                    for page, *measurements in rows[: args.rows]
                ),
            )


if __name__ == "__main__":
    main()
