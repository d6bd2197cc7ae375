"""The site in subprocesses, as started by `stemmarium serve` or by docker-compose.yml."""

import os
import sqlite3
import subprocess
import sys
import urllib.request
from contextlib import closing

import psycopg
from playwright.sync_api import expect

from tests.compose import get_service_command
from tests.polling import wait_until
from tests.ports import find_free_port
from tests.postgres import create_database
from tests.redis_server import RedisServer

PASSWORD = "lectio difficilior"
# Long enough for a slow machine to compile every kernel.
TIMEOUT_MS = 300_000


class LiveServer:
    """Uses PostgreSQL and Redis if `cluster` or STEMMARIUM_TEST_CLUSTER is set, and SQLite otherwise."""

    def __init__(self, directory, cluster=None):
        self.directory, self.port = directory, find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")
        }
        self.redis = self.worker_process = None
        if cluster := cluster or os.environ.get("STEMMARIUM_TEST_CLUSTER"):
            self.redis = RedisServer()
            self.environment |= {"DATABASE_URL": create_database(cluster), "REDIS_URL": self.redis.url}

    def _build_command(self, *arguments):
        port_args = [] if arguments[0] in ("worker", "health", "token") else ["--port", str(self.port)]
        return [
            sys.executable,
            "-m",
            "stemmaweb",
            *arguments,
            *port_args,
            "--data-dir",
            str(self.directory / "data"),
        ]

    def _spawn_process(self, *arguments):
        with (self.directory / "output").open("a") as output:
            command = self._build_command(*arguments)
            return subprocess.Popen(command, stdout=output, stderr=output, env=self.environment)

    def start_services(self, worker_count=2):
        (self.directory / "output").write_text("")
        self.worker_count = worker_count
        if self.redis:
            self.redis.start()
        if self.redis and worker_count:
            self.start_workers()
        self.start_web()

    def start_workers(self):
        self.worker_process = self._spawn_process(
            *get_service_command("worker")[1:], "--workers", str(self.worker_count)
        )

    def start_web(self):
        if self.redis:
            self.web_process = self._spawn_process(*get_service_command("web")[1:], "--listen", "127.0.0.1")
        else:
            self.web_process = self._spawn_process("serve", "--workers", str(self.worker_count))
        wait_until(self._is_healthy, 120)

    def _is_healthy(self):
        assert self.web_process.poll() is None, self.output
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            query = "" if self.worker_count else "?workers=no"
            return opener.open(f"{self.url}/healthz{query}", timeout=5).status == 200
        except OSError:
            return False

    def stop_services(self):
        for process in filter(None, (self.web_process, self.worker_process)):
            process.terminate()
            process.wait(90)
        if self.redis:
            self.redis.kill()

    @property
    def output(self):
        return (self.directory / "output").read_text()

    def run_command(self, *command):
        return subprocess.check_output(self._build_command(*command), text=True, env=self.environment).strip()

    def create_invitation(self):
        return self.run_command("invite")

    def execute_query(self, statement):
        url = self.environment.get("DATABASE_URL")
        connection = (
            psycopg.connect(url) if url else sqlite3.connect(self.directory / "data/stemmarium.sqlite3")
        )
        with closing(connection):
            return connection.execute(statement).fetchall()

    def list_busy_worker_pids(self):
        """Return the PIDs of the workers that are executing a part of a job."""
        names = self.execute_query(
            "SELECT worker FROM jobs_part WHERE state = 'running' AND instructions IS NOT NULL"
        )
        return [int(name.rpartition(":")[2]) for (name,) in names]


def sign_up(page, invitation_url, username):
    page.goto(invitation_url)
    page.get_by_label("Account name").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("heading", name="Your traditions")).to_be_visible()


def upload_collation(page, *paths):
    """Upload `paths`, starting from any page and ending on the new tradition's overview."""
    page.get_by_role("link", name="Stemmarium").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files(paths)
    page.get_by_role("button", name="Keep this collation").click(timeout=TIMEOUT_MS)
    expect(page.get_by_role("heading", name="Overview")).to_be_visible(timeout=TIMEOUT_MS)


def start_analysis(page, title):
    page.get_by_role("link", name="Analyses", exact=True).click()
    page.locator(".cards").get_by_role("link", name=title, exact=True).click()
    page.get_by_role("button", name="Start").click()


def wait_for_result(page):
    expect(page.get_by_role("button", name="Copy permalink")).to_be_visible(timeout=TIMEOUT_MS)
