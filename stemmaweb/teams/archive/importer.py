"""Creates a new tradition from the validated tables of an archive."""

import re
from typing import Any, NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Model
from django.utils import timezone

from analysis.errors import InputError
from stemmaweb.accounts.models import User
from stemmaweb.core.identifiers import generate_key
from stemmaweb.jobs.models import Job, State
from stemmaweb.runs.models import Run
from stemmaweb.teams.archive import schema
from stemmaweb.teams.archive.reader import Table, Tables
from stemmaweb.teams.related_models import filter_tradition_rows, list_foreign_keys
from stemmaweb.traditions.models import Role, Tradition
from stemmaweb.traditions.revisions import insert_rows

# Usernames cannot contain spaces or parentheses, so this suffix never matches a real account.
_IMPORTED_SUFFIX_PATTERN = re.compile(r" \(imported( \d+)?\)$")
_KEY_PATTERN = re.compile(r"[a-z0-9]+")


class ArchiveImportResult(NamedTuple):
    tradition: Tradition
    # Number of URL keys that were already in use on this site and were regenerated.
    regenerated_key_count: int


@transaction.atomic
def import_tables(tables: Tables, owner: User, size_bytes: int) -> ArchiveImportResult:
    """Create a tradition from `tables`. `size_bytes` counts towards `owner`'s storage while it exists."""
    try:
        return _insert_tables(tables, owner, size_bytes)
    except IntegrityError:
        raise InputError(
            "The archive is damaged: a unique value occurs twice. Nothing was imported."
        ) from None


def _insert_tables(tables: Tables, owner: User, size_bytes: int) -> ArchiveImportResult:
    # For each model, maps archive ids to database ids.
    id_map_by_model: dict[type[Model], dict[Any, int]] = {User: _get_or_create_authors(tables)}
    regenerated_key_count, sizes = 0, iter([size_bytes])
    for model, archived_table in tables.items():
        table, pk_field = dict(archived_table), model._meta.pk
        old_ids = table[pk_field.name] if pk_field.is_relation else table.pop(pk_field.name)
        for field in list_foreign_keys(model):
            if field.related_model is Job:
                table[field.name] = [_create_finished_job(owner, next(sizes, 0)).pk for _ in old_ids]
            else:
                new_id_by_old_id = id_map_by_model.get(field.related_model, {})
                table[field.name] = [new_id_by_old_id.get(old_id) for old_id in table[field.name]]
        regenerated_key_count += _regenerate_conflicting_keys(model, table)
        if model is Tradition:
            tradition = Tradition.objects.create(**{name: column[0] for name, column in table.items()})
        else:
            insert_rows(model, list(table), list(zip(*table.values(), strict=True)))
        # Ids increase in insertion order.
        new_ids = filter_tradition_rows(model, tradition).order_by("pk").values_list("pk", flat=True)
        if len(new_ids) != len(old_ids):
            raise InputError(
                "The archive is damaged: some rows belong to no tradition. Nothing was imported."
            )
        is_pk_relation = pk_field.is_relation
        id_map_by_model[model] = dict(
            zip(old_ids, table[pk_field.name] if is_pk_relation else new_ids, strict=True)
        )
        _update_self_references(model, archived_table, id_map_by_model[model])
    # Older archives do not store `Run.tradition_name`.
    filter_tradition_rows(Run, tradition).filter(tradition_name="").update(tradition_name=tradition.name)
    tradition.memberships.create(user=owner, role=Role.OWNER)
    return ArchiveImportResult(tradition, regenerated_key_count)


def _create_finished_job(owner: User, size_bytes: int) -> Job:
    return Job.objects.create(
        kind="archived", owner=owner, stored_bytes=size_bytes, state=State.DONE, finished_at=timezone.now()
    )


def _get_or_create_authors(tables: Tables) -> dict[Any, int]:
    """Map each author name to the id of an inactive placeholder user, such as “anna (imported)”."""
    author_names = {
        name
        for model, table in tables.items()
        for field in schema.list_archived_fields(model)
        if field.related_model is User
        for name in table[field.name]
    }
    user_id_by_name: dict[Any, int] = {}
    for name in sorted(author_names - {None}):
        base_name, ordinal = _IMPORTED_SUFFIX_PATTERN.sub("", name)[:130], 1
        while name not in user_id_by_name:
            username = f"{base_name} (imported)" if ordinal == 1 else f"{base_name} (imported {ordinal})"
            defaults = {"username": username, "is_active": False, "password": "!"}
            author, _ = User.objects.get_or_create(folded_name=username.casefold(), defaults=defaults)
            if not author.is_active and author.pk not in user_id_by_name.values():
                user_id_by_name[name] = author.pk
            ordinal += 1
    return user_id_by_name


def _regenerate_conflicting_keys(model: type[Model], table: Table) -> int:
    """Replace the URL keys in `table` that are invalid or already in use, and return their count."""
    regenerated_count = 0
    for field in schema.list_archived_fields(model):
        if field.default is generate_key:
            table[field.name] = keys = list(table[field.name])
            for index, key in enumerate(keys):
                if (
                    not _KEY_PATTERN.fullmatch(key)
                    or model._base_manager.filter(**{field.name: key}).exists()
                ):
                    keys[index] = generate_key()
                    regenerated_count += 1
    return regenerated_count


def _update_self_references(
    model: type[Model], archived_table: Table, new_id_by_old_id: dict[Any, int]
) -> None:
    for field in list_foreign_keys(model):
        if field.related_model is model:
            for old_id, target_id in zip(
                archived_table[model._meta.pk.name], archived_table[field.name], strict=True
            ):
                if target_id is not None:
                    model._base_manager.filter(pk=new_id_by_old_id[old_id]).update(
                        **{field.attname: new_id_by_old_id[target_id]}
                    )
