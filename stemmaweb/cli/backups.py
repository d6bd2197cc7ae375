"""The `backup` and `restore` commands."""

import argparse
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from analysis.errors import InputError
from stemmaweb.cli import output
from stemmaweb.cli.site_setup import add_data_dir_argument, initialize_site
from stemmaweb.core.installation import ensure_data_directory
from stemmaweb.core.outages import Outage, detect_outage
lazy from stemmaweb.backups.container import BackupIndex, BackupReader
lazy from stemmaweb.backups.dump import create_private_file, write_backup
lazy from stemmaweb.backups.restore import restore_backup

STDIO_PATH = "-"
COMMAND_DESCRIPTIONS = {
    "backup": "Write all that the site holds to one file. The site can go on running.",
    "restore": "Fill a new site from a backup, whichever database that came from.",
}
FILE_HELP_BY_COMMAND = {
    "backup": "A new file, or - for standard output.",
    "restore": "The backup, or - for standard input.",
}


def add_command(command_name: str, subparsers: Any) -> None:
    parser = subparsers.add_parser(
        command_name, help=COMMAND_DESCRIPTIONS[command_name], description=COMMAND_DESCRIPTIONS[command_name]
    )
    parser.add_argument("file", metavar="FILE", help=FILE_HELP_BY_COMMAND[command_name])
    add_data_dir_argument(parser)
    if command_name == "restore":
        parser.add_argument(
            "--replace", action="store_true", help="Delete the accounts and traditions that the site has."
        )
    parser.set_defaults(run=_run_backup if command_name == "backup" else _run_restore)


def _run_backup(args: argparse.Namespace) -> None:
    if args.file == STDIO_PATH and sys.stdout.isatty():
        raise InputError("A backup cannot go to a terminal. Add “> FILE”, and give docker compose exec -T.")
    initialize_site(args, migrate=False)
    # Treat SIGTERM as Ctrl+C, so that a scheduler's timeout also removes the partial file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    target = (
        nullcontext(sys.stdout.buffer) if args.file == STDIO_PATH else create_private_file(Path(args.file))
    )
    with (
        _translate_errors("No backup was made.", args.file),
        target as file,
        output.show_progress_bar() as monitor,
    ):
        index = write_backup(file, monitor)
    if args.file != STDIO_PATH:
        output.print_line(f"Wrote {args.file}, with {_format_row_counts(index)}.")


def _run_restore(args: argparse.Namespace) -> None:
    with _translate_errors("Nothing was restored.", args.file), _open_backup_and_site(args) as file:
        backup = BackupReader(file)
        with output.show_progress_bar() as monitor:
            restore_backup(backup, replace=args.replace, monitor=monitor)
    timestamp = f"{backup.header.made_at:%Y-%m-%d %H:%M %Z}"
    output.print_line(f"Restored the site as of {timestamp}, with {_format_row_counts(backup.index)}.")


@contextmanager
def _open_backup_and_site(args: argparse.Namespace) -> Iterator[IO[bytes]]:
    """Open `args.file`, initialise the site, and yield the backup as a seekable file."""
    if args.file == STDIO_PATH and sys.stdin.isatty():
        raise InputError(
            "A backup cannot come from a terminal. Add “< FILE”, and give docker compose exec -T."
        )
    with sys.stdin.buffer if args.file == STDIO_PATH else Path(args.file).open("rb") as file:
        initialize_site(args, create=True, migrate=False)
        if file.seekable():
            yield file
            return
        # Reading a zip requires seeking, because its directory is at the end.
        with tempfile.TemporaryFile(dir=ensure_data_directory()) as seekable_copy:
            shutil.copyfileobj(file, seekable_copy)
            yield seekable_copy


@contextmanager
def _translate_errors(message_suffix: str, filename: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} {message_suffix}") from None
    except Exception as error:
        if detect_outage(error) is Outage.DISK_FULL:
            raise InputError(f"The disk is full. {message_suffix}") from None
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            raise InputError(f"{error.strerror}. {message_suffix}", file=filename) from None
        raise


def _format_row_counts(index: BackupIndex) -> str:
    table_by_label = {
        "account": "accounts_user",
        "tradition": "traditions_tradition",
        "result": "runs_storedresult",
    }
    row_counts = {
        label: index.tables[table].rows for label, table in table_by_label.items() if table in index.tables
    }
    return ", ".join(
        f"{row_count:,} {label}{'s' * (row_count != 1)}" for label, row_count in row_counts.items()
    )
