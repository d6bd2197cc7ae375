"""Models of runs, their stored results, share links and prepared files."""

from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from analysis.framework.declaration import Analysis
from analysis.framework.registry import find_analysis
from analysis.model.selection import Selection
from stemmaweb.core.fields import ExactJSONField
from stemmaweb.core.identifiers import generate_key
from stemmaweb.jobs.models import Job
from stemmaweb.jobs.prepared_downloads import PreparedDownload
from stemmaweb.traditions.models import Revision

# Tokens cannot collide with run keys, which are shorter and contain no hyphen.
SHARE_TOKEN_PREFIX = "shared-"


class Run(models.Model):
    """The inputs and provenance of a result. Immutable once the job is done."""

    key = models.CharField(max_length=20, unique=True, default=generate_key)
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="runs")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    # A copy, so that renaming the tradition changes no citation.
    tradition_name = models.CharField(max_length=200, blank=True)
    analysis_name = models.CharField(max_length=50)
    # A copy with explicit defaults, because the saved selection and the defaults may change.
    selection_name = models.CharField(max_length=100, blank=True)
    selection_values = ExactJSONField()
    parameter_values = ExactJSONField()
    seed = models.PositiveIntegerField()
    job = models.OneToOneField(Job, models.PROTECT, related_name="run")
    created_at = models.DateTimeField(default=timezone.now)
    # Written with the result, by the release that computed it.
    versions = ExactJSONField(default=dict)
    summary = models.TextField(blank=True)
    methods = models.TextField(blank=True)
    witness_count = models.PositiveIntegerField(null=True)
    unit_count = models.PositiveIntegerField(null=True)

    # The share link through which the run was requested, if any. Not stored.
    share_link: ShareLink | None = None

    def __str__(self) -> str:
        return self.analysis.title

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.key])

    @property
    def analysis(self) -> Analysis[Any, Any]:
        return find_analysis(self.analysis_name)

    @property
    def selection(self) -> Selection:
        return Selection.from_stored_run(self.selection_values)

    @property
    def parameters(self) -> Any:
        return self.analysis.parameters.model_validate(self.parameter_values)

    @property
    def data_name(self) -> str:
        return f"{self.tradition_name}, revision {self.revision.number}"

    @property
    def allows_data_download(self) -> bool:
        return self.share_link is None or self.share_link.with_data


def generate_share_token() -> str:
    return SHARE_TOKEN_PREFIX + generate_key() + generate_key()


class ShareLink(models.Model):
    """Grants read access to one result to anyone with the token. Revoking a link deletes it."""

    token = models.CharField(max_length=40, unique=True, default=generate_share_token)
    run = models.ForeignKey(Run, models.CASCADE, related_name="share_links")
    label = models.CharField(max_length=100, blank=True)
    # Whether the link also grants the reproduction bundle, which contains the whole collation.
    with_data = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.label or "Shared link"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.token])


class PreparedFile(PreparedDownload):
    """A download of a result. Its `content` is compressed with gzip."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="files")
    name = models.CharField(max_length=50)
    # The URL query string that selects the view of the result.
    query = models.TextField(blank=True)
    job = models.OneToOneField(Job, models.CASCADE, related_name="prepared_file")

    def __str__(self) -> str:
        return self.name


class CountsRun(models.Model):
    """Finney's test on a table of counts, which belongs to no tradition."""

    key = models.CharField(max_length=20, unique=True, default=generate_key)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    # For each unit, the number of witnesses to each reading.
    counts = models.JSONField()
    parameter_values = ExactJSONField()
    seed = models.PositiveIntegerField(default=1)
    job = models.OneToOneField(Job, models.PROTECT, related_name="counts_run")
    created_at = models.DateTimeField(default=timezone.now)
    methods = models.TextField(blank=True)
    result = ExactJSONField(null=True)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("counts-result", args=[self.key])


class StoredResult(models.Model):
    """A run's result, in a separate table so that listing runs does not load megabytes."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="stored")
    format_version = models.PositiveIntegerField()
    # JSON, compressed with zlib.
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"Result of run {self.pk}"
