"""Fuzzes the collation readers."""

import pytest

from tests.fuzzing.properties import check_import
from tests.fuzzing.runner import run_fuzzer
from tests.fuzzing.samples import SEEDS, compute_unpacked_size


def check_file(content, rng):
    check_import(content, rng, compute_unpacked_size(content))


@pytest.mark.parametrize("name", SEEDS)
def test_mutated_file_is_valid_or_rejected(name):
    run_fuzzer(name, SEEDS[name], check_file, case_count=45)
