"""A temporary PostgreSQL cluster on the loopback interface."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.ports import find_free_port

# Locale-aware collation, as in a hosted database and unlike SQLite.
_LOCALE_FLAGS = ("--locale=C", "--locale-provider=icu", "--icu-locale=en")


def find_bin_directory():
    """Return the directory of `initdb`, or None. Debian does not put it on the PATH."""
    initdb_path = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return initdb_path and Path(initdb_path).resolve().parent


class PostgresServer:
    def __init__(self, directory):
        self.directory, self.port = directory, find_free_port()
        self.url = f"postgres://test@127.0.0.1:{self.port}/postgres"
        # The server refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(directory, self.user)
        self._run_program(
            "initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-sync", *_LOCALE_FLAGS
        )

    def _run_program(self, program, *args):
        command = [find_bin_directory() / program, "-D", f"{self.directory}/data", *args]
        subprocess.run(command, user=self.user, cwd=self.directory, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.directory} -F"
        self._run_program("pg_ctl", "start", "--wait", "--log", f"{self.directory}/log", "-o", options)

    def stop_immediately(self):
        self._run_program("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def start_server():
    with tempfile.TemporaryDirectory(prefix="stemmarium-postgres-") as directory:
        server = PostgresServer(directory)
        server.start()
        try:
            yield server
        finally:
            server.stop_immediately()


@contextmanager
def start_cluster():
    """Start a temporary cluster, and yield its DATABASE_URL."""
    with start_server() as server:
        yield server.url


def create_database(url):
    """Create an empty database in the cluster at `url`, and return its DATABASE_URL."""
    database_name = f"site_{secrets.token_hex(4)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database_name}")
    return f"{url.rpartition('/')[0]}/{database_name}"
