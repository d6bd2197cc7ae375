"""Job handlers for archive export and import."""

from collections.abc import Callable, Sequence
from functools import partial

from django.utils import timezone

from analysis.formats.reader import disable_garbage_collection
from analysis.framework.declaration import Json
from stemmaweb.jobs.models import ACTIVE_STATES, Job
from stemmaweb.jobs.work import JobHandler
from stemmaweb.teams.archive.importer import import_tables
from stemmaweb.teams.archive.reader import read_tables
from stemmaweb.teams.archive.validation import validate_tables
from stemmaweb.teams.archive.writer import write_archive
from stemmaweb.teams.deletion import purge_expired_traditions
from stemmaweb.teams.models import Transfer


class ArchiveExportJobHandler(JobHandler, kind=Transfer.EXPORT_JOB_KIND):
    @disable_garbage_collection()
    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        transfer = Transfer.objects.get(job=self.job)
        assert transfer.tradition
        transfer.content = write_archive(transfer.tradition, self.monitor)
        return partial(transfer.save, update_fields=["content"])

    @classmethod
    def delete_expired_data(cls) -> None:
        purge_expired_traditions()
        expired_jobs = Job.objects.filter(transfer__created_at__lt=timezone.now() - Transfer.LIFETIME)
        # Check first, because even a DELETE that matches no rows waits for SQLite's write lock.
        if expired_jobs.exists():
            expired_jobs.exclude(state__in=ACTIVE_STATES).delete()


class ArchiveImportJobHandler(JobHandler, kind=Transfer.IMPORT_JOB_KIND):
    @disable_garbage_collection()
    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        transfer = Transfer.objects.get(job=self.job)
        tables = read_tables(bytes(transfer.content or b""), self.monitor)
        self.monitor(0.6, note="Checking every revision and result.")
        validate_tables(tables)
        self.monitor(0.8, note="Storing the tradition.")

        # Transfer the storage charge from this temporary job to the imported tradition.
        self.result_size = -self.job.stored_bytes

        def store_result() -> None:
            transfer.tradition, transfer.moved = import_tables(tables, transfer.user, self.job.stored_bytes)
            transfer.content = None
            transfer.save()

        return store_result
