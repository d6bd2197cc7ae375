"""Backup and restore: round trips, older releases and corrupt files."""

import errno
import io
import json
import os
import random
import stat
import subprocess
import sys
import uuid
import zipfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.apps import apps
from django.db import connection, models
from django.test.utils import isolate_apps
from django.utils import timezone

from analysis.errors import InputError
from stemmaweb.accounts.links import create_first_account_path
from stemmaweb.accounts.models import User
from stemmaweb.backups import container, rows
from stemmaweb.backups.dump import create_private_file, write_backup
from stemmaweb.backups.restore import restore_backup
from stemmaweb.jobs.models import Part, Worker
from stemmaweb.runs.models import Run
from stemmaweb.traditions.models import LocalStemma, SavedSelection, SourceFile
from tests.releases import fixture_files
from tests.stemmaweb.teams.scenario import Scenario

pytestmark = [pytest.mark.database, pytest.mark.django_db(transaction=True)]

EDGE_CASE_JSON = {"zz": 1.0, "a": [1e-300, -0.0, 1e22, 2**70, "𝔓\\\t\n"], "": None}


@pytest.fixture
def scenario(run_pending_jobs):
    return Scenario(run_pending_jobs)


def create_backup():
    file = io.BytesIO()
    write_backup(file)
    return file.getvalue()


def restore_from_bytes(content, **options):
    restore_backup(container.BackupReader(io.BytesIO(content)), **options)


def snapshot_database():
    """Return each model's rows as a `repr`, which distinguishes 1 from 1.0 and preserves key order."""
    return {
        model._meta.label: repr(list(model._base_manager.order_by("pk").values_list()))
        for model in apps.get_models(include_auto_created=True)
    }


def rewrite_header(content, **header_updates):
    """Return the backup `content` with `header_updates` applied and valid checksums."""
    reader, file = container.BackupReader(io.BytesIO(content)), io.BytesIO()
    with container.open_writer(file, reader.header.model_copy(update=header_updates)) as writer:
        for name, table in reader.index.tables.items():
            writer.index.tables[name] = container.TableMetadata(columns=table.columns)
            for batch in reader.iter_batches(name):
                writer.add_batch(name, batch, 0)
    return file.getvalue()


def test_restore_round_trips_all_rows_except_sessions(scenario, client_factory, monkeypatch):
    monkeypatch.setattr(rows, "MAX_BATCH_ROWS", 7)
    SavedSelection.objects.update(values=EDGE_CASE_JSON)
    for content in (b"", b"\0\\\n", random.Random(1).randbytes(rows.MAX_BATCH_BYTES + 1), b"last"):
        scenario.upload.files.create(name="\\N\t\r\n𝔓\\.", content=content)
    session_key = client_factory(scenario.owner).session.session_key
    original_rows, content = snapshot_database() | {"sessions.Session": "[]"}, create_backup()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        assert not any(session_key.encode() in archive.read(name) for name in archive.namelist())
    User.objects.create_user("later")

    restore_from_bytes(content, replace=True)
    assert snapshot_database() == original_rows
    assert repr(SavedSelection.objects.get().values) == repr(EDGE_CASE_JSON)
    max_id = SourceFile.objects.last().pk
    assert scenario.upload.files.create(name="next", content=b"").pk > max_id


def test_json_fields_round_trip_exactly(scenario):
    for model, name in [(Run, "selection_values"), (Run, "versions"), (LocalStemma, "graph")]:
        model.objects.update(**{name: EDGE_CASE_JSON})
        assert repr(model.objects.values_list(name, flat=True)[0]) == repr(EDGE_CASE_JSON)


@isolate_apps("stemmaweb.accounts")
def test_batch_encoding_round_trips_other_field_types():
    samples = {
        "timestamp": (models.DateTimeField, datetime(1999, 12, 31, 23, 59, 59, 999_999, UTC)),
        "date": (models.DateField, date(1516, 3, 1)),
        "duration": (models.DurationField, timedelta(days=-2, microseconds=1)),
        "uuid": (models.UUIDField, uuid.UUID(int=2**127 + 1)),
        "decimal": (
            lambda null: models.DecimalField(max_digits=9, decimal_places=3, null=null),
            Decimal("0.100"),
        ),
        "max_integer": (models.BigIntegerField, 2**63 - 1),
        "inexact_float": (models.FloatField, 0.1 + 0.2),
        "min_float": (models.FloatField, 5e-324),
        "infinity": (models.FloatField, float("-inf")),
        "flag": (models.BooleanField, False),
        "ip_address": (models.GenericIPAddressField, "2001:db8::1"),
    }
    columns = {name: field_class(null=True) for name, (field_class, _) in samples.items()}
    model = type("Sample", (models.Model,), {"__module__": "stemmaweb.accounts.models", **columns})
    with connection.schema_editor() as schema_editor:
        schema_editor.create_model(model)
    try:
        model.objects.bulk_create([model(), model(**{name: value for name, (_, value) in samples.items()})])
        original_rows, fields = (
            list(model.objects.order_by("pk").values_list()),
            rows.get_fields_by_column(model),
        )
        [batch] = [rows.encode_batch(fields.values(), batch_rows) for batch_rows in rows.read_batches(model)]
        assert json.loads(batch.json)[1] == [None, "1999-12-31 23:59:59.999999+00:00"]
        model.objects.all().delete()
        rows.insert_rows(model._meta.db_table, list(fields), rows.decode_batch(fields.values(), batch))
        assert list(model.objects.order_by("pk").values_list()) == original_rows
    finally:
        with connection.schema_editor() as schema_editor:
            schema_editor.delete_model(model)


