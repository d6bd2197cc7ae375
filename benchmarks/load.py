"""Load test: twenty users work on one large tradition on a live server while a parsimony search runs.

    python -m benchmarks.load [--postgres] [--think 0.5 2] [--seconds 50] [--users 20] [--sizes 200x8000]

It starts `stemmarium serve` on loopback, with DATABASE_URL and REDIS_URL if they are set. With --postgres it
starts PostgreSQL, Redis and the commands of docker-compose.yml instead. Measurement starts as soon as the
server responds after a restart. Latency runs from sending a request to the last byte of its response.
"""

import argparse
import gzip
import os
import random
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import numpy as np
import psutil
from django.conf import settings
from django.db import connection
from django.middleware.csrf import CSRF_SECRET_LENGTH
from django.test import Client

from analysis.coherence.editing import Edit, get_passage
from analysis.model.collation import Collation
from benchmarks.inputs import add_arguments, load_datasets, print_markdown_table
from benchmarks.installation import (
    build_save_form,
    create_team_tradition,
    set_up_installation,
    start_quick_runs,
)
from tests.browser.live_server import LiveServer
from tests.polling import wait_until
from tests.postgres import start_cluster
lazy from stemmaweb.jobs import queue
lazy from stemmaweb.jobs.models import ACTIVE_STATES, Job
lazy from stemmaweb.traditions.loader import load_collation

ANALYSIS_NAMES = ["agreement", "coherence", "flow", "nj", "parsimony"]
POLL_LABEL = "progress of the search, not counted"
_CSRF_TOKEN = "x" * CSRF_SECRET_LENGTH


