"""Paths and loaders for the fixture of each release."""

import json
import lzma
from pathlib import Path

FIXTURE_DIRECTORY = Path(__file__).parent
DATABASE_FILENAME, BACKUP_FILENAME, ARCHIVE_FILENAME, RESULT_FILENAME = (
    "database.sqlite3.xz",
    "backup.zip",
    "archive.zip",
    "result.zip",
)
EXPECTED_FILENAME = "expected.json.xz"
USERNAME, PASSWORD = "editor", "lectio difficilior"

RELEASE_DIRECTORIES = sorted(path.parent for path in FIXTURE_DIRECTORY.glob(f"*/{EXPECTED_FILENAME}"))


def load_expected_snapshot(release_directory):
    return json.loads(lzma.decompress((release_directory / EXPECTED_FILENAME).read_bytes()))


def unpack_database(release_directory, data_directory):
    (data_directory / "stemmarium.sqlite3").write_bytes(
        lzma.decompress((release_directory / DATABASE_FILENAME).read_bytes())
    )
