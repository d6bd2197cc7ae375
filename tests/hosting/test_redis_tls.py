"""Certificate verification of a `rediss://` broker, against a Redis server on loopback."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.ports import find_free_port
from tests.redis_server import RedisServer

CONNECT_SCRIPT = "from stemmaweb.celery import app; app.connection_for_write().channel().client.ping()"

pytestmark = pytest.mark.skipif(
    not (shutil.which("redis-server") and shutil.which("openssl")), reason="needs redis-server and openssl"
)


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Yield (port, certificate path). The certificate is self-signed, for the host name localhost only."""
    directory, port = tmp_path_factory.mktemp("tls"), find_free_port()
    certificate_path, key_path = directory / "certificate.pem", directory / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    subprocess.run(
        [*command.split(), "-out", certificate_path, "-keyout", key_path], check=True, capture_output=True
    )
    server = RedisServer()
    server.start(
        *("--tls-port", str(port), "--tls-auth-clients", "no"),
        *("--tls-cert-file", certificate_path, "--tls-key-file", key_path),
    )
    yield port, certificate_path
    server.kill()


@pytest.mark.parametrize(
    ("host", "is_trusted", "expected_error"),
    [("localhost", False, "self-signed"), ("127.0.0.1", True, "mismatch"), ("localhost", True, None)],
)
def test_broker_certificate_is_verified(tls_redis, host, is_trusted, expected_error):
    port, certificate_path = tls_redis
    query = f"?ssl_ca_certs={certificate_path}" if is_trusted else ""
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "stemmaweb.settings",
        "REDIS_URL": f"rediss://{host}:{port}/0{query}",
    }
    process = subprocess.run(
        [sys.executable, "-c", CONNECT_SCRIPT], env=environment, capture_output=True, text=True, timeout=60
    )
    assert bool(process.returncode) == bool(expected_error), process.stderr
    assert (expected_error or "") in process.stderr
