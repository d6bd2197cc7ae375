"""Archive export and import, and deletion of traditions."""

import io
import json
import zipfile
from dataclasses import replace

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from analysis.errors import InputError
from stemmaweb.accounts.links import create_password_reset_path
from stemmaweb.accounts.models import User
from stemmaweb.jobs.models import Job
from stemmaweb.runs.models import Run
from stemmaweb.teams.archive import schema
from stemmaweb.teams.archive.writer import write_archive
from stemmaweb.teams.deletion import RETENTION_PERIOD
from stemmaweb.teams.models import Transfer
from stemmaweb.teams.related_models import filter_tradition_rows, list_foreign_keys, list_related_models
from stemmaweb.teams.work import ArchiveExportJobHandler
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.models import Role, Tradition, Upload
from stemmaweb.traditions.revisions import create_revision
from tests.stemmaweb.teams.scenario import build_sample_collation
from tests.stemmaweb.teams.test_results import rewrite_zip_member

pytestmark = pytest.mark.database


@pytest.fixture
def import_as_outsider(role_client_factory, run_pending_jobs):
    outsider_client = role_client_factory("outsider")

    def import_archive(content):
        transfer_url = outsider_client.post(
            "/archives/", {"archive": SimpleUploadedFile("a.zip", content)}
        ).url
        run_pending_jobs()
        return outsider_client.get(transfer_url).context["transfer"]

    return import_archive


def count_rows_by_model():
    return {model._meta.label: model._base_manager.count() for model in apps.get_models()}


def collect_archived_values(tradition):
    """Return all archived values except ids and URL keys."""
    return {
        model._meta.label: list(
            filter_tradition_rows(model, tradition)
            .order_by("pk")
            .values_list(
                *(
                    field.name
                    for field in schema.list_archived_fields(model)
                    if not (field.is_relation or field.unique)
                )
            )
        )
        for model in schema.list_archived_models()
        if any(not (field.is_relation or field.unique) for field in schema.list_archived_fields(model))
    }


def expire_and_purge(tradition):
    Tradition.objects.filter(pk=tradition.pk).update(deleted_at=timezone.now() - RETENTION_PERIOD)
    ArchiveExportJobHandler.delete_expired_data()


def test_every_related_model_is_archived_or_excluded():
    related_labels = {model._meta.label for model in list_related_models()}
    assert related_labels == schema.ARCHIVED_MODEL_LABELS ^ set(schema.EXCLUDED_MODEL_REASONS), (
        "See stemmaweb/teams/archive/schema.py."
    )
    for model in schema.list_archived_models():
        required_labels = {
            field.related_model._meta.label for field in list_foreign_keys(model) if not field.null
        }
        assert required_labels <= schema.ARCHIVED_MODEL_LABELS | {"accounts.User", "jobs.Job"}, model


def test_archive_preserves_history_and_authors_without_permissions(
    scenario, role_client_factory, import_as_outsider
):
    create_revision(
        scenario.tradition,
        scenario.users["editor"],
        "Reworded",
        lambda previous_collation: build_sample_collation("new "),
    )
    create_revision(
        scenario.tradition,
        scenario.users["outsider"],
        "Retitled",
        lambda previous_collation: replace(previous_collation, title="T"),
    )
    Tradition.objects.update(published=True)
    owner_client = role_client_factory("owner")
    transfer_url = owner_client.post(f"{scenario.tradition.get_absolute_url()}archive/").url
    scenario.run_pending_jobs()
    content = owner_client.get(f"{transfer_url}file/").content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        archive_text = b"".join(map(archive.read, archive.namelist())).decode()
    assert scenario.share_link.token not in archive_text
    assert scenario.owner.email not in archive_text

    import_transfer = import_as_outsider(content)
    imported_tradition = import_transfer.tradition
    assert collect_archived_values(imported_tradition) == collect_archived_values(scenario.tradition)
    assert import_transfer.moved
    assert not imported_tradition.published
    assert list(imported_tradition.memberships.values_list("user__username", "role")) == [
        ("outsider", Role.OWNER)
    ]
    for original_revision, imported_revision in zip(
        *(tradition.revisions.order_by("number") for tradition in (scenario.tradition, imported_tradition)),
        strict=True,
    ):
        assert load_collation(imported_revision).units == load_collation(original_revision).units
        assert str(imported_revision.author) == f"{original_revision.author} (imported)"
        assert not (imported_revision.author.is_active or imported_revision.author.has_usable_password())
    with pytest.raises(InputError, match="no account"):
        create_password_reset_path("outsider (imported)")
    imported_run = Run.objects.get(revision__tradition=imported_tradition)
    assert (
        role_client_factory("outsider").get(imported_run.get_absolute_url()).context["run"].summary
        == scenario.run.summary
    )

    create_revision(
        imported_tradition,
        scenario.users["outsider"],
        "Again",
        lambda previous_collation: replace(previous_collation, title="U"),
    )
    authors = [
        str(revision.author)
        for revision in import_as_outsider(write_archive(imported_tradition)).tradition.revisions.order_by(
            "number"
        )
    ]
    assert set(authors[2:]) == {"outsider (imported)", "outsider (imported 2)"}


