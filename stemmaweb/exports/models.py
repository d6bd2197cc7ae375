from django.db import models
from django.urls import reverse

from analysis.model.selection import Selection
from stemmaweb.jobs.models import Job
from stemmaweb.jobs.prepared_downloads import (
    PreparedDownload,
)
from stemmaweb.traditions.models import Revision


class Export(PreparedDownload):
    """A revision in one export format. Its `content` is not compressed."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="exports")
    format = models.CharField(max_length=20)
    # Null for the whole collation.
    selection_values = models.JSONField(null=True)
    job = models.OneToOneField(Job, models.CASCADE, related_name="export")

    def __str__(self) -> str:
        return f"{self.revision} as {self.format}"

    def get_absolute_url(self) -> str:
        return reverse("exported", args=[self.revision.tradition.key, self.key])

    @property
    def selection(self) -> Selection | None:
        return None if self.selection_values is None else Selection.model_validate(self.selection_values)
