"""The data directory and secret key of an installation."""

import os
import secrets
import tempfile
from pathlib import Path

from platformdirs import user_data_path


def ensure_data_directory() -> Path:
    directory = Path(os.environ.get("STEMMARIUM_DATA_DIR") or user_data_path("stemmarium")).resolve()
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return directory


def ensure_private_file(path: Path) -> Path:
    """Create `path` if it is missing, readable only by its owner even in a shared directory."""
    path.touch(mode=0o600)
    return path


def load_or_create_secret_key(directory: Path) -> str:
    path = directory / "secret-key"
    if not path.exists():
        # Renamed atomically, so that a crash never leaves an empty key file.
        descriptor, temporary_path = tempfile.mkstemp(dir=directory)
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(50))
        Path(temporary_path).replace(path)
    return path.read_text()
