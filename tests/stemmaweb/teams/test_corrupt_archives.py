"""Fuzz test of the archive importer."""

import pytest

from analysis.errors import InputError
from stemmaweb.teams.archive.importer import import_tables
from stemmaweb.teams.archive.reader import read_tables
from stemmaweb.teams.archive.validation import validate_tables
from stemmaweb.teams.archive.writer import write_archive
from stemmaweb.traditions.loader import load_collation
from stemmaweb.traditions.revisions import create_revision
from tests.fuzzing.properties import check_collation
from tests.fuzzing.runner import limit_resources, run_fuzzer
from tests.fuzzing.samples import compute_unpacked_size
from tests.stemmaweb.teams.scenario import build_sample_collation, roll_back_on_exit

pytestmark = pytest.mark.database


def test_fuzzed_archive_is_rejected_or_imports_valid_tradition(scenario):
    create_revision(
        scenario.tradition,
        scenario.owner,
        "Reworded",
        lambda previous_collation: build_sample_collation("new "),
    )

    def import_archive(content, rng):
        with roll_back_on_exit():
            with limit_resources(compute_unpacked_size(content)):
                validate_tables(tables := read_tables(content))
                tradition = import_tables(tables, scenario.users["outsider"], len(content)).tradition
            try:
                for revision in tradition.revisions.all():
                    check_collation(load_collation(revision), rng)
            except InputError as error:
                raise AssertionError("The imported collation is invalid.") from error

    run_fuzzer("archive.zip", write_archive(scenario.tradition), import_archive, case_count=30)
