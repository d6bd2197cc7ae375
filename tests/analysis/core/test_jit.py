import subprocess
import sys

import pytest

KERNEL_SOURCE = """
from analysis.core.jit import no_runtime_kernel
from project.helper import scale_number

@no_runtime_kernel
def compute_answer(number):
    return scale_number(number)
"""
HELPER_SOURCE = """
from analysis.core.jit import no_runtime_helper
from project.constants import FACTOR

@no_runtime_helper
def scale_number(number):
    return number * FACTOR + {}
"""
SCRIPT_SOURCE = (
    "from project.kernel import compute_answer as kernel; print(kernel(1), len(kernel.stats.cache_hits))"
)


@pytest.fixture
def run_script(tmp_path):
    def write_and_run(**files):
        for name, text in files.items():
            (tmp_path / "project" / f"{name}.py").write_text(text)
        return subprocess.check_output(
            [sys.executable, "-B", "-c", SCRIPT_SOURCE], cwd=tmp_path, text=True
        ).strip()

    (tmp_path / "project").mkdir()
    return write_and_run


def test_kernel_cache_invalidates_on_dependency_change(run_script):
    assert run_script(kernel=KERNEL_SOURCE, helper=HELPER_SOURCE.format(0), constants="FACTOR = 2") == "2 0"
    assert run_script(constants="FACTOR = 2\nUNUSED = 1") == "2 1"
    assert run_script(helper=HELPER_SOURCE.format(10)) == "12 0"
    assert run_script(constants="FACTOR = 3") == "13 0"


def test_kernel_cache_ignores_lazy_imports(run_script):
    helper_source = "lazy from project.other import LIMIT, jit_function" + HELPER_SOURCE.format(0)
    other_source = "LIMIT = 1; jit_function = lambda: None"
    assert (
        run_script(kernel=KERNEL_SOURCE, helper=helper_source, other=other_source, constants="FACTOR = 2")
        == "2 0"
    )
    # The package's `__init__` resolves both lazy names before the kernel is defined.
    assert run_script(__init__="from project import helper; helper.LIMIT, helper.jit_function") == "2 1"
