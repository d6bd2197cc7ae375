"""Django set-up for the commands that use the site's database."""

import argparse
import os
from pathlib import Path

lazy import django

from analysis.errors import InputError
from stemmaweb.core.installation import ensure_data_directory
lazy from stemmaweb.server.migration import migrate_database


def add_data_dir_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-dir", type=Path, metavar="D", help="Where the site keeps everything.")


def initialize_site(args: argparse.Namespace, *, create: bool = False, migrate: bool = True) -> None:
    """Set up Django for `args.data_dir`, or for the default data directory.

    Args:
        create: Whether `args.data_dir` may be created if it does not exist.
        migrate: Whether to apply pending migrations.
    """
    if args.data_dir:
        if not (create or args.data_dir.is_dir()):
            raise InputError(f'--data-dir must be an existing directory, got "{args.data_dir}".')
        os.environ["STEMMARIUM_DATA_DIR"] = str(args.data_dir.resolve())
    try:
        ensure_data_directory()
    except OSError as error:
        raise InputError(
            f"Cannot create the data directory: {error.strerror}.", file=error.filename
        ) from None
    os.environ["DJANGO_SETTINGS_MODULE"] = "stemmaweb.settings"
    django.setup()
    if migrate:
        migrate_database()
