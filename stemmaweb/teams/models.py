"""Invitations and archive transfers."""

from datetime import timedelta

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from stemmaweb.core.identifiers import generate_key
from stemmaweb.jobs.models import Job
from stemmaweb.traditions.models import Role, Tradition


class Invitation(models.Model):
    """A single-use invitation, for a user with or without an account. Only a hash of its token is stored."""

    LIFETIME = timedelta(days=7)

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="invitations")
    inviter = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # A name or an e-mail address that identifies the invitation to the owners.
    invitee = models.CharField(max_length=254, blank=True)
    role = models.PositiveSmallIntegerField(choices=Role)
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.invitee or "Unnamed"


class Transfer(models.Model):
    """An archive export or import. Deleted together with its job."""

    LIFETIME = timedelta(days=1)
    EXPORT_JOB_KIND, IMPORT_JOB_KIND = "pack-archive", "unpack-archive"

    key = models.CharField(max_length=20, unique=True, default=generate_key)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # For an import, null until the tradition has been created.
    tradition = models.ForeignKey(Tradition, models.CASCADE, null=True, related_name="transfers")
    job = models.OneToOneField(Job, models.CASCADE, related_name="transfer")
    content = models.BinaryField(null=True)
    # Number of URL keys that were already in use on this site and were regenerated on import.
    moved = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Archive {self.key}"

    def get_absolute_url(self) -> str:
        return reverse("transfer", args=[self.key])

    @property
    def is_import(self) -> bool:
        return self.job.kind == self.IMPORT_JOB_KIND