class VirtualUser:
    """A signed-in browser session. Users edit disjoint passages, so no save causes a conflict."""

    def __init__(self, port: int, user: Any, seed: int, think_time_range: tuple[float, float]) -> None:
        client = Client()
        client.force_login(user)
        session_key = client.cookies[settings.SESSION_COOKIE_NAME].value
        self.headers = {
            "Cookie": f"{settings.SESSION_COOKIE_NAME}={session_key}; "
            f"{settings.CSRF_COOKIE_NAME}={_CSRF_TOKEN}",
            "X-CSRFToken": _CSRF_TOKEN,
            "Accept": "text/html",
            "Accept-Encoding": "gzip",
        }
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.rng, self.think_time_range = random.Random(seed), think_time_range
        self.latencies: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []

    def send_request(
        self, kind: str, path: str, form: dict[str, str] | None = None, **query: object
    ) -> bytes:
        url = f"{path}?{urlencode(query)}" if query else path
        post_headers = (
            {"Content-Type": "application/x-www-form-urlencoded", "HX-Request": "true"} if form else {}
        )
        start_time, content = time.perf_counter(), b""
        try:
            self.connection.request(
                "POST" if form else "GET", url, form and urlencode(form), self.headers | post_headers
            )
            response = self.connection.getresponse()
            content = response.read()
            if response.status != 200:
                self.errors.append(f"{response.status} {url}")
        except (OSError, HTTPException) as error:
            self.errors.append(f"{error!r} {url}")
            self.connection.close()
        self.latencies[kind].append(1000 * (time.perf_counter() - start_time))
        return content

    def simulate_think_time(self) -> None:
        time.sleep(self.rng.uniform(*self.think_time_range))

    def edit_passage(self, base_url: str, collation: Collation, key: str) -> None:
        """Open the passage `key`, preview an edit and save it. One edit in five splits a reading."""
        path = f"{base_url}stemmata/passage/"
        content = self.send_request("passage", path, key=key)
        if not (
            revision_match := content and re.search(rb'name="seen" value="(\d+)"', gzip.decompress(content))
        ):
            return
        form, passage = build_save_form(collation, key, int(revision_match[1])), get_passage(collation, key)
        first_label = passage.unit.readings[0].label
        if self.rng.random() < 0.2 and len(witnesses := passage.list_witnesses(first_label)) > 1:
            form["edits"] = (
                f"[{Edit(action='split', reading=first_label, names=tuple(witnesses[:1])).model_dump_json()}]"
            )
        for kind, action in ("try an edit", ""), ("save a stemma", "save"):
            self.simulate_think_time()
            self.send_request(kind, path, form | {"do": action}, key=key)

    def run_session(
        self, base_url: str, collation: Collation, run_urls: dict[str, str], keys: list[str], deadline: float
    ) -> None:
        rng, sigla, units = self.rng, collation.sigla, collation.units

        def make_page_action(kind: str, path: str, **query: Callable[[], object]) -> Callable[[], object]:
            return lambda: self.send_request(
                kind, path, **{name: generate_value() for name, generate_value in query.items()}
            )

        def pick_siglum() -> str:
            return rng.choice(sigla)

        def pick_unit_key() -> str:
            return rng.choice(units).key

        def make_page_picker(max_page: int) -> Callable[[], int]:
            return lambda: rng.randint(1, max_page)

        weight_by_action = {
            lambda: self.edit_passage(base_url, collation, keys.pop()): 12,
            make_page_action("passage", f"{base_url}stemmata/passage/", key=pick_unit_key): 10,
            make_page_action("overview", base_url): 4,
            make_page_action(
                "apparatus", f"{base_url}apparatus/", page=make_page_picker(len(units) // 40)
            ): 10,
            make_page_action(
                "search", f"{base_url}apparatus/", text=lambda: rng.choice(units).readings[0].text or "a"
            ): 3,
            make_page_action("search", f"{base_url}apparatus/", agree=pick_siglum, alone=lambda: 1): 2,
            make_page_action("unit", f"{base_url}unit/", key=pick_unit_key): 6,
            make_page_action("witness", f"{base_url}witness/", siglum=pick_siglum): 4,
            make_page_action("witnesses", f"{base_url}witnesses/"): 2,
            make_page_action("passages", f"{base_url}stemmata/", page=make_page_picker(len(units) // 100)): 4,
            make_page_action("relatives", f"{base_url}stemmata/relatives/", siglum=pick_siglum): 4,
            make_page_action("first ancestors", f"{base_url}stemmata/relatives/"): 2,
            make_page_action("pair", f"{base_url}stemmata/pair/", siglum=pick_siglum, other=pick_siglum): 2,
            make_page_action("conflicts", f"{base_url}stemmata/conflicts/"): 3,
            make_page_action("suggestions", f"{base_url}stemmata/drafts/"): 2,
            make_page_action("review", f"{base_url}review/"): 2,
            make_page_action("review", f"{base_url}review/queue/"): 2,
            make_page_action("discussion", f"{base_url}review/passage/", key=pick_unit_key): 3,
            make_page_action("history", f"{base_url}history/"): 2,
            make_page_action("history", f"{base_url}history/compare/"): 1,
            make_page_action("selections", f"{base_url}selections/"): 1,
            make_page_action("analyses", f"{base_url}analyses/"): 3,
            **{make_page_action(f"result: {name}", url): 2 for name, url in run_urls.items()},
            make_page_action("result: agreement", run_urls["agreement"], witness=pick_siglum): 2,
            make_page_action("result: coherence", run_urls["coherence"], witness=pick_siglum): 1,
            make_page_action(
                "result: parsimony", run_urls["parsimony"], edge=make_page_picker(len(sigla) // 2)
            ): 2,
        }
        self.simulate_think_time()
        while time.monotonic() < deadline:
            rng.choices(list(weight_by_action), list(weight_by_action.values()))[0]()
            self.simulate_think_time()


def run_background_searches(tradition: Any, poller: VirtualUser, should_continue: Callable[[], bool]) -> None:
    """Keep one parsimony search running, and poll its progress as its page does."""
    while should_continue():
        [search_run] = start_quick_runs(tradition, ["parsimony"], effort="thorough", time_limit=3600)
        while should_continue() and search_run.job.is_active:
            poller.send_request(POLL_LABEL, f"{search_run.get_absolute_url()}job/")
            time.sleep(0.3)
            search_run.job.refresh_from_db()
        poller.errors += [search_run.job.error] if search_run.job.error else []
        queue.cancel_job(search_run.job_id)


def run_load_test(server: LiveServer, name: str, collation: Collation, args: argparse.Namespace) -> bool:
    tradition = create_team_tradition(name, collation, args.users)
    collation, base_url = load_collation(tradition.get_current_revision()), tradition.get_absolute_url()
    run_urls = {
        run.analysis_name: run.get_absolute_url() for run in start_quick_runs(tradition, ANALYSIS_NAMES)
    }
    wait_until(lambda: not Job.objects.filter(state__in=ACTIVE_STATES).exists(), 600)
    server.stop_services()
    server.start_services()

    users = [membership.user for membership in tradition.memberships.all()]
    poller, *members = (
        VirtualUser(server.port, user, seed, args.think) for seed, user in enumerate([users[0], *users])
    )
    keys = [unit.key for unit in collation.units if len(unit.readings) > 1]
    random.Random(args.seed).shuffle(keys)
    web_process = psutil.Process(server.web_process.pid)
    cpu_seconds, deadline = sum(web_process.cpu_times()[:2]), time.monotonic() + args.seconds
    threads = [
        threading.Thread(
            target=member.run_session,
            args=(base_url, collation, run_urls, keys[index :: len(members)], deadline),
        )
        for index, member in enumerate(members)
    ]
    for thread in threads:
        thread.start()
    run_background_searches(tradition, poller, lambda: any(thread.is_alive() for thread in threads))
    cpu_seconds, megabytes = (
        sum(web_process.cpu_times()[:2]) - cpu_seconds,
        web_process.memory_info().rss / 1e6,
    )
    errors = [error for member in (poller, *members) for error in member.errors]

    latencies_by_kind = defaultdict(list)
    for member in members:
        for kind, latencies in member.latencies.items():
            latencies_by_kind[kind] += latencies
    all_latencies = [latency for latencies in latencies_by_kind.values() for latency in latencies]
    rows = {
        "all pages": all_latencies,
        **dict(sorted(latencies_by_kind.items(), key=lambda item: -np.percentile(item[1], 95))),
    }
    print(
        f"\n{name} on {connection.display_name}: {len(members)} users, who think for {args.think[0]:g} to "
        f"{args.think[1]:g} s. {len(all_latencies) / args.seconds:.1f} pages a second, "
        f"{np.mean(np.array(all_latencies) < 300):.1%} under 300 ms, {len(errors)} errors. "
        f"The web process took {1000 * cpu_seconds / len(all_latencies):.0f} ms of CPU a page, "
        f"and holds {megabytes:.0f} MB. In milliseconds:\n"
    )
    print_markdown_table(
        ("Page", "Requests", "Median", "95th percentile", "Worst"),
        (
            (kind, *(f"{value:,.0f}" for value in (len(latencies), *np.percentile(latencies, (50, 95, 100)))))
            for kind, latencies in (rows | poller.latencies).items()
        ),
    )
    print(*errors[:20], sep="\n")
    return not errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_arguments(parser, ANALYSIS_NAMES, "200x8000")
    parser.add_argument("--users", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=50)
    parser.add_argument("--think", type=float, nargs=2, default=(0.5, 2), metavar=("MIN", "MAX"))
    parser.add_argument("--postgres", action="store_true")
    args = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory()))
        server = LiveServer(directory, stack.enter_context(start_cluster()) if args.postgres else None)
        server.environment = dict(os.environ) | server.environment
        os.environ.update(server.environment)
        server.start_services()
        stack.callback(server.stop_services)
        stack.enter_context(set_up_installation(directory))
        outcomes = [
            run_load_test(server, name, collation, args) for name, collation, _ in load_datasets(args)
        ]
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
