"""Reads settings from environment variables, and rejects invalid values at start-up."""

import math
import os
import re
from urllib.parse import SplitResult, urlsplit

from analysis.errors import InputError

MIN_SECRET_LENGTH = 50
_PUBLIC_URL_PATTERN = re.compile(r"(https?://[a-z0-9.-]+(:\d+)?)/?")


def read_positive_number(variable_name: str, default: float, exclusive_minimum: float = 0) -> float:
    try:
        number = float(os.environ.get(variable_name) or default)
    except ValueError:
        number = math.nan
    if not number > exclusive_minimum:
        raise InputError(
            f"This must be a number above {exclusive_minimum}, such as {default}.", file=variable_name
        )
    return number


def read_public_url() -> SplitResult | None:
    variable_name = "STEMMARIUM_URL"
    if not os.environ.get(variable_name):
        return None
    match = _PUBLIC_URL_PATTERN.fullmatch(os.environ[variable_name].strip().lower())
    if not match:
        raise InputError(
            "This must be an address without a path, such as https://example.org.", file=variable_name
        )
    # Browsers omit the default port from the Origin header, which the CSRF check compares with this URL.
    return urlsplit(match[1].removesuffix(":443" if match[1].startswith("https") else ":80"))


def read_service_url(variable_name: str, *schemes: str) -> str:
    url = os.environ.get(variable_name, "")
    if url and url.partition("://")[0] not in schemes:
        raise InputError(f"This must begin with {schemes[0]}://.", file=variable_name)
    return url


def read_secret_key() -> str:
    variable_name = "STEMMARIUM_SECRET_KEY"
    secret = os.environ.get(variable_name, "")
    if secret and read_public_url() and len(secret) < MIN_SECRET_LENGTH:
        message = f"This needs {MIN_SECRET_LENGTH} characters or more. `openssl rand -hex 32` makes one."
        raise InputError(message, file=variable_name)
    return secret
