"""Drivers for the library, command line, pages and API, each from request to complete response."""

import signal
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import requests

import analysis
from analysis.formats.writer import FORMATS
from analysis.framework.option_fields import list_option_fields
from analysis.framework.registry import find_analysis
from tests.browser.live_server import PASSWORD, LiveServer

type Settings = dict[str, Any]

_POLL_INTERVAL_SECONDS = 0.05


class FeatureTimeoutError(Exception):
    def __init__(self, progress: float = 0) -> None:
        self.progress = progress


class FeatureFailedError(Exception):
    pass


class Interface(Protocol):
    def read_collation(self, path: Path) -> None:
        """Load the collation that `export_collation` and `run_analysis` then use."""

    def export_collation(self, format_name: str) -> None: ...

    def run_analysis(self, name: str, settings: Settings, timeout: float) -> None:
        """Run the analysis; cancel it and raise FeatureTimeoutError after `timeout` seconds."""


def _build_form_values(name: str, settings: Settings) -> dict[str, Any]:
    """Serialize every parameter of the analysis `name` as its form would submit it."""
    fields = list_option_fields(find_analysis(name).parameters)
    return {field.name: field.serialize_value(settings.get(field.name, field.default)) for field in fields}


class LibraryInterface:
    def __init__(self, directory: Path, worker_count: int) -> None:
        self._directory, self._worker_count = directory, worker_count
        warnings.simplefilter("ignore", analysis.ReadingWarning)

    def read_collation(self, path: Path) -> None:
        self._collation = analysis.read(path)

    def export_collation(self, format_name: str) -> None:
        analysis.write(self._collation, self._directory / f"written{FORMATS[format_name].suffix}")

    def run_analysis(self, name: str, settings: Settings, timeout: float) -> None:
        def raise_timeout(*_: object) -> None:
            raise FeatureTimeoutError

        signal.signal(signal.SIGALRM, raise_timeout)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        try:
            analysis.run(name, self._collation, jobs=self._worker_count, **settings)
        except analysis.InputError as error:
            raise FeatureFailedError(error) from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


class CommandLineInterface:
    """Runs each command in a subprocess, which parses the file again."""

    def __init__(self, directory: Path, worker_count: int) -> None:
        self._directory, self._worker_count = directory, worker_count

    def _run_command(self, command: str, *arguments: object, timeout: float | None = None) -> None:
        argv = [sys.executable, "-m", "stemmaweb", command, self._path, *map(str, arguments)]
        try:
            subprocess.run(argv, capture_output=True, text=True, timeout=timeout, check=True)
        except subprocess.TimeoutExpired:
            raise FeatureTimeoutError from None
        except subprocess.CalledProcessError as error:
            raise FeatureFailedError(error.stderr) from None

    def read_collation(self, path: Path) -> None:
        self._path = path
        self._run_command("inspect")

    def export_collation(self, format_name: str) -> None:
        self._run_command("convert", "-o", self._directory / f"written{FORMATS[format_name].suffix}")

    def run_analysis(self, name: str, settings: Settings, timeout: float) -> None:
        declaration, form_values = find_analysis(name), _build_form_values(name, settings)
        arguments: list[object] = ["--jobs", self._worker_count] if declaration.partitioning else []
        for field in list_option_fields(declaration.parameters):
            if field.name in settings:
                value = form_values[field.name]
                if field.is_document:
                    (value := self._directory / field.name).write_text(
                        form_values[field.name], encoding="utf-8"
                    )
                arguments += [f"--{field.name}", value]
        self._run_command(name, *arguments, timeout=timeout)


def _create_session() -> requests.Session:
    def check_status(response: requests.Response, **_: object) -> None:
        if not response.ok:
            raise FeatureFailedError(f"{response.status_code} {response.text[:300]}")

    session = requests.Session()
    session.trust_env = False
    session.hooks["response"].append(check_status)
    return session


