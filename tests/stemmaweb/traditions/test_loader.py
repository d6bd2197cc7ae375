"""Caching and locking in the revision loader."""

import threading

import pytest
from django.db import transaction

from analysis.coherence.rules import RULE_SETS
from analysis.model.selection import Selection
from stemmaweb.local_stemmata.incremental_comparison import load_comparison
from stemmaweb.traditions import loader
from stemmaweb.traditions.revisions import create_revision, create_tradition
from tests.builders import build_collation

pytestmark = pytest.mark.database


@pytest.mark.parametrize("load_committed_first", [True, False])
def test_cache_ignores_rolled_back_revision(owner, load_committed_first):
    def store_revision(row):
        return create_revision(
            tradition, owner, "", lambda head_collation: build_collation({"A": "aaa", "B": row, "C": "bbb"})
        )

    def load_cached_columns(revision):
        matrix, comparison_state = (
            loader.load_matrix(revision, Selection()),
            load_comparison(revision, Selection(), RULE_SETS["munster"]),
        )
        collations = (
            loader.load_collation(revision),
            matrix.collation,
            comparison_state.comparison.collation,
        )
        return [collation.cells[:, 1].tolist() for collation in collations]

    tradition = create_tradition(
        owner, "T", build_collation({"A": "aaa", "B": "aaa", "C": "bbb"}), ""
    ).tradition
    with transaction.atomic():
        assert load_cached_columns(store_revision("baa")) == [[1, 0, 0]] * 3
        transaction.set_rollback(True)
    committed_revision = store_revision("aba")
    if load_committed_first:
        assert load_cached_columns(committed_revision) == [[0, 1, 0]] * 3
    next_revision = tradition.revisions.create(
        number=3, kind="text", simulated=False, witness_count=3, unit_count=3
    )
    assert load_cached_columns(next_revision) == [[0, 1, 0]] * 3


def test_slow_load_does_not_block_other_traditions(owner, tradition, monkeypatch):
    slow_revision, other_revision = (
        tradition.get_current_revision(),
        create_tradition(owner, "T", build_collation({"A": "a", "B": "b"}), ""),
    )
    started_event, release_event, original_load = threading.Event(), threading.Event(), loader._load_revision
    wait_results = []

    def load_slowly(revision, *args):
        if revision is not slow_revision:
            return original_load(revision, *args)
        started_event.set()
        wait_results.append(release_event.wait(10))
        return loader._CacheEntry(*[build_collation({"A": "a"})] * 2)

    monkeypatch.setattr(loader, "_load_revision", load_slowly)
    threads = [threading.Thread(target=loader.load_collation, args=[slow_revision]) for _ in range(3)]
    for thread in threads:
        thread.start()
    started_event.wait(10)
    assert loader.load_collation(other_revision).sigla == ("A", "B")
    release_event.set()
    for thread in threads:
        thread.join()
    assert wait_results == [True]
