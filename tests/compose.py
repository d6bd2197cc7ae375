"""Parses docker-compose.yml, so that tests run the same commands as a hosted site."""

import re
from pathlib import Path

import yaml

REPOSITORY_ROOT = Path(__file__).resolve().parents[1]
SERVICES = yaml.safe_load((REPOSITORY_ROOT / "docker-compose.yml").read_text())["services"]


def get_service_command(service_name):
    """Return the service's command, with each variable replaced by its default value."""
    return [re.sub(r"\$\{\w+:-(.*)\}", r"\1", argument) for argument in SERVICES[service_name]["command"]]
