"""A wheel and an install from git hold the same files, and those serve the site away from the checkout."""

import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path
from urllib.parse import urljoin

import pytest
import requests
from lxml import html

from tests.browser.live_server import PASSWORD, TIMEOUT_MS, LiveServer
from tests.hosting.api_client import LiveApiClient
from tests.polling import wait_until

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
PIP_COMMAND = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# The libraries are those of the tests, so nothing is downloaded.
OFFLINE_FLAGS = ["--no-deps", "--no-index", "--no-cache-dir"]


def build_wheel(source, output_directory):
    subprocess.check_call(
        [
            *PIP_COMMAND,
            "wheel",
            *OFFLINE_FLAGS,
            "--no-build-isolation",
            "--wheel-dir",
            output_directory,
            source,
        ]
    )
    [path] = output_directory.glob("*.whl")
    return path


def read_wheel_checksums(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {member.filename: member.CRC for member in archive.infolist()}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(REPOSITORY_ROOT, tmp_path_factory.mktemp("wheel"))


def test_wheel_contains_only_application_files(wheel):
    checksum_by_filename = read_wheel_checksums(wheel)
    assert {name.partition("/")[0].partition("-")[0] for name in checksum_by_filename} == {
        "analysis",
        "stemmaweb",
        "stemmarium",
    }
    for directory in ("static", "templates"):
        expected_paths = {
            path.relative_to(REPOSITORY_ROOT / directory)
            for path in (REPOSITORY_ROOT / directory).rglob("*")
            if path.is_file()
        }
        assert {f"stemmaweb/_{directory}/{path.as_posix()}" for path in expected_paths} <= set(
            checksum_by_filename
        )
    assert not [name for name in checksum_by_filename if "__pycache__" in name]


def test_git_url_build_matches_wheel(wheel, tmp_path):
    """Builds from a temporary repository, so that uncommitted changes are included."""
    repository = tmp_path / "repository"
    subprocess.check_call(["git", "init", "--quiet", "--bare", repository])
    git_command = [
        "git",
        "--git-dir",
        repository,
        "--work-tree",
        REPOSITORY_ROOT,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=",
    ]
    subprocess.check_call([*git_command, "add", "--all"], cwd=REPOSITORY_ROOT)
    subprocess.check_call(
        [*git_command, "commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "All"],
        cwd=REPOSITORY_ROOT,
    )
    assert read_wheel_checksums(
        build_wheel(f"git+{repository.as_uri()}", tmp_path / "built")
    ) == read_wheel_checksums(wheel)


class InstalledSite(LiveServer):
    def _build_command(self, *arguments):
        _python, _dash_m, _package, *cli_args = super()._build_command(*arguments)
        return [self.directory / "environment/bin/stemmarium", *cli_args]


def run_smoke_test(site):
    """Sign up, load the example, search for trees, and open the result."""
    session = requests.Session()
    session.trust_env = False

    def get_response(url):
        response = session.get(urljoin(site.url, url), timeout=60)
        assert response.status_code == 200, url
        return response

    def post_form(url, **form_data):
        form_data["csrfmiddlewaretoken"] = session.cookies["stemmarium_csrf"]
        return session.post(urljoin(site.url, url), form_data, timeout=60).url.split("/")[-2]

    post_form(
        get_response(site.create_invitation()).url, username="editor", password1=PASSWORD, password2=PASSWORD
    )
    tradition_key, api_client = post_form("/example/"), LiveApiClient(site)
    run_key = api_client.start_run(tradition_key, "parsimony", effort="quick")
    wait_until(
        lambda: api_client.request_json(f"runs/{run_key}", params={"wait": 20})["finished"], TIMEOUT_MS / 1000
    )
    page = get_response(f"/r/{run_key}/").text
    assert "Copy permalink" in page
    assert get_response(f"/r/{run_key}/download/tree.nwk").text.strip().endswith(");")
    assert get_response(f"/r/{run_key}/download/tree.pdf").content.startswith(b"%PDF")
    assert get_response(f"/r/{run_key}/download/table.xlsx").content.startswith(b"PK")
    asset_urls = html.fromstring(page).xpath("//script/@src | //link/@href")
    fonts = re.findall(
        r'url\("(fonts/.*?)"\)',
        get_response(next(url for url in asset_urls if "/site." in url and url.endswith(".css"))).text,
    )
    assert fonts and any("plotly" in url for url in asset_urls)
    for url in [*asset_urls, *(f"/static/{font}" for font in fonts)]:
        assert get_response(url).content


@pytest.mark.slow
def test_installed_wheel_serves_site_and_runs_search(wheel, tmp_path, monkeypatch):
    venv_directory = tmp_path / "environment"
    venv.create(venv_directory, symlinks=True)
    subprocess.check_call(
        [*PIP_COMMAND, "--python", venv_directory / "bin/python", "install", *OFFLINE_FLAGS, wheel]
    )
    [site_packages] = venv_directory.glob("lib/*/site-packages")
    # Adds the libraries only: the editable install's own .pth file in that directory is not processed.
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    # numba then cannot write beside the source, as for a user who did not install it. Root ignores modes.
    for directory in list(site_packages.glob("analysis/**/__pycache__")):
        directory.rename(directory.with_name("moved")).with_name("__pycache__").touch()

    monkeypatch.chdir(tmp_path)
    # The kernels compile again in this installation, and their speed is not under test.
    monkeypatch.setenv("NUMBA_OPT", "0")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("STEMMARIUM_TEST_CLUSTER", "PYTHONPATH", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    import_check_command = [
        venv_directory / "bin/python",
        "-c",
        "import analysis, stemmaweb; print(analysis, stemmaweb)",
    ]
    assert subprocess.check_output(import_check_command, text=True).count(str(site_packages)) == 2
    site = InstalledSite(tmp_path)
    site.start_services(worker_count=1)
    try:
        run_smoke_test(site)
    finally:
        site.stop_services()
    assert "Traceback" not in site.output
    assert sys.platform != "linux" or list((tmp_path / "cache").rglob("*.nbc"))
