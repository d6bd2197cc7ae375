"""The job handler that generates exports."""

from collections.abc import Callable, Sequence
from functools import partial

from analysis.formats.export import export_collation
from analysis.framework.declaration import Json
from stemmaweb.exports.models import Export
from stemmaweb.exports.services import JOB_KIND
from stemmaweb.jobs.work import JobHandler
from stemmaweb.traditions.loader import load_collation


class ExportJobHandler(JobHandler, kind=JOB_KIND):
    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        export = Export.objects.get(job=self.job)
        self.monitor(0.1, note="Reading the collation.")
        collation = load_collation(export.revision)
        self.monitor(0.3, note="Writing the file.")
        return partial(
            export.save_content,
            export_collation(collation, export.format, export.selection),
        )
