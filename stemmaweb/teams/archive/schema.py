"""The archive format: a zip with a manifest and a JSON table for each model in `ARCHIVED_MODEL_LABELS`.

A table is {"columns": [...], "rows": [[...], ...]}. A foreign key is the id of a row in the same archive, a
user is a username, and bytes are in Base64. A column missing from an older archive takes its default. Any
other change to an archived model requires a new `FORMAT_VERSION` and a reader for the old version.
"""

from typing import Any

from django.db.models import Model

from stemmaweb.jobs.models import Job
from stemmaweb.teams.related_models import list_related_models

FORMAT_NAME, FORMAT_VERSION = "Stemmarium archive", 1
MANIFEST_FILENAME = "manifest.json"

# Every model related to Tradition must be in exactly one of the next two collections. A test checks this.
ARCHIVED_MODEL_LABELS = {
    "traditions.Tradition",
    "traditions.Revision",
    "traditions.Witness",
    "traditions.VariationUnit",
    "traditions.Reading",
    "traditions.LocalStemma",
    "traditions.SavedSelection",
    "traditions.WitnessGroup",
    "traditions.Upload",
    "traditions.SourceFile",
    "teamwork.Policy",
    "teamwork.Proposal",
    "teamwork.Remark",
    "teamwork.Verdict",
    "teamwork.Recheck",
    "teamwork.Correction",
    "teamwork.Milestone",
    "runs.Run",
    "runs.StoredResult",
}
EXCLUDED_MODEL_REASONS = {
    "teamwork.Assignment": "it belongs to a member",
    "teamwork.Bookmark": "it belongs to a member",
    "traditions.Membership": "accounts belong to one site",
    "sharing.Invitation": "it grants access",
    "runs.ShareLink": "it grants access",
    "exports.Export": "it is temporary",
    "runs.PreparedFile": "it is temporary",
    "review.Acceptance": "it is temporary",
    "sharing.Transfer": "it is temporary",
}
# Rows of archived models that are not yet part of the tradition.
PENDING_ROW_FILTERS = {"traditions.Upload": {"revision": None}}
# An imported tradition is always private and not deleted.
_EXCLUDED_COLUMNS = {"traditions.Tradition": ("published", "deleted_at")}


def list_archived_models() -> list[type[Model]]:
    return [model for model in list_related_models() if model._meta.label in ARCHIVED_MODEL_LABELS]


def list_archived_fields(model: type[Model]) -> list[Any]:
    """Return the archived fields. Job references are omitted, because every archived job is finished."""
    excluded_columns = _EXCLUDED_COLUMNS.get(model._meta.label, ())
    fields = model._meta.concrete_fields
    return [
        field for field in fields if field.name not in excluded_columns and field.related_model is not Job
    ]


def get_table_filename(model: type[Model]) -> str:
    return f"{model._meta.label_lower}.json"
