"""Export services shared by the views and the API."""

import io
import zipfile
from pathlib import PurePosixPath

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils.text import slugify

from analysis.formats.writer import FORMATS
from analysis.model.collation import deduplicate_names
from analysis.model.selection import Selection
from stemmaweb.accounts.models import User
from stemmaweb.exports.models import Export
from stemmaweb.jobs.prepared_downloads import (
    MAX_INLINE_SECONDS,
    delete_expired_downloads,
    get_or_submit_download,
)
from stemmaweb.traditions.access import get_tradition_for_user
from stemmaweb.traditions.models import Revision, Upload

JOB_KIND = "export"
CELLS_PER_SECOND, XLSX_CELLS_PER_SECOND = 3_000_000, 150_000


def get_export_or_404(user: User | AnonymousUser, tradition_key: str, export_key: str) -> Export:
    tradition = get_tradition_for_user(user, tradition_key)
    export = get_object_or_404(Export.objects.defer("content"), revision__tradition=tradition, key=export_key)
    export.revision.tradition = tradition
    return export


def is_slow_export(revision: Revision, format_name: str) -> bool:
    return _estimate_export_seconds(revision, format_name) > MAX_INLINE_SECONDS


def _estimate_export_seconds(revision: Revision, format_name: str) -> float:
    cells_per_second = XLSX_CELLS_PER_SECOND if format_name == "xlsx" else CELLS_PER_SECOND
    return revision.unit_count * revision.witness_count / cells_per_second


@transaction.atomic
def start_export(
    revision: Revision, format_name: str, selection: Selection | None, owner: User | None
) -> Export:
    """Return the pending or completed export with these parameters, or submit a job that generates it.

    Args:
        format_name: A key of `FORMATS`.
        selection: None exports the whole collation.
        owner: The account whose queue limit applies, or None for an anonymous visitor.
    """
    delete_expired_downloads(JOB_KIND)
    return get_or_submit_download(
        revision.exports,
        {"format": format_name, "selection_values": selection.model_dump(mode="json") if selection else None},
        job_kind=JOB_KIND,
        owner=owner,
        estimated_seconds=_estimate_export_seconds(revision, format_name),
        retention_scope=Export.objects.filter(revision__tradition=revision.tradition_id),
    )


def build_export_filename(revision: Revision, format_name: str) -> str:
    stem = slugify(revision.tradition.name[:60], allow_unicode=True) or "collation"
    return f"{stem}-r{revision.number}{FORMATS[format_name].suffix}"


def load_original_upload(upload: Upload) -> tuple[bytes, str]:
    """Return (content, filename) of the uploaded file, or of a zip if there were several."""
    files = list(upload.files.all())
    if len(files) == 1:
        return bytes(files[0].content), files[0].name
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        filenames = deduplicate_names([PurePosixPath(file.name).name for file in files])
        for filename, file in zip(filenames, files, strict=True):
            archive.writestr(filename, bytes(file.content))
    return buffer.getvalue(), "uploaded-files.zip"
