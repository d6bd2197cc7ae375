"""Stores a collation as a tradition's next revision, writing only the rows that differ."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np
from django.db import connections, router, transaction
from django.db.models import DateTimeField, JSONField, Model, TextField

from analysis.coherence.comparison import find_changed_rows
from analysis.core.text import UNSTORABLE_PATTERN, normalize_text, replace_unstorable_characters
from analysis.errors import InputError
from analysis.model.collation import Collation, Reading, Unit, Witness
from stemmaweb.accounts.models import User
from stemmaweb.traditions import models
from stemmaweb.traditions.loader import CELL_DTYPE, load_collation
from stemmaweb.traditions.review_policy import enforce_review_policy

MAX_REASON_LENGTH = 1_000
_EMPTY_COLLATION = Collation((), (), np.empty((0, 0), dtype=np.int16))
_VERSION_FIELDS = ("tradition", "since")
_UNIT_FIELDS = tuple(name for name in Unit._fields if name not in ("readings", "stemma"))


@contextmanager
def lock_tradition(tradition: models.Tradition) -> Iterator[None]:
    """Open a transaction, lock the tradition's row, and refresh `tradition.head`."""
    with transaction.atomic():
        tradition.head = models.Tradition.objects.select_for_update().get(pk=tradition.pk).head
        yield


@transaction.atomic
def create_tradition(owner: User, name: str, collation: Collation, summary: str) -> models.Revision:
    tradition = models.Tradition.objects.create(name=replace_unstorable_characters(name))
    tradition.memberships.create(user=owner, role=models.Role.OWNER)
    return _store_revision(tradition, owner, summary, _EMPTY_COLLATION, collation)


def create_revision(
    tradition: models.Tradition,
    author: User,
    summary: str,
    transform: Callable[[Collation], Collation],
    *,
    reason: str = "",
    is_reviewed: bool = False,
) -> models.Revision:
    """Store a new revision of `tradition`.

    Args:
        tradition: Its `head` is updated on success.
        author: The user who made the change.
        summary: Description of the change for the history.
        transform: Maps the current collation to the new one. It runs under the tradition's lock, and must
            raise InputError if a concurrent edit has changed the data that it modifies.
        reason: The editor's reason, appended to `summary`.
        is_reviewed: True if the caller has already enforced the approval policy.
    """
    if len(reason := normalize_text(reason)) > MAX_REASON_LENGTH:
        raise InputError(f"A reason may have up to {MAX_REASON_LENGTH:,} characters.")
    if reason:
        summary = f"{summary.removesuffix('.')}.{models.Revision.REASON_SEPARATOR}{reason}"
    with lock_tradition(tradition):
        old_collation = load_collation(tradition.get_current_revision())
        new_collation = transform(old_collation)
        if not is_reviewed:
            enforce_review_policy(
                tradition, old_collation, new_collation, find_rows_to_compare(old_collation, new_collation)[0]
            )
        # Pass a copy, so that the caller's `head` still matches the database after a failure.
        revision = _store_revision(copy(tradition), author, summary, old_collation, new_collation)
    tradition.head = revision.number
    return revision


def _store_revision(
    tradition: models.Tradition,
    author: User,
    summary: str,
    old_collation: Collation,
    new_collation: Collation,
) -> models.Revision:
    tradition.head += 1
    tradition.save(update_fields=["head"])
    if new_collation.witnesses != old_collation.witnesses:
        models.Witness.objects.filter(tradition=tradition, until=None).update(until=tradition.head)
        rows = [
            (tradition.pk, tradition.head, position, *witness)
            for position, witness in enumerate(new_collation.witnesses)
        ]
        insert_rows(models.Witness, (*_VERSION_FIELDS, "position", *Witness._fields), rows)
    old_rows, new_rows = find_rows_to_compare(old_collation, new_collation)
    _store_units(tradition, old_collation, new_collation, old_rows, new_rows)
    _store_stemmata(
        tradition,
        [old_collation.units[row] for row in old_rows],
        [new_collation.units[row] for row in new_rows],
    )
    return tradition.revisions.create(
        number=tradition.head,
        author=author,
        summary=replace_unstorable_characters(summary),
        title=replace_unstorable_characters(new_collation.title),
        kind=new_collation.kind,
        simulated=new_collation.simulated,
        witness_count=sum(not witness.layer for witness in new_collation.witnesses),
        unit_count=len(new_collation.units),
    )


def _is_equal_ignoring_stemma(first_unit: Unit, second_unit: Unit) -> bool:
    return first_unit is second_unit or first_unit._replace(stemma=None) == second_unit._replace(stemma=None)


def find_rows_to_compare(
    old_collation: Collation, new_collation: Collation
) -> tuple[Sequence[int], Sequence[int]]:
    """Return the rows of each collation that may differ. A typical edit changes one row of thousands."""
    if old_collation.sigla == new_collation.sigla and len(old_collation.units) == len(new_collation.units):
        rows = find_changed_rows(old_collation, new_collation).tolist()
        return rows, rows
    return range(len(old_collation.units)), range(len(new_collation.units))


