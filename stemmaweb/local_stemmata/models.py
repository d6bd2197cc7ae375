"""The record of a queued batch of suggestions."""

from django.conf import settings
from django.db import models

from stemmaweb.core.identifiers import generate_key
from stemmaweb.jobs.models import Job
from stemmaweb.traditions.models import Revision


class Acceptance(models.Model):
    """A batch of suggestions too large to accept within a request. Deleted together with its job."""

    key = models.CharField(max_length=20, unique=True, default=generate_key)
    # The revision whose suggestions the editor saw.
    seen = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # A serialised `acceptance.SuggestionBatch`.
    choices = models.JSONField()
    job = models.OneToOneField(Job, models.CASCADE, related_name="acceptance")
    # The number of the resulting revision.
    saved_as = models.PositiveIntegerField(null=True)

    def __str__(self) -> str:
        return f"Suggestions for {self.seen}"
