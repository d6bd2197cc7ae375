"""The job handler that parses and stores uploads."""

from collections.abc import Callable, Mapping, Sequence

from analysis.formats.import_types import AmbiguousInputError, ImportResult, Source
from analysis.formats.reader import disable_garbage_collection, read_sources
from analysis.framework.declaration import Json
from stemmaweb.jobs.work import JobHandler
from stemmaweb.traditions.models import Revision, Upload
from stemmaweb.traditions.preview import build_preview, serialize_questions
from stemmaweb.traditions.revisions import create_tradition

# Fraction of each job's run time that is spent on parsing.
_PREVIEW_PARSE_FRACTION, _STORE_PARSE_FRACTION = 0.95, 0.7


class ImportHandler(JobHandler, kind="import"):
    """Parses an upload for its preview and, once it is confirmed (`upload.name` is set), stores it."""

    def finalize_job(self, outcomes: Sequence[Json]) -> Callable[[], None]:
        upload = Upload.objects.get(job=self.job)
        sources = [Source(file.name, bytes(file.content)) for file in upload.files.all()]
        parse_fraction = _STORE_PARSE_FRACTION if upload.name else _PREVIEW_PARSE_FRACTION

        def report_parse_progress(fraction: float, *, best: float | None = None, note: str = "") -> None:
            self.monitor(parse_fraction * fraction, note="Reading the collation.")

        try:
            import_result = read_sources(sources, self.get_reader_answers(upload), report_parse_progress)
        except AmbiguousInputError as error:
            Upload.objects.filter(job=self.job).update(preview=serialize_questions(error.questions))
            raise
        self.monitor(
            parse_fraction, note="Storing the collation." if upload.name else "Preparing the preview."
        )
        # An API client may confirm an upload that has no preview yet.
        upload.preview = (upload.name and upload.preview) or self.build_upload_preview(upload, import_result)
        create_revision = self.prepare_commit(upload, import_result) if upload.name else None
        self.result_size = import_result.collation.cells.nbytes if create_revision else 0

        @disable_garbage_collection()
        def store_result() -> None:
            upload.revision = create_revision() if create_revision else None
            upload.save(update_fields=["preview", "revision"])

        return store_result

    def get_reader_answers(self, upload: Upload) -> Mapping[str, str]:
        return upload.answers

    def build_upload_preview(self, upload: Upload, import_result: ImportResult) -> Json:
        return build_preview(import_result)

    def prepare_commit(self, upload: Upload, import_result: ImportResult) -> Callable[[], Revision]:
        summary = f"Imported from {upload}"
        return lambda: create_tradition(upload.owner, upload.name, import_result.collation, summary)
