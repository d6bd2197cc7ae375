"""Deployment settings, and their validation at start-up."""

import os
import secrets
import subprocess
import sys

import pytest
import requests

from tests.browser.live_server import LiveServer
from tests.compose import REPOSITORY_ROOT, SERVICES

PUBLIC_URL = "https://stemmata.example.org"


def run_python(tmp_path, *command, **environment):
    environment = os.environ | {"STEMMARIUM_DATA_DIR": str(tmp_path)} | environment
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    return subprocess.run(
        [sys.executable, *command], env=environment, cwd=REPOSITORY_ROOT, capture_output=True, text=True
    )


def test_django_deploy_check_passes(tmp_path):
    hosted_environment = SERVICES["web"]["environment"] | {
        "STEMMARIUM_URL": PUBLIC_URL,
        "STEMMARIUM_SECRET_KEY": secrets.token_hex(32),
    }
    completed_process = run_python(
        tmp_path, "manage.py", "check", "--deploy", "--fail-level=DEBUG", **hosted_environment
    )
    assert "no issues (0 silenced)" in completed_process.stdout, completed_process.stderr


def test_compose_exposes_only_web_port_and_requires_secrets():
    assert {name: service["ports"] for name, service in SERVICES.items() if "ports" in service} == {
        "web": ["127.0.0.1:${STEMMARIUM_PORT:-8000}:8000"]
    }
    assert all("healthcheck" in service for service in SERVICES.values())
    settings = SERVICES["web"]["environment"] | SERVICES["postgres"]["environment"]
    secret_values = [value for name, value in settings.items() if name.endswith(("PASSWORD", "KEY"))]
    assert len(secret_values) == 3 and all(":?" in value for value in secret_values)


@pytest.mark.parametrize(
    ("environment", "cli_options", "expected_message"),
    [
        ({"STEMMARIUM_URL": "example.org"}, [], "STEMMARIUM_URL: This must be an address"),
        ({"STEMMARIUM_URL": f"{PUBLIC_URL}/stemmarium"}, [], "without a path"),
        ({"STEMMARIUM_URL": f"{PUBLIC_URL}:port"}, [], "STEMMARIUM_URL: This must be an address"),
        ({"STEMMARIUM_URL": PUBLIC_URL, "STEMMARIUM_SECRET_KEY": "secret"}, [], "50 characters"),
        ({"STEMMARIUM_STORAGE_GB": "10 GB"}, [], "STEMMARIUM_STORAGE_GB: This must be a number"),
        ({"DATABASE_URL": "mysql://127.0.0.1/site"}, [], "must begin with postgres://"),
        ({}, ["--listen", "0.0.0.0"], "set STEMMARIUM_URL"),
    ],
)
def test_invalid_settings_are_rejected_at_startup(tmp_path, environment, cli_options, expected_message):
    completed_process = run_python(
        tmp_path, "-m", "stemmaweb", "serve", "--workers", "0", *cli_options, **environment
    )
    assert completed_process.returncode == 2 and expected_message in completed_process.stderr, (
        completed_process.stderr
    )


def test_tls_proxy_enables_https_security(tmp_path):
    site = LiveServer(tmp_path)
    site.environment["STEMMARIUM_URL"] = PUBLIC_URL
    site.start_services(worker_count=0)
    try:
        assert f"{PUBLIC_URL}/welcome/" in site.create_invitation()
        proxy_session = requests.Session()
        proxy_session.trust_env = False
        https_response = proxy_session.get(f"{site.url}/sign-in/", headers={"X-Forwarded-Proto": "https"})
        assert (
            "Secure" in https_response.headers["Set-Cookie"]
            and "Strict-Transport-Security" in https_response.headers
        )
        http_response = proxy_session.get(
            f"{site.url}/", headers={"X-Forwarded-Proto": "http"}, allow_redirects=False
        )
        assert http_response.headers["Location"] == f"{PUBLIC_URL}/"

        def post_sign_in(origin):
            token = https_response.cookies["stemmarium_csrf"]
            form_data = {"csrfmiddlewaretoken": token, "username": "nobody", "password": "wrong"}
            return proxy_session.post(
                https_response.url, form_data, headers={"Origin": origin}, cookies={"stemmarium_csrf": token}
            )

        assert [post_sign_in(origin).status_code for origin in (PUBLIC_URL, "https://example.org")] == [
            200,
            403,
        ]
    finally:
        site.stop_services()
