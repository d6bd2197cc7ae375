"""The current release must read everything that earlier releases stored. Fix the code, never a fixture."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from django.conf import global_settings
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.framework.reproduction import reproduce_result
from stemmaweb.backups.container import BackupReader
from stemmaweb.backups.restore import restore_backup
from stemmaweb.runs.models import Run
from stemmaweb.runs.services import load_result
from stemmaweb.traditions.models import Tradition
from tests.releases import fixture_files, snapshot

pytestmark = pytest.mark.database

parametrize_releases = pytest.mark.parametrize(
    "release", fixture_files.RELEASE_DIRECTORIES, ids=lambda release: release.name
)


def find_differences(expected, actual, path=""):
    """List the paths at which `actual` differs from `expected`. Extra keys in `actual` are allowed."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        comparisons = [
            (value, actual.get(key, "(absent)"), f"{path}/{key}") for key, value in expected.items()
        ]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        comparisons = [(value, actual[index], f"{path}/{index}") for index, value in enumerate(expected)]
    else:
        return [] if repr(expected) == repr(actual) else [f"{path}: {expected!r:.80} is now {actual!r:.80}"]
    return [difference for comparison in comparisons for difference in find_differences(*comparison)]


def remove_pdf_downloads(expected):
    for tradition in expected["site"]["traditions"].values():
        for run in tradition["runs"].values():
            run["downloads"] = {
                name: value for name, value in run["downloads"].items() if name[-4:] != ".pdf"
            }
    return expected


def test_current_release_has_fixture():
    assert fixture_files.FIXTURE_DIRECTORY / version("stemmarium") in fixture_files.RELEASE_DIRECTORIES, (
        "Run python -m tests.releases.generate_fixture"
    )


def test_diff_detects_missing_values():
    assert not find_differences({"a": [1.0, {}]}, {"a": [1.0, {"new": 2}], "new": 3})
    for actual in ({}, {"a": [1.0]}, {"a": [1, {}]}, {"a": None}):
        assert find_differences({"a": [1.0, {}]}, actual)


@parametrize_releases
def test_release_database_migrates(release, tmp_path):
    fixture_files.unpack_database(release, tmp_path)
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "stemmaweb.settings",
        "STEMMARIUM_DATA_DIR": str(tmp_path),
    }
    command = [sys.executable, "-m", snapshot.__name__]
    actual = json.loads(
        subprocess.check_output(command, env=environment, cwd=fixture_files.FIXTURE_DIRECTORY.parents[1])
    )
    assert find_differences(fixture_files.load_expected_snapshot(release)["site"], actual) == []


@parametrize_releases
def test_release_backup_restores(release, transactional_db, client, settings, run_pending_jobs):
    with (release / fixture_files.BACKUP_FILENAME).open("rb") as file:
        restore_backup(BackupReader(file))
    expected = remove_pdf_downloads(fixture_files.load_expected_snapshot(release))
    del expected["site"]["rows"]["jobs.Worker"]
    assert find_differences(expected["site"], snapshot.snapshot_site()) == []

    token_response = client.get("/api/traditions", headers={"Authorization": f"Bearer {expected['token']}"})
    assert expected["archived"] in token_response.text
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
    assert (
        client.post("/sign-in/", {"username": fixture_files.USERNAME, "password": fixture_files.PASSWORD}).url
        == "/"
    )
    unfinished_run, finished_run = Run.objects.order_by("-pk")[:2]
    assert unfinished_run.job.is_active
    run_pending_jobs()
    assert list(load_result(unfinished_run).to_table().rows) == list(
        load_result(finished_run).to_table().rows
    )


@parametrize_releases
def test_release_archive_imports(release, outsider_client, run_pending_jobs):
    archive = SimpleUploadedFile(
        fixture_files.ARCHIVE_FILENAME, (release / fixture_files.ARCHIVE_FILENAME).read_bytes()
    )
    outsider_client.post("/archives/", {"archive": archive})
    run_pending_jobs()
    expected = remove_pdf_downloads(fixture_files.load_expected_snapshot(release))
    actual = snapshot.snapshot_tradition(Tradition.objects.get(key=expected["archived"]))
    assert find_differences(expected["site"]["traditions"][expected["archived"]], actual) == []


@parametrize_releases
def test_release_result_zip_reproduces(release):
    manifest, differences = reproduce_result((release / fixture_files.RESULT_FILENAME).read_bytes())
    assert (manifest.versions["stemmarium"], differences) == (release.name, [])
