"""Soft deletion of traditions, and their permanent removal after `RETENTION_PERIOD`."""

from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from stemmaweb.accounts.models import User
from stemmaweb.jobs.models import Job
from stemmaweb.teams.related_models import filter_tradition_rows, list_foreign_keys, list_related_models
from stemmaweb.traditions.models import Role, Tradition

RETENTION_PERIOD = timedelta(days=30)


def soft_delete_tradition(tradition: Tradition) -> None:
    Tradition.objects.filter(pk=tradition.pk).update(deleted_at=timezone.now())


def list_restorable_traditions(user: User) -> QuerySet[Tradition]:
    return Tradition.objects.filter(
        memberships__user=user, memberships__role=Role.OWNER, deleted_at__gt=timezone.now() - RETENTION_PERIOD
    )


def purge_expired_traditions() -> None:
    expired_traditions = Tradition.objects.filter(deleted_at__lte=timezone.now() - RETENTION_PERIOD)
    for pk in list(expired_traditions.values_list("pk", flat=True)):
        with transaction.atomic():
            # Every worker runs this cleanup, so skip traditions that another worker has locked.
            if tradition := expired_traditions.select_for_update(skip_locked=True).filter(pk=pk).first():
                _purge_tradition(tradition)


def _purge_tradition(tradition: Tradition) -> None:
    job_ids: set[int] = set()
    for model in reversed(list_related_models()):
        rows = filter_tradition_rows(model, tradition)
        for field in list_foreign_keys(model):
            if field.related_model is Job:
                job_ids.update(rows.values_list(field.attname, flat=True))
        rows.delete()
    Job.objects.filter(pk__in=job_ids).delete()
    _delete_unreferenced_authors()


def _delete_unreferenced_authors() -> None:
    """Delete the placeholder users from imported archives that no row refers to any more."""
    inactive_users = User.objects.filter(is_active=False)
    for model in list_related_models():
        for field in list_foreign_keys(model):
            if field.related_model is User:
                referenced_user_ids = model._base_manager.exclude(**{field.name: None}).values(field.attname)
                inactive_users = inactive_users.exclude(pk__in=referenced_user_ids)
    inactive_users.delete()
