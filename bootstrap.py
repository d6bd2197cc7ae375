#!/usr/bin/env python3
"""Installs Stemmarium's locked libraries in .venv, then serves the site or runs the tests.

python3 bootstrap.py serve [--port N] [--data-dir D]
python3 bootstrap.py test [pytest options]
"""

# Older interpreters must be able to parse this file, so that they reach the version check.

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV_DIRECTORY = ROOT / ".venv"
VENV_PYTHON = VENV_DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def check_python_version() -> None:
    required_version = (ROOT / ".python-version").read_text().strip()
    if sys.version_info < tuple(map(int, required_version.split("."))):
        sys.exit(
            f"Stemmarium needs Python {required_version} or later, but {sys.executable} is Python "
            f"{sys.version.split()[0]}. Install it from https://www.python.org/downloads/ and run this "
            f"command with python{required_version}."
        )


def is_venv_current() -> bool:
    """Whether .venv exists and runs the same interpreter as this script."""
    try:
        version = subprocess.check_output([VENV_PYTHON, "-c", "import sys; print(sys.version)"], text=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    return version.strip() == sys.version


def install_libraries(extras: str) -> None:
    lock_path = ROOT / "requirements.lock"
    digest = hashlib.sha256(lock_path.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp_path = VENV_DIRECTORY / "installed"
    is_current = is_venv_current()
    # An installation with the extras also satisfies a request without them.
    if is_current and stamp_path.exists() and stamp_path.read_text().startswith(digest + extras):
        return
    print("Installing Stemmarium's libraries. This takes a minute or two, once.", flush=True)
    venv.create(VENV_DIRECTORY, clear=not is_current, with_pip=True, symlinks=os.name != "nt")
    pip_command = [
        VENV_PYTHON,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--no-compile",
    ]
    if subprocess.call([*pip_command, "--constraint", lock_path.name, "--editable", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed. Check your connection to the internet and try again.")
    # pip would write the bytecode on one core; compileall uses all of them.
    subprocess.call(
        [VENV_PYTHON, "-m", "compileall", "-qq", "-j0", ".venv", "analysis", "stemmaweb"], cwd=ROOT
    )
    stamp_path.write_text(digest + extras)


def main() -> None:
    check_python_version()
    if sys.argv[1:2] == ["serve"]:
        command = [str(VENV_PYTHON), "-m", "stemmaweb", *sys.argv[1:]]
    elif sys.argv[1:2] == ["test"]:
        os.chdir(ROOT)
        command = [str(VENV_PYTHON), "-m", "pytest", *sys.argv[2:]]
    else:
        sys.exit(__doc__)
    install_libraries("[test]" if sys.argv[1] == "test" else "")
    if os.name == "nt":
        # On Windows, os.execv returns to the prompt while the command is still running.
        sys.exit(subprocess.call(command))
    os.execv(VENV_PYTHON, command)


if __name__ == "__main__":
    main()
