"""Loads a revision as a `Collation`. Revisions are immutable, so cache entries never become stale."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from analysis.coherence.editing import Passage
from analysis.formats.reader import disable_garbage_collection
from analysis.framework.declaration import Json
from analysis.model.collation import Arc, Cells, Collation, LocalStemma, Reading, Unit, Witness
from analysis.model.matrix import Matrix, apply_selection
from analysis.model.selection import Selection
from stemmaweb.core.cache import KeyedLock, SizedLRUCache, memoize
from stemmaweb.traditions import models

CELL_DTYPE = "<i2"
# Approximate memory use of a unit with a few readings and a local stemma.
_UNIT_BYTES = 2_000


class _RevisionKey(NamedTuple):
    """Cache key. It includes `created_at` because the number of a rolled-back revision is reused."""

    tradition: int
    number: int
    created_at: datetime


class _CacheEntry(NamedTuple):
    collation: Collation
    # The first loaded collation that differs from `collation` only in its local stemmata.
    evidence: Collation


def estimate_collation_bytes(collation: Collation) -> int:
    """Estimate the memory use. This is an upper bound, because revisions share most of their objects."""
    return collation.cells.nbytes + _UNIT_BYTES * len(collation.units)


_collation_cache: SizedLRUCache[_RevisionKey, _CacheEntry] = SizedLRUCache(
    400, lambda entry: estimate_collation_bytes(entry.collation)
)
_initial_load_locks = KeyedLock()


def load_collation(revision: models.Revision) -> Collation:
    return _get_cache_entry(revision).collation


def load_evidence(revision: models.Revision) -> Collation:
    """Return the collation for pages without local stemmata; its stemmata may be from another revision.

    Saving a stemma does not change the identity of this object, so caches keyed by it stay valid.
    """
    return _get_cache_entry(revision).evidence


def load_matrix(revision: models.Revision, selection: Selection) -> Matrix:
    return get_cached_matrix(load_collation(revision), selection)


@memoize(
    400,
    lambda matrix: estimate_collation_bytes(matrix.collation) + 2 * matrix.states.nbytes,
    lambda collation, selection: (collation, selection.model_dump_json()),
)
def get_cached_matrix(collation: Collation, selection: Selection) -> Matrix:
    return apply_selection(collation, selection)


def _get_cache_entry(revision: models.Revision) -> _CacheEntry:
    cache_key = _RevisionKey(revision.tradition_id, revision.number, revision.created_at)
    if cache_entry := _collation_cache.get_if_present(cache_key):
        return cache_entry
    if nearest_entry := _find_nearest_cached(revision):
        return _collation_cache.get(cache_key, lambda: _load_revision(revision, *nearest_entry))
    # Concurrent requests wait for one revision to load in full, then derive theirs from it.
    with _initial_load_locks[revision.tradition_id]:
        return _collation_cache.get(
            cache_key, lambda: _load_revision(revision, *(_find_nearest_cached(revision) or (0, None)))
        )


def _find_nearest_cached(revision: models.Revision) -> tuple[int, _CacheEntry] | None:
    """Return (number, entry) of the nearest cached revision that has not been rolled back."""
    cached_keys = (
        cache_key
        for cache_key in _collation_cache.list_keys()
        if cache_key.tradition == revision.tradition_id
    )
    for cache_key in sorted(cached_keys, key=lambda cache_key: abs(cache_key.number - revision.number)):
        if models.Revision.objects.filter(**cache_key._asdict()).exists() and (
            cache_entry := _collation_cache.get_if_present(cache_key)
        ):
            return cache_key.number, cache_entry
    return None


@disable_garbage_collection()
def _load_revision(
    revision: models.Revision, base_number: int, base_entry: _CacheEntry | None
) -> _CacheEntry:
    """Load `revision` by applying the changed rows to `base_entry`, the entry of revision `base_number`."""
    rows = models.Witness.objects.filter_at_revision(revision, base_number).order_by("position")
    witnesses = tuple(Witness(*row) for row in rows.values_list(*Witness._fields))
    stemmata = _load_changed_stemmata(revision, base_number)
    changed_units = list(
        _iter_stored_units(models.VariationUnit.objects.filter_at_revision(revision, base_number), stemmata)
    )
    base_collation = (
        base_entry.collation
        if base_entry
        else Collation(witnesses, (), np.empty((0, len(witnesses)), np.int16))
    )
    witnesses = witnesses or base_collation.witnesses

    units: list[Any] = [
        *base_collation.units[: revision.unit_count],
        *[None] * (revision.unit_count - len(base_collation.units)),
    ]
    for key, stemma in stemmata.items():
        if (row := base_collation.row_by_key.get(key, len(units))) < len(units):
            units[row] = units[row]._replace(stemma=stemma)
    for position, unit, _ in changed_units:
        inherits_stemma = unit.key not in stemmata and unit.key in base_collation.row_by_key
        units[position] = (
            unit._replace(stemma=base_collation.units[base_collation.row_by_key[unit.key]].stemma)
            if inherits_stemma
            else unit
        )

    cells = base_collation.cells
    if changed_units or cells.shape != (len(units), len(witnesses)):
        cells = np.empty((len(units), len(witnesses)), dtype=np.int16)
        if len(base_collation.witnesses) == len(witnesses):
            cells[: len(base_collation.units)] = base_collation.cells[: len(units)]
        for position, _, cell_row in changed_units:
            cells[position] = cell_row

    metadata: dict[str, Any] = {
        "witnesses": witnesses,
        "title": revision.title,
        "kind": revision.kind,
        "simulated": revision.simulated,
    }
    if (
        base_entry
        and cells is base_collation.cells
        and all(getattr(base_collation, name) == value for name, value in metadata.items())
    ):
        return _CacheEntry(base_collation.replace_units(units), base_entry.evidence)
    new_collation = replace(base_collation, units=tuple(units), cells=cells, **metadata)
    return _CacheEntry(new_collation, new_collation)


def _load_changed_stemmata(revision: models.Revision, base_number: int) -> dict[str, LocalStemma | None]:
    """Return the stemmata of `revision` that may differ in revision `base_number`, by unit key."""
    versions = models.LocalStemma.objects
    changed_stemmata: dict[str, LocalStemma | None] = {}
    if base_number > revision.number:
        later_versions = versions.filter(
            tradition=revision.tradition_id, since__gt=revision.number, since__lte=base_number
        )
        changed_stemmata = dict.fromkeys(later_versions.values_list("key", flat=True))
    rows = versions.filter_at_revision(revision, base_number).values_list("key", "graph")
    return changed_stemmata | {key: _deserialize_stemma(graph) for key, graph in rows}


def load_passage(revision: models.Revision, unit_key: str) -> Passage | None:
    """Load one unit of `revision` without loading the whole collation. Return None if it does not exist."""
    graph = (
        models.LocalStemma.objects.filter_at_revision(revision)
        .filter(key=unit_key)
        .values_list("graph", flat=True)
        .first()
    )
    sigla = (
        models.Witness.objects.filter_at_revision(revision)
        .order_by("position")
        .values_list("siglum", flat=True)
    )
    stored_units = _iter_stored_units(
        models.VariationUnit.objects.filter_at_revision(revision).filter(key=unit_key),
        {unit_key: _deserialize_stemma(graph)},
    )
    return next((Passage(unit, tuple(sigla), tuple(row.tolist())) for _, unit, row in stored_units), None)


def _iter_stored_units(
    rows: models.VersionQuerySet, stemmata: dict[str, LocalStemma | None]
) -> Iterator[tuple[int, Unit, Cells]]:
    readings = _load_readings(rows)
    fields = ("key", "name", "lemma", "section", "types", "weight", "note", "place", "cited_as")
    for pk, position, cell_bytes, *values in rows.values_list("pk", "position", "cells", *fields):
        unit_fields = dict(zip(fields, values, strict=True))
        unit_fields.update(
            types=tuple(unit_fields["types"]), cited_as=tuple(map(tuple, unit_fields["cited_as"]))
        )
        unit = Unit(readings=tuple(readings[pk]), stemma=stemmata.get(unit_fields["key"]), **unit_fields)
        yield position, unit, np.frombuffer(cell_bytes, dtype=CELL_DTYPE)


def _load_readings(units: models.VersionQuerySet) -> dict[int, list[Reading]]:
    rows = models.Reading.objects.filter(unit__in=units).order_by("unit_id", "position")
    readings = defaultdict(list)
    for unit_id, label, text, types, parent, candidates in rows.values_list("unit_id", *Reading._fields):
        readings[unit_id].append(
            Reading(label, text, tuple(types or ()), parent or None, tuple(candidates or ()))
        )
    return readings


def _deserialize_stemma(graph: Json | None) -> LocalStemma | None:
    if graph is None:
        return None
    return LocalStemma(
        **{**graph, "nodes": tuple(graph["nodes"]), "arcs": tuple(Arc(*a) for a in graph["arcs"])}
    )