def test_restore_migrates_older_backup(tmp_path):
    fixture_files.unpack_database(fixture_files.RELEASE_DIRECTORIES[0], tmp_path)
    program = (
        "import django.core.management as manage, stemmaweb.cli as cli\n"
        "manage.execute_from_command_line('manage migrate runs 0002 --verbosity 0 --skip-checks'.split())\n"
        "cli.main(['backup', '-'])"
    )
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "stemmaweb.settings",
        "STEMMARIUM_DATA_DIR": str(tmp_path),
    }
    old_backup = container.BackupReader(
        io.BytesIO(subprocess.check_output([sys.executable, "-c", program], env=environment))
    )
    assert "tradition_name" not in old_backup.index.tables["runs_run"].columns
    restore_backup(old_backup)
    assert set(Run.objects.values_list("tradition_name", flat=True)) == {"𝔓 Work", "A simulated tradition"}


def test_restore_accepts_empty_site_and_rejects_active_site():
    content = (fixture_files.RELEASE_DIRECTORIES[0] / fixture_files.BACKUP_FILENAME).read_bytes()
    create_first_account_path()
    Worker.objects.create(name="here:1", seen_at=timezone.now())
    restore_from_bytes(content)
    # This part was running when the backup was made.
    assert list(Part.objects.values_list("state", "losses")) == [("waiting", 0)]
    Worker.objects.create(name="here:1", seen_at=timezone.now())
    original_rows = snapshot_database()
    with pytest.raises(InputError, match="already has accounts or traditions"):
        restore_from_bytes(content)
    with pytest.raises(InputError, match="site is running"):
        restore_from_bytes(content, replace=True)
    assert snapshot_database() == original_rows


def test_restore_rejects_database_with_unknown_tables():
    content = create_backup()
    connection.cursor().execute("CREATE TABLE catalogue (title text)")
    try:
        with pytest.raises(InputError, match=r"another program.*catalogue"):
            restore_from_bytes(content)
    finally:
        connection.cursor().execute("DROP TABLE catalogue")


def test_invalid_backup_leaves_database_unchanged(scenario):
    content, original_rows, release = (
        create_backup(),
        snapshot_database(),
        fixture_files.RELEASE_DIRECTORIES[0],
    )
    archive = zipfile.ZipFile(io.BytesIO(content))
    member_info = archive.getinfo("traditions_witness/0.json")
    corrupted_content = bytearray(content)
    corrupted_content[
        member_info.header_offset + 30 + len(member_info.filename) + member_info.compress_size // 2
    ] ^= 1
    migration_keys = container.BackupReader(io.BytesIO(content)).header.migrations
    error_cases = [
        ("damaged or cut short, in traditions_witness", corrupted_content),
        ("damaged or cut short", content[:-1]),
        ("damaged or cut short", content[:100]),
        ("is empty", b""),
        ("not a file that `stemmarium backup` wrote", b"SQLite format 3\0" * 9),
        ("archive of one tradition", (release / fixture_files.ARCHIVE_FILENAME).read_bytes()),
        ("zip of one result", (release / fixture_files.RESULT_FILENAME).read_bytes()),
        (r"later Stemmarium \(9\.0\)", rewrite_header(content, format_version=99, stemmarium="9.0")),
        ("later Stemmarium", rewrite_header(content, migrations=[*migration_keys, ("runs", "9999_later")])),
    ]
    for expected_message, invalid_content in error_cases:
        with pytest.raises(InputError, match=expected_message):
            restore_from_bytes(invalid_content, replace=True)
    assert snapshot_database() == original_rows


def test_bit_flips_never_corrupt_data_silently(owner):
    def read_contents(content):
        reader = container.BackupReader(io.BytesIO(content))
        return reader.header, [list(reader.iter_batches(table)) for table in reader.index.tables]

    content, rng, rejected_count = create_backup(), random.Random(1), 0
    expected_contents = read_contents(content)
    for _ in range(500):
        corrupted_content = bytearray(content)
        corrupted_content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        try:
            assert read_contents(corrupted_content) == expected_contents
        except InputError:
            rejected_count += 1
    assert rejected_count > 250


def test_backup_file_is_private_and_never_overwrites(tmp_path):
    path = tmp_path / "backup.zip"
    with create_private_file(path) as file:
        file.write(b"first")
        assert not path.exists()
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(InputError, match="exists already"), create_private_file(path):
        pass
    with pytest.raises(InputError, match="exists already"), create_private_file(tmp_path / "contested"):
        (tmp_path / "contested").write_bytes(b"first")
    assert [file_path.read_bytes() for file_path in tmp_path.iterdir()] == [b"first"] * 2


def test_full_disk_is_reported_without_partial_file(tmp_path):
    program = (
        "import os, sys; from stemmaweb.cli import main\n"
        f"def raise_disk_full(descriptor): raise OSError({errno.ENOSPC}, 'No space')\n"
        "os.fsync = raise_disk_full; main(sys.argv[1:])"
    )
    (data_directory := tmp_path / "data").mkdir()
    fixture_files.unpack_database(fixture_files.RELEASE_DIRECTORIES[0], data_directory)
    command = [sys.executable, "-c", program, "backup", tmp_path / "backup.zip", "--data-dir", data_directory]
    completed_process = subprocess.run(command, capture_output=True, text=True)
    assert (completed_process.returncode, completed_process.stderr) == (
        2,
        "stemmarium: The disk is full. No backup was made.\n",
    )
    assert list(tmp_path.iterdir()) == [data_directory]
