"""The manual's examples are run as they stand."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

from stemmaweb.cli import main
from tests.browser.live_server import LiveServer

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"


def test_library_doctests_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page_path = DOCS_DIRECTORY / "library.md"
    assert "```python" not in page_path.read_text(encoding="utf-8"), "Only ```pycon examples are checked."
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    doctest_results = doctest.testfile(
        str(page_path), module_relative=False, optionflags=flags, encoding="utf-8"
    )
    assert doctest_results.attempted and not doctest_results.failed


def test_api_example_runs_against_live_site(tmp_path):
    [script] = re.findall(
        r"```python\n(.*?)```", (DOCS_DIRECTORY / "api.md").read_text(encoding="utf-8"), re.DOTALL
    )
    main(["simulate", "-o", str(tmp_path / "collation.xml")])
    site = LiveServer(tmp_path)
    # Before the site has ever run.
    token = site.run_command("token", "ann")
    site.start_services(worker_count=1)
    try:
        script_environment = {
            "STEMMARIUM_URL": site.url,
            "STEMMARIUM_TOKEN": token,
            "no_proxy": "*",
            "PYTHONUTF8": "1",
        }
        command = [sys.executable, "-c", script]
        stdout = subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | script_environment, encoding="utf-8", timeout=300
        )
        assert site.run_command("token", "ann") != token
    finally:
        site.stop_services()
    for expected in ("'witnesses': 25", "the selection “No fragments”", f"{site.url}/r/", "b: initial text"):
        assert expected in stdout
    assert "<svg" in (tmp_path / "tree.svg").read_text(encoding="utf-8")
    assert "/welcome/" in site.output and "Traceback" not in site.output
