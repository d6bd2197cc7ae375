"""The site's settings, with a temporary data directory.

With STEMMARIUM_TEST_HOSTED=1, the tests start PostgreSQL and Redis and run on those.
"""

import atexit
import os
import tempfile
from contextlib import ExitStack
from unittest.mock import patch

_exit_stack = ExitStack()
_data_directory = tempfile.TemporaryDirectory(prefix="stemmarium-", ignore_cleanup_errors=True)
os.environ["STEMMARIUM_DATA_DIR"] = _exit_stack.enter_context(_data_directory)
# Django makes a test database of its own, but a command that a test starts would use the real one.
_service_urls = {name: os.environ.pop(name) for name in ("DATABASE_URL", "REDIS_URL") if name in os.environ}
if os.environ.get("STEMMARIUM_TEST_HOSTED"):
    from tests.postgres import start_cluster
    from tests.redis_server import RedisServer

    _service_urls["DATABASE_URL"] = os.environ["STEMMARIUM_TEST_CLUSTER"] = _exit_stack.enter_context(
        start_cluster()
    )
    _service_urls["REDIS_URL"] = _exit_stack.enter_context(RedisServer()).url
# Last, so that the servers stop before their directories are removed.
atexit.register(_exit_stack.close)

with patch.dict(os.environ, _service_urls):
    from stemmaweb.settings import *  # noqa: F403
    from stemmaweb.settings import DATA_DIR, DATABASES, STATIC_ROOT

if "DATABASE_URL" not in _service_urls:
    # A file, because threads cannot wait for each other's locks on a database in memory.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
if "REDIS_URL" not in _service_urls:
    CELERY_BROKER_URL = "memory://"
    BROKER_FILE = None
# Unhashed names, so that the test client needs no collected static files.
STORAGES = {"staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}}
STATIC_ROOT.mkdir()
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
