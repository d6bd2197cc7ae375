"""Writes this release's fixture to a directory named after its version.

Usage: python -m tests.releases.generate_fixture

A fixture must never change once its version is released.
"""

import io
import json
import lzma
import os
import socket
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import django
lazy from django.db import connection

from stemmaweb.core.static_files import collect_static_files
from tests.releases import fixture_files, snapshot
lazy from stemmaweb.backups.dump import write_backup
lazy from stemmaweb.runs.services import build_bundle
lazy from stemmaweb.server.migration import migrate_database
lazy from stemmaweb.teams.archive.writer import write_archive
lazy from tests.releases.seed_data import seed_database

README_TEMPLATE = """What Stemmarium {} stored, which every later release must open.
Its texts, accounts and tokens are made up, and one tradition is simulated.
"""


def build_fixture_files(data_directory):
    migrate_database()
    tradition, run, token = seed_database()
    # Copy before taking the snapshot, which signs in and so modifies the database.
    connection.cursor().execute("VACUUM INTO %s", [str(data_directory / "copy")])
    database, backup = (data_directory / "copy").read_bytes(), io.BytesIO()
    write_backup(backup)
    expected = {"site": snapshot.snapshot_site(include_pdfs=True), "archived": tradition.key, "token": token}
    if empty_models := [label for label, row_count in expected["site"]["rows"].items() if not row_count]:
        sys.exit(f"Add rows of {', '.join(empty_models)} in tests/releases/seed_data.py.")
    for machine_specific_text in (
        str(data_directory),
        str(fixture_files.FIXTURE_DIRECTORY.resolve().parents[1]),
        f"{socket.gethostname()}:",
    ):
        if machine_specific_text.encode() in database or machine_specific_text in json.dumps(expected):
            sys.exit(f"The fixture would hold “{machine_specific_text}”, which belongs to this machine.")
    return {
        fixture_files.DATABASE_FILENAME: lzma.compress(database),
        fixture_files.BACKUP_FILENAME: backup.getvalue(),
        fixture_files.ARCHIVE_FILENAME: write_archive(tradition),
        fixture_files.RESULT_FILENAME: build_bundle(run),
        fixture_files.EXPECTED_FILENAME: lzma.compress(
            json.dumps(expected, ensure_ascii=False, indent=1).encode()
        ),
        "README.txt": README_TEMPLATE.format(version("stemmarium")).encode(),
    }


def main():
    with tempfile.TemporaryDirectory() as data_directory:
        for name in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(name, None)
        os.environ.update(DJANGO_SETTINGS_MODULE="stemmaweb.settings", STEMMARIUM_DATA_DIR=data_directory)
        django.setup()
        collect_static_files()
        content_by_filename = build_fixture_files(Path(data_directory))
    output_directory = fixture_files.FIXTURE_DIRECTORY / version("stemmarium")
    output_directory.mkdir(exist_ok=True)
    for name, content in content_by_filename.items():
        (output_directory / name).write_bytes(content)
    sys.stdout.write(f"Wrote {sum(map(len, content_by_filename.values())):,} bytes to {output_directory}\n")


if __name__ == "__main__":
    main()