def _store_units(
    tradition: models.Tradition,
    old_collation: Collation,
    new_collation: Collation,
    old_rows: Sequence[int],
    new_rows: Sequence[int],
) -> None:
    unchanged_rows = set()
    if len(old_collation.witnesses) == len(new_collation.witnesses):
        common_rows = np.array(min(old_rows, new_rows, key=len), dtype=np.intp)
        equal_cell_rows = common_rows[
            (old_collation.cells[common_rows] == new_collation.cells[common_rows]).all(axis=1)
        ].tolist()
        unchanged_rows = {
            row
            for row in equal_cell_rows
            if _is_equal_ignoring_stemma(old_collation.units[row], new_collation.units[row])
        }
    _expire_versions(
        models.VariationUnit,
        tradition,
        (old_collation.units[row].key for row in old_rows if row not in unchanged_rows),
    )
    changed_units = [(row, new_collation.units[row]) for row in new_rows if row not in unchanged_rows]
    if not changed_units:
        return
    get_field_values = attrgetter(*_UNIT_FIELDS)
    insert_rows(
        models.VariationUnit,
        (*_VERSION_FIELDS, "position", "cells", *_UNIT_FIELDS),
        [
            (
                tradition.pk,
                tradition.head,
                row,
                new_collation.cells[row].astype(CELL_DTYPE).tobytes(),
                *get_field_values(unit),
            )
            for row, unit in changed_units
        ],
    )
    stored_units = models.VariationUnit.objects.filter(tradition=tradition, since=tradition.head)
    id_by_position = dict(stored_units.values_list("position", "pk"))
    insert_rows(
        models.Reading,
        ("unit", "position", *Reading._fields),
        [
            (id_by_position[row], position, label, text, types or None, parent or "", candidates or None)
            for row, unit in changed_units
            for position, (label, text, types, parent, candidates) in enumerate(unit.readings)
        ],
    )


def _store_stemmata(
    tradition: models.Tradition, old_units: Sequence[Unit], new_units: Sequence[Unit]
) -> None:
    old_stemmata, new_stemmata = (
        {unit.key: unit.stemma for unit in units} for units in (old_units, new_units)
    )
    changed_stemmata = {
        key: new_stemmata.get(key)
        for key in old_stemmata | new_stemmata
        if old_stemmata.get(key) != new_stemmata.get(key)
    }
    if tradition.head > 1:
        _expire_versions(models.LocalStemma, tradition, changed_stemmata)
    rows = [
        (tradition.pk, tradition.head, key, stemma and stemma._asdict())
        for key, stemma in changed_stemmata.items()
    ]
    insert_rows(models.LocalStemma, (*_VERSION_FIELDS, "key", "graph"), rows)


def insert_rows(model: type[Model], field_names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert `rows`, whose values are in the order of `field_names`.

    Several times faster than `bulk_create`, which matters because it blocks other writers.
    """
    if not rows:
        return
    connection = connections[router.db_for_write(model)]
    fields = {field.name: field for field in model._meta.concrete_fields}
    columns = []
    for name, values in zip(field_names, zip(*rows, strict=True), strict=True):
        is_json = isinstance(fields[name], JSONField)
        if is_json or isinstance(fields[name], TextField):
            check_storable(json.dumps(values, ensure_ascii=False))
        if isinstance(fields[name], DateTimeField):
            values = tuple(map(connection.ops.adapt_datetimefield_value, values))
        adapt_value = fields[name].get_db_prep_value
        columns.append(
            [None if value is None else adapt_value(value, connection, True) for value in values]
            if is_json
            else values
        )
    quote_name = connection.ops.quote_name
    column_list = ", ".join(quote_name(str(fields[name].column)) for name in field_names)
    placeholders = ", ".join(["%s"] * len(field_names))
    statement = f"INSERT INTO {quote_name(model._meta.db_table)} ({column_list}) VALUES ({placeholders})"
    with connection.cursor() as cursor:
        cursor.executemany(statement, list(zip(*columns, strict=True)))


def check_storable(json_text: str) -> None:
    """Raise InputError if the JSON text `json_text` contains a character that the database cannot store."""
    # JSON encodes NUL as an escape sequence. Escaped backslashes are removed to avoid false matches.
    if UNSTORABLE_PATTERN.search(json_text) or r"\u0000" in json_text.replace(r"\\", ""):
        raise InputError("The text holds a control character that cannot be stored. Type it again.")


def _expire_versions(
    model: type[models.VariationUnit | models.LocalStemma], tradition: models.Tradition, keys: Iterable[str]
) -> None:
    key_iterator = iter(keys)
    # SQLite limits the number of parameters in a statement.
    while batch := list(islice(key_iterator, 900)):
        model.objects.filter(tradition=tradition, until=None, key__in=batch).update(until=tradition.head)
