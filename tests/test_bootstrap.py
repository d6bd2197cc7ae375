import sys
import venv

import pytest

import bootstrap


def test_older_python_is_told_required_version(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 11, 2))
    with pytest.raises(SystemExit, match=r"needs Python 3\.15 or later"):
        bootstrap.check_python_version()


def test_venv_is_current_only_for_same_interpreter(tmp_path, monkeypatch):
    python_path = tmp_path / bootstrap.VENV_PYTHON.relative_to(bootstrap.VENV_DIRECTORY)
    monkeypatch.setattr(bootstrap, "VENV_PYTHON", python_path)
    assert not bootstrap.is_venv_current()
    venv.create(tmp_path, symlinks=True)
    assert bootstrap.is_venv_current()
    monkeypatch.setattr(sys, "version", "3.16.0")
    assert not bootstrap.is_venv_current()
