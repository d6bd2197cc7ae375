"""Snapshots a site's contents as JSON values. As a script, it prints the snapshot of STEMMARIUM_DATA_DIR.

A later release may add keys. If it renames a field, this module must still emit the old key.
"""

import io
import json
import sys
import zipfile

import django
lazy from django.apps import apps
lazy from django.test import Client
lazy from python_calamine import CalamineWorkbook

lazy from stemmaweb.accounts.models import User
lazy from stemmaweb.core.static_files import collect_static_files
lazy from stemmaweb.runs.models import CountsRun, Run, ShareLink
lazy from stemmaweb.runs.presenters import get_downloads
lazy from stemmaweb.runs.services import load_result
lazy from stemmaweb.server.migration import migrate_database
lazy from stemmaweb.traditions.loader import load_collation
lazy from stemmaweb.traditions.models import Membership, Role, SourceFile, Tradition

# The appearance of figures may change, so only their file type is checked.
FIGURE_SIGNATURES = {"svg": b"<svg", "pdf": b"%PDF", "dot": b"graph", "bin": b""}
# Snapshot key -> the current name of an attribute that was renamed after a release stored that key.
ATTRIBUTE_BY_KEY = {"wanted": "proposed_passage"}


def to_json_value(value):
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json_value(item) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else value


def snapshot_fields(row, field_names):
    """Return the space-separated `field_names` of `row`, and its author without the import suffix."""
    value_by_field = {
        name: to_json_value(getattr(row, ATTRIBUTE_BY_KEY.get(name, name))) for name in field_names.split()
    }
    if hasattr(row, "author"):
        value_by_field["author"] = str(row.author).removesuffix(" (imported)")
    return value_by_field


def snapshot_rows(manager, field_names):
    return [snapshot_fields(row, field_names) for row in manager.order_by("pk")]


def snapshot_download(client, url, query=None):
    response = client.get(url, query)
    if response.status_code != 200:
        return response.status_code
    content, extension = response.getvalue(), url.rpartition(".")[2]
    if extension in FIGURE_SIGNATURES:
        return FIGURE_SIGNATURES[extension] in content
    if extension == "xlsx":
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        return workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    if extension == "zip":
        archive = zipfile.ZipFile(io.BytesIO(content))
        return {name: json.loads(archive.read(name)) for name in ("parameters.json", "result.json")}
    return json.loads(content) if extension == "json" else content.decode()


def snapshot_run(run, client, *, include_pdfs):
    url = run.get_absolute_url()
    download_names = [name for name in get_downloads(run) if include_pdfs or not name.endswith(".pdf")]
    # Agreement has a table for each witness.
    query = {"witness": load_result(run).sigla[0]} if run.analysis_name == "agreement" else {}
    return snapshot_fields(
        run, "analysis_name selection_name seed created_at summary methods witness_count"
    ) | {
        "revision": run.revision.number,
        "selection": run.selection.model_dump(mode="json"),
        "weights_in_order": list(run.selection.unit_weights),
        "parameters": run.parameters.model_dump(mode="json"),
        "versions": list(map(list, run.versions.items())),
        "result": json.loads(load_result(run).model_dump_json()),
        "page": client.get(url).status_code,
        "zip": snapshot_download(client, f"{url}reproduce.zip"),
        "downloads": {
            name: snapshot_download(client, f"{url}download/{name}", query) for name in download_names
        },
    }


def snapshot_revision(revision):
    collation = load_collation(revision)
    return (
        snapshot_fields(revision, "number summary created_at")
        | snapshot_fields(collation, "title kind simulated witnesses units")
        | {"cells": collation.cells.tolist()}
    )


def snapshot_tradition(tradition, *, include_pdfs=False):
    """Snapshot the data that an archive of `tradition` also contains."""
    client = Client(SERVER_NAME="localhost")
    client.force_login(tradition.memberships.get(role=Role.OWNER).user)
    runs = Run.objects.filter(revision__tradition=tradition, stored__isnull=False)
    files = SourceFile.objects.filter(upload__revision__tradition=tradition)
    return {
        "name": tradition.name,
        "revisions": [snapshot_revision(revision) for revision in tradition.revisions.order_by("number")],
        "files": [[file.name, bytes(file.content).decode()] for file in files],
        "selections": {
            saved_selection.name: saved_selection.selection.model_dump(mode="json")
            for saved_selection in tradition.selections.all()
        },
        "groups": snapshot_rows(tradition.groups, "name sigla"),
        "proposals": snapshot_rows(tradition.proposals, "key number seen wanted reason state created_at"),
        "remarks": snapshot_rows(tradition.remarks, "key kind text created_at"),
        "verdicts": snapshot_rows(tradition.verdicts, "key status"),
        "rechecks": snapshot_rows(tradition.rechecks, "key name before cause"),
        "corrections": snapshot_rows(tradition.corrections, "key siglum in_file"),
        "milestones": snapshot_rows(tradition.milestones, "name number created_at"),
        "runs": {run.key: snapshot_run(run, client, include_pdfs=include_pdfs) for run in runs},
    }


def snapshot_site(*, include_pdfs=False):
    """PDFs are skipped by default: they are slow, and use the same data as the other figure formats."""
    application_models = [model for model in apps.get_models() if model.__module__.startswith("stemmaweb.")]
    return {
        "rows": {model._meta.label: model._base_manager.count() for model in application_models},
        "accounts": snapshot_rows(User.objects, "username email password date_joined"),
        "members": to_json_value(
            list(Membership.objects.order_by("pk").values_list("tradition__key", "user", "role"))
        ),
        "links": snapshot_rows(ShareLink.objects, "token label with_data"),
        "counts": snapshot_rows(CountsRun.objects, "key name counts parameter_values methods result"),
        "traditions": {
            tradition.key: snapshot_tradition(tradition, include_pdfs=include_pdfs)
            for tradition in Tradition.objects.all()
        },
    }


if __name__ == "__main__":
    django.setup()
    migrate_database()
    collect_static_files()
    json.dump(snapshot_site(include_pdfs=True), sys.stdout)
