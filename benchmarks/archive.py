"""Time the export, import and purge of a simulated tradition with a history, in CPU seconds.

python -m benchmarks.archive [WITNESSES UNITS EDITS]
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from django.utils import timezone

from analysis.formats.reader import disable_garbage_collection
from analysis.model.collation import Collation
from analysis.simulate import Simulation, simulate
from benchmarks.installation import set_up_installation
lazy from stemmaweb.accounts.models import User
lazy from stemmaweb.teams import deletion
lazy from stemmaweb.teams.archive import importer, reader, validation, writer
lazy from stemmaweb.traditions.revisions import create_revision, create_tradition


@contextmanager
def report_cpu_time(name: str) -> Iterator[None]:
    start_time = time.process_time()
    with disable_garbage_collection():
        yield
    print(f"{name}: {time.process_time() - start_time:.2f} s")


def remove_stemma(row: int, collation: Collation) -> Collation:
    units = list(collation.units)
    units[row] = units[row]._replace(stemma=None)
    return replace(collation, units=tuple(units))


def benchmark_archive(witness_count: int = 200, unit_count: int = 8000, edit_count: int = 100) -> None:
    owner = User.objects.create_user("owner")
    collation = simulate(Simulation(witnesses=witness_count, units=unit_count), 1).collation
    tradition = create_tradition(owner, "Simulated", collation, "").tradition
    for row in range(edit_count):
        create_revision(tradition, owner, "", partial(remove_stemma, row))
    # Resolve the lazy imports outside the timed blocks.
    _ = deletion, importer, reader, validation, writer
    with report_cpu_time("Archive"):
        content = writer.write_archive(tradition)
    print(f"Size: {len(content) / 1e6:.1f} MB")
    with report_cpu_time("Read and check"):
        tables = reader.read_tables(content)
        validation.validate_tables(tables)
    with report_cpu_time("Store"):
        importer.import_tables(tables, owner, len(content))
    tradition.deleted_at = timezone.now() - deletion.RETENTION_PERIOD
    tradition.save()
    with report_cpu_time("Purge"):
        deletion.purge_expired_traditions()


if __name__ == "__main__":
    os.environ.pop("DATABASE_URL", None)
    with set_up_installation():
        benchmark_archive(*map(int, sys.argv[1:]))
