"""Result files written by workers, and the tradition name recorded with a run."""

import io
import zipfile
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client

from stemmaweb.runs import file_responses, files
from stemmaweb.runs.models import PreparedFile, Run
from stemmaweb.teams.archive import importer, reader, writer

pytestmark = pytest.mark.database

BROWSER_HEADERS = {"Accept": "text/html"}


@pytest.fixture
def permalink(tradition, finished_run_factory):
    return finished_run_factory(tradition, "agreement")


@pytest.fixture
def slow_write_trigger(monkeypatch):
    monkeypatch.setattr(file_responses, "wait_for_job", lambda job, seconds: None)
    return lambda: monkeypatch.setattr(files, "CELLS_PER_SECOND", 1)


def test_worker_writes_large_file_once_with_identical_content(
    owner_client, permalink, slow_write_trigger, run_pending_jobs
):
    url = f"{permalink}download/square.csv?fragments=shown"
    inline_response = owner_client.get(url)
    slow_write_trigger()
    progress_url = owner_client.get(url, headers=BROWSER_HEADERS).url
    assert "Writing square.csv" in owner_client.get(progress_url).text
    assert owner_client.get(url).status_code == 409
    run_pending_jobs()
    assert f'href="{url}"' in owner_client.get(progress_url).text
    worker_response = owner_client.get(url)
    assert (worker_response.getvalue(), worker_response["Content-Disposition"]) == (
        inline_response.content,
        inline_response["Content-Disposition"],
    )
    assert PreparedFile.objects.count() == 1


def test_file_ready_within_timeout_is_returned_directly(
    owner_client, permalink, slow_write_trigger, run_pending_jobs, monkeypatch
):
    slow_write_trigger()
    monkeypatch.setattr(file_responses, "wait_for_job", lambda job, seconds: run_pending_jobs())
    content = owner_client.get(f"{permalink}reproduce.zip", headers=BROWSER_HEADERS).getvalue()
    assert "collation.xml" in zipfile.ZipFile(io.BytesIO(content)).namelist()
    share_url = Run.objects.get().share_links.create().get_absolute_url()
    assert Client().get(f"{share_url}reproduce.zip").status_code == 404
    assert Client().get(f"{share_url}download/table.csv").getvalue().startswith(b"w1,w2")


def test_tradition_rename_preserves_citation_and_caption(owner_client, tradition, finished_run_factory):
    permalink = finished_run_factory(tradition, "nj")

    def fetch_citation_texts():
        context = owner_client.get(permalink).context
        return (
            context["citation"],
            context["methods_paragraph"],
            owner_client.get(f"{permalink}download/tree.svg").text,
        )

    original_texts = fetch_citation_texts()
    Run.objects.update(tradition_name="")
    # An import statement cannot name a module that starts with a digit.
    migration = import_module("stemmaweb.runs.migrations.0004_fill_tradition_names")
    migration.fill_tradition_names(apps, SimpleNamespace(connection=connection))
    owner_client.post(f"{tradition.get_absolute_url()}rename/", {"name": "Another name"})
    assert fetch_citation_texts() == original_texts
    assert "Six witnesses" in original_texts[0].text
    assert "Another name" in owner_client.get(finished_run_factory(tradition, "nj")).context["citation"].text


@pytest.mark.parametrize(
    ("stored_name", "expected"), [("An earlier name", "An earlier name"), ("", "Six witnesses")]
)
def test_archive_import_preserves_or_defaults_tradition_name(
    owner, tradition, permalink, stored_name, expected
):
    Run.objects.update(tradition_name=stored_name)
    imported_tradition = importer.import_tables(
        reader.read_tables(writer.write_archive(tradition)), owner, 0
    ).tradition
    assert Run.objects.get(revision__tradition=imported_tradition).tradition_name == expected
