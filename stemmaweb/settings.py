"""Django settings. Installations configure them only through the environment: see docs/hosting.md."""

import os
import ssl
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url
from django.utils.csp import CSP

from stemmaweb.core.environment import (
    read_positive_number,
    read_public_url,
    read_secret_key,
    read_service_url,
)
from stemmaweb.core.installation import ensure_data_directory, ensure_private_file, load_or_create_secret_key


def _find_project_directory(name: str) -> Path:
    """Return the directory `name`: `stemmaweb/_{name}` in a wheel, or at the root of a checkout."""
    package = Path(__file__).resolve().parent
    return package / f"_{name}" if (package / f"_{name}").is_dir() else package.parent / name


def _find_package_directory(package: str, name: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent / name


DATA_DIR = ensure_data_directory()
SECRET_KEY = read_secret_key() or load_or_create_secret_key(DATA_DIR)
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]

PUBLIC_URL = read_public_url()
if PUBLIC_URL:
    ALLOWED_HOSTS = [PUBLIC_URL.hostname or ""]
if PUBLIC_URL and PUBLIC_URL.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
SECURE_CSP = {
    "default-src": [CSP.SELF],
    # plotly styles its figures inline, and exports them through data: and blob: URLs.
    "style-src": [CSP.SELF, CSP.UNSAFE_INLINE],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "stemmaweb.accounts",
    "stemmaweb.jobs",
    "stemmaweb.traditions",
    "stemmaweb.local_stemmata",
    "stemmaweb.reviews",
    "stemmaweb.exports",
    "stemmaweb.runs",
    "stemmaweb.teams",
    "stemmaweb.api",
]
MIDDLEWARE = [
    "stemmaweb.core.middleware.public_host_middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "stemmaweb.core.middleware.TextGZipMiddleware",
    "stemmaweb.core.request_pacing.RequestPacingMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "stemmaweb.runs.share_links.guard_shared_results",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "stemmaweb.core.middleware.InputErrorMiddleware",
    "stemmaweb.accounts.rate_limits.RateLimitMiddleware",
]
ROOT_URLCONF = "stemmaweb.urls"
TEMPLATE_DIR = _find_project_directory("templates")
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATE_DIR],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "stemmaweb.accounts.views.get_site_features",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "stemmaweb.core.template_filters",
                "stemmaweb.core.html",
            ],
        },
    }
]
FORM_RENDERER = "stemmaweb.core.forms.FormRenderer"

DATABASES: dict[str, Any]
if read_service_url("DATABASE_URL", "postgres", "postgresql"):
    DATABASES = {"default": dj_database_url.config(conn_max_age=600, conn_health_checks=True)}
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": ensure_private_file(DATA_DIR / "stemmarium.sqlite3"),
            "CONN_MAX_AGE": None,
            # A deferred transaction fails immediately if it starts writing while another process writes.
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
            },
        }
    }

REDIS_URL = read_service_url("REDIS_URL", "redis", "rediss")
BROKER_FILE = None if REDIS_URL else ensure_private_file(DATA_DIR / "broker.sqlite3")
CELERY_BROKER_URL = REDIS_URL or f"sqla+sqlite:///{BROKER_FILE}"
if CELERY_BROKER_URL.startswith("rediss:"):
    # kombu's default accepts any certificate. Options in the URL, such as ssl_ca_certs, take precedence.
    CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
# No prefetching: a message reserved by a busy worker would never reach an idle one.
CELERY_TASK_ACKS_LATE = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A solo worker detects connection loss only between tasks. Without this, Celery warns on each loss.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True
if not BROKER_FILE:
    # A request that submits a job must not block while Redis is unavailable.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 5}

QUEUED_JOBS_LIMIT = read_positive_number("STEMMARIUM_QUEUED_JOBS", 250)
STORAGE_LIMIT_GB = read_positive_number("STEMMARIUM_STORAGE_GB", 10)
JOB_HOURS_LIMIT = read_positive_number("STEMMARIUM_JOB_HOURS", 24)
# An idle worker uses nearly 0.4 GB, so a lower limit would restart it endlessly.
JOB_MEMORY_LIMIT_GB = read_positive_number("STEMMARIUM_JOB_MEMORY_GB", 8, exclusive_minimum=0.4)

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
OPEN_SIGN_UP = os.environ.get("STEMMARIUM_OPEN_SIGN_UP") == "1"
LOGIN_URL = "sign-in"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
# Browsers share cookies between all ports of a host, and so with any other local Django site.
SESSION_COOKIE_NAME = "stemmarium_session"
CSRF_COOKIE_NAME = "stemmarium_csrf"

_smtp_host = os.environ.get("STEMMARIUM_SMTP_HOST", "")
_smtp_port = int(read_positive_number("STEMMARIUM_SMTP_PORT", 587))
_smtp_user = os.environ.get("STEMMARIUM_SMTP_USER", "")
SENDS_EMAIL = bool(_smtp_host)
MAILERS = {
    "default": {
        "BACKEND": "django.core.mail.backends.smtp.EmailBackend",
        "OPTIONS": {
            "host": _smtp_host,
            "port": _smtp_port,
            "username": _smtp_user,
            "password": os.environ.get("STEMMARIUM_SMTP_PASSWORD", ""),
            "use_ssl": _smtp_port == 465,
            "use_tls": _smtp_port != 465 and os.environ.get("STEMMARIUM_SMTP_UNENCRYPTED") != "1",
            "timeout": 10,
        },
    }
}
DEFAULT_FROM_EMAIL = os.environ.get("STEMMARIUM_EMAIL_FROM") or _smtp_user or "stemmarium@localhost"

# An ITSEE collation has one file per verse, and a form may have a field for each of 2,000 witnesses.
DATA_UPLOAD_MAX_NUMBER_FILES = 5_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _find_project_directory("static"),
    ("plotly", _find_package_directory("plotly", "package_data")),
    ("ninja", _find_package_directory("ninja", "static/ninja")),
    ("fonts", _find_package_directory("fontpkg_eb_garamond", "files")),
]
# Emptied on each collection, so its name must not be one that the user's own files could have.
STATIC_ROOT = DATA_DIR / "stemmarium-static-cache"
WHITENOISE_KEEP_ONLY_HASHED_FILES = True
STORAGES = {"staticfiles": {"BACKEND": "stemmaweb.core.static_files.ModuleAwareStorage"}}

LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = "UTC"
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {name: {"level": "ERROR"} for name in ("django.request", "waitress.queue")},
}