def test_import_preserves_unused_keys_and_omits_unfinished_jobs(
    scenario, role_client_factory, import_as_outsider
):
    role_client_factory("owner").post(f"{scenario.run.get_absolute_url()}again/")
    Upload.objects.filter(revision=None).update(tradition=scenario.tradition)
    content = write_archive(scenario.tradition)
    expire_and_purge(scenario.tradition)
    import_transfer = import_as_outsider(content)
    assert (import_transfer.tradition.key, import_transfer.moved) == (scenario.tradition.key, 0)
    assert Run.objects.get().key == scenario.run.key
    assert Upload.objects.get().revision
    assert role_client_factory("outsider").get(scenario.run.get_absolute_url()).status_code == 200


def test_malformed_archive_reports_error_and_stores_nothing(scenario, import_as_outsider):
    scenario.tradition.groups.create(name="Second", sigla=["A"])
    valid_archive = write_archive(scenario.tradition)

    def replace_cell(table, column, value):
        def transform_table(text):
            table_json = json.loads(text)
            table_json["rows"][0][table_json["columns"].index(column)] = value
            return json.dumps(table_json)

        return rewrite_zip_member(valid_archive, f"{table}.json", transform_table)

    cases = [
        (b"unit,A,B", "not a Stemmarium archive"),
        (valid_archive[: len(valid_archive) // 2], "cut short"),
        (rewrite_zip_member(valid_archive, "manifest.json", lambda text: b"[]"), "damaged"),
        (
            rewrite_zip_member(
                valid_archive, "manifest.json", lambda text: text.replace(b'n": 1', b'n": 99')
            ),
            "later release",
        ),
        (rewrite_zip_member(valid_archive, "traditions.reading.json", lambda text: text[:-9]), "damaged"),
        (replace_cell("traditions.tradition", "head", 2), "damaged"),
        (replace_cell("traditions.tradition", "name", "a\0"), "damaged"),
        (replace_cell("traditions.revision", "created_at", "yesterday"), "created_at"),
        (replace_cell("traditions.witness", "position", 3), "damaged"),
        (replace_cell("traditions.variationunit", "cells", "AAAA"), "damaged"),
        (replace_cell("traditions.reading", "unit", 10**7), "damaged"),
        (replace_cell("traditions.localstemma", "graph", {"nodes": 1}), "damaged"),
        (replace_cell("traditions.witnessgroup", "name", "Second"), "twice"),
        (replace_cell("runs.run", "analysis_name", "augury"), "no analysis"),
        (replace_cell("runs.storedresult", "content", "AAAA"), "damaged"),
    ]
    initial_counts = count_rows_by_model()
    for content, expected_message in cases:
        transfer = import_as_outsider(content)
        assert expected_message in transfer.job.error
        transfer.job.delete()
        assert count_rows_by_model() == initial_counts


def test_deletion_lists_share_links_and_is_reversible(scenario, role_client_factory, client):
    owner_client, tradition_url, share_url = (
        role_client_factory("owner"),
        scenario.tradition.get_absolute_url(),
        scenario.share_link.get_absolute_url(),
    )
    assert share_url in owner_client.get(f"{tradition_url}delete/").text
    assert client.get(share_url).status_code == 200
    owner_client.post(f"{tradition_url}delete/", {"delete": ""})
    ArchiveExportJobHandler.delete_expired_data()
    assert tradition_url not in owner_client.get("/").text
    assert [client.get(url).status_code for url in (share_url, f"/join/{scenario.invitation_token}/")] == [
        404,
        404,
    ]
    assert owner_client.post(f"/deleted/{scenario.tradition.key}/").url == tradition_url
    assert client.get(share_url).status_code == 200


def test_purge_removes_only_expired_tradition(scenario, import_as_outsider):
    initial_counts = count_rows_by_model()
    imported_tradition = import_as_outsider(write_archive(scenario.tradition)).tradition
    expire_and_purge(imported_tradition)
    assert count_rows_by_model() == initial_counts
    expire_and_purge(scenario.tradition)
    # An unconfirmed upload belongs to no tradition.
    assert list(Job.objects.all()) == [scenario.upload.job]
    remaining_labels = {model._meta.label for model in list_related_models() if model._base_manager.exists()}
    assert remaining_labels == {"traditions.Upload", "traditions.SourceFile"}
    assert User.objects.count() == len(scenario.users)


def test_archive_expires_after_one_day(scenario, role_client_factory):
    role_client_factory("owner").post(f"{scenario.tradition.get_absolute_url()}archive/")
    scenario.run_pending_jobs()
    ArchiveExportJobHandler.delete_expired_data()
    assert Transfer.objects.update(created_at=timezone.now() - Transfer.LIFETIME) == 1
    ArchiveExportJobHandler.delete_expired_data()
    assert not Transfer.objects.exists()