def _wait_until(predicate: Callable[[], object], timeout: float) -> bool:
    deadline = time.perf_counter() + timeout
    while not predicate():
        if time.perf_counter() > deadline:
            return False
        time.sleep(_POLL_INTERVAL_SECONDS)
    return True


class WebInterface:
    """Sends a browser's requests, up to the result's HTML. Rendering is not timed."""

    def __init__(self, server: LiveServer) -> None:
        self._base_url, self._session = server.url, _create_session()
        self._session.get(invitation_url := server.create_invitation())
        self._post_form(invitation_url, {"username": "pages", "password1": PASSWORD, "password2": PASSWORD})

    def _post_form(self, url: str, fields: Settings, **kwargs: Any) -> requests.Response:
        [token] = (cookie.value for cookie in self._session.cookies if "csrf" in cookie.name)
        return self._session.post(url, fields | {"csrfmiddlewaretoken": token}, **kwargs)

    def _wait_for_job(self, response: requests.Response, timeout: float = 600) -> requests.Response:
        """Poll the job of the page in `response`, if it has one, and fetch the page again when it ends."""
        if 'id="progress"' not in response.text:
            return response
        job_url = f"{response.url}job/"
        if not _wait_until(lambda: "HX-Refresh" in self._session.get(job_url).headers, timeout):
            self._post_form(job_url, {"cancel": ""})
            raise FeatureTimeoutError
        return self._session.get(response.url)

    def read_collation(self, path: Path) -> None:
        files = {"files": (path.name, path.read_bytes())}
        preview = self._wait_for_job(self._post_form(f"{self._base_url}/uploads/", {}, files=files))
        self._tradition_url = self._wait_for_job(self._post_form(preview.url, {"keep": ""})).url
        if "/t/" not in self._tradition_url:
            raise FeatureFailedError("The upload was not kept.")

    def export_collation(self, format_name: str) -> None:
        response = self._post_form(f"{self._tradition_url}export/", {"format": format_name})
        if "Content-Disposition" not in response.headers:
            self._session.get(f"{self._wait_for_job(response).url}file/")

    def run_analysis(self, name: str, settings: Settings, timeout: float) -> None:
        response = self._post_form(
            f"{self._tradition_url}analyses/{name}/", _build_form_values(name, settings)
        )
        if "Copy permalink" not in self._wait_for_job(response, timeout).text:
            raise FeatureFailedError("The page shows no result.")


class ApiInterface:
    def __init__(self, server: LiveServer) -> None:
        self._base_url, self._session = f"{server.url}/api", _create_session()
        self._session.headers["Authorization"] = f"Bearer {server.run_command('token', 'scripts')}"

    def _wait_for_job(self, response: requests.Response, timeout: float = 600) -> Settings:
        job = response.json()

        def is_finished() -> bool:
            if not job["finished"]:
                job.update(self._session.get(job["url"], params={"wait": 1}).json())
            return job["finished"]

        if not _wait_until(is_finished, timeout):
            self._session.post(f"{job['url']}/cancel")
            raise FeatureTimeoutError(job["progress"])
        if job["state"] != "done":
            raise FeatureFailedError(job["error"])
        return job

    def read_collation(self, path: Path) -> None:
        files = {"files": (path.name, path.read_bytes())}
        upload = self._wait_for_job(self._session.post(f"{self._base_url}/traditions", files=files))
        self._tradition_url = f"{self._base_url}/traditions/{upload['tradition']}"

    def export_collation(self, format_name: str) -> None:
        response = self._session.post(f"{self._tradition_url}/exports", json={"format": format_name})
        self._session.get(self._wait_for_job(response)["file"])

    def run_analysis(self, name: str, settings: Settings, timeout: float) -> None:
        payload = {"analysis": name, "parameters": settings}
        response = self._session.post(f"{self._tradition_url}/runs", json=payload)
        self._session.get(self._wait_for_job(response, timeout)["result"])
