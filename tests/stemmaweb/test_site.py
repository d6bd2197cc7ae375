"""Site-wide checks: security headers, health, the secret key, migrations and imports."""

import os
import stat
import subprocess
import sys

import pytest
from django.core.management import call_command

from stemmaweb.core.installation import load_or_create_secret_key


def test_response_has_content_security_policy(client, db):
    assert client.get("/").headers["Content-Security-Policy"].startswith("default-src 'self';")


def test_health_check_returns_503_without_worker(client, db):
    assert client.get("/healthz").status_code == 503


def test_secret_key_is_private_and_unique_per_installation(tmp_path_factory):
    first_directory, second_directory = tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("other")
    assert (
        load_or_create_secret_key(first_directory)
        == load_or_create_secret_key(first_directory)
        != load_or_create_secret_key(second_directory)
    )
    assert os.name == "nt" or stat.S_IMODE((first_directory / "secret-key").stat().st_mode) == 0o600


def test_migrations_match_models(db, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert "No changes detected" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("modules", "forbidden_module"),
    [("stemmaweb.wsgi, stemmaweb.urls", "numba"), ("stemmaweb.cli.analyses", "django")],
)
def test_entry_point_avoids_heavy_imports(modules, forbidden_module):
    program = f"import sys, {modules}, analysis.framework.registry as registry\n"
    program += "[*map(registry.find_analysis, registry.ANALYSIS_MODULES)]\n"
    program += f"print({forbidden_module!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
