"""Measure the storage of 1,000 edits, review page times and permalink stability, on simulated data.

python -m benchmarks.history [WITNESSES UNITS EDITS]
"""

import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from django.db import connection
from django.test import Client

from analysis.coherence.editing import Edit, apply_edit, get_passage
from analysis.model.collation import Collation, Witness
from analysis.simulate import Simulation, simulate
from benchmarks.installation import drain_job_queue, set_up_installation
lazy from stemmaweb.accounts.models import User
lazy from stemmaweb.local_stemmata.persistence import save_passages
lazy from stemmaweb.reviews import history, proposals
lazy from stemmaweb.reviews.reimport import ReimportPlan
lazy from stemmaweb.runs.services import _result_cache
lazy from stemmaweb.traditions.loader import load_collation
lazy from stemmaweb.traditions.models import Role
lazy from stemmaweb.traditions.revisions import create_tradition, lock_tradition

PROPOSAL_COUNT = 200


def report_cpu_time(name: str, function: Callable[[], object], repeat_count: int = 1) -> None:
    durations = []
    for _ in range(repeat_count):
        start_time = time.process_time()
        function()
        durations.append(1000 * (time.process_time() - start_time))
    print(f"{name:44} {statistics.median(durations):8.0f} ms of CPU", flush=True)


def build_corrected_collation(collation: Collation) -> Collation:
    """Name the units by row, drop the first one, add a witness, and reverse each unit's readings."""
    units, cells = [], np.c_[collation.cells[1:], collation.cells[1:, 0]]
    for row, unit in enumerate(collation.units[1:]):
        units.append(
            unit._replace(key=str(row + 1), name=str(row + 1), readings=unit.readings[::-1], stemma=None)
        )
        cells[row] = np.where(cells[row] < 0, cells[row], len(unit.readings) - 1 - cells[row])
    return replace(
        collation, witnesses=(*collation.witnesses, Witness("new")), units=tuple(units), cells=cells
    )


def benchmark_history(collation: Collation, edit_count: int) -> None:
    def get_database_megabytes() -> float:
        with connection.cursor() as cursor:
            cursor.execute("SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()")
            return cursor.fetchone()[0] / 1e6

    owner, editor = map(User.objects.create_user, ("owner", "editor"))
    first_revision = create_tradition(owner, "Simulated", collation, "Simulated")
    tradition, client = first_revision.tradition, Client(headers={"host": "localhost"})
    client.force_login(owner)
    permalink = client.post(f"{tradition.get_absolute_url()}analyses/agreement/", {"seed": 1})["Location"]
    drain_job_queue()

    def fetch_result_snapshot() -> tuple[list[str], bytes]:
        _result_cache.clear()
        fragments = re.findall(
            r'<p class="summary">.*?</p>|<svg.*?</svg>', client.get(permalink).text, re.DOTALL
        )
        return fragments, client.get(f"{permalink}download/table.csv").getvalue()

    initial_snapshot, initial_megabytes = fetch_result_snapshot(), get_database_megabytes()
    assert initial_snapshot[0]
    tradition.memberships.create(user=editor, role=Role.EDITOR)
    keys = iter(
        [unit.key for unit in collation.units if len(unit.readings) > 1] * (edit_count + PROPOSAL_COUNT)
    )

    def build_edit() -> tuple:
        """Change the initial reading and add a note. Every tenth edit also splits a reading."""
        base_passage = get_passage(load_collation(tradition.get_current_revision()), next(keys))
        edited_passage = apply_edit(
            base_passage, Edit(action="initial", reading=base_passage.unit.readings[1].label)
        )
        edited_passage = apply_edit(
            edited_passage, Edit(action="note", note=f"{tradition.head}: the harder reading. " * 5)
        )
        label = base_passage.unit.readings[0].label
        if tradition.head % 10 == 0 and len(witnesses := base_passage.list_witnesses(label)) > 1:
            edited_passage = apply_edit(
                edited_passage, Edit(action="split", reading=label, names=tuple(witnesses[:1]))
            )
        return base_passage, edited_passage

    report_cpu_time("save an edit", lambda: save_passages(tradition, editor, [build_edit()]), edit_count)
    print(
        f"{initial_megabytes:.1f} MB at first; "
        f"{edit_count:,} edits add {get_database_megabytes() - initial_megabytes:.2f} MB"
    )
    report_cpu_time(
        "propose",
        lambda: proposals.create_proposal(tradition, editor, tradition.head, build_edit()[1], "Why"),
        PROPOSAL_COUNT,
    )

    def visit_page(path: str) -> None:
        assert client.get(tradition.get_absolute_url() + path).status_code == 200

    page_paths = ["review/", "review/queue/", "review/queue/?show=all", "review/news/", "history/"]
    page_paths += [f"review/passage/?key={tradition.proposals.all()[0].key}", "history/compare/?from=1"]
    for path in page_paths:
        report_cpu_time(path, lambda path=path: visit_page(path), 5)
    report_cpu_time(
        "revert a change",
        lambda: history.undo_revision(tradition.revisions.get(number=edit_count), owner, ""),
    )

    new_collation, plans, initial_megabytes = (
        build_corrected_collation(collation),
        [],
        get_database_megabytes(),
    )
    report_cpu_time(
        "upload again: match and carry over", lambda: plans.append(ReimportPlan(tradition, new_collation, {}))
    )
    report_cpu_time("upload again: list the differences", lambda: plans.append(plans[0].build_diff_preview()))
    with lock_tradition(tradition):
        report_cpu_time("upload again: store", lambda: plans[0].commit_revision(owner, "Corrected"))
    migrated_count, queued_count = plans[1]["carried"], plans[1]["doubted"]
    print(
        f"{migrated_count:,} stemmata carried, {queued_count} queued, "
        f"{get_database_megabytes() - initial_megabytes:.1f} MB added"
    )
    reloaded_collation = load_collation(first_revision)
    assert reloaded_collation.units == collation.units and np.array_equal(
        reloaded_collation.cells, collation.cells
    )
    assert fetch_result_snapshot() == initial_snapshot
    print(
        f"{tradition.head - 1:,} revisions later, the first permalink has the same summary, figures and table"
    )
    connection.close()


def main(witness_count: int = 200, unit_count: int = 8000, edit_count: int = 1000) -> None:
    os.environ.pop("DATABASE_URL", None)
    with set_up_installation():
        benchmark_history(
            simulate(Simulation(witnesses=witness_count, units=unit_count), 1).collation, edit_count
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
