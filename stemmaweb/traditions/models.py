"""Traditions and their revisions. Rows are versioned by revision range and never overwritten."""

from typing import NamedTuple, Self

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from analysis.core.terminology import VOCABULARIES, Vocabulary
from analysis.model.selection import Selection
from stemmaweb.core.fields import ExactJSONField
from stemmaweb.core.identifiers import generate_key
from stemmaweb.jobs.models import Job


class Permissions(NamedTuple):
    """The permissions of one user for one tradition."""

    # True for members, and for everyone after publication. A share link to a result does not grant it.
    can_browse: bool = False
    # Members only: grants access to discussions and member names.
    can_view_team: bool = False
    can_review: bool = False
    can_edit: bool = False
    is_owner: bool = False

    @classmethod
    def from_role(cls, role: int) -> Self:
        return cls(True, True, role >= Role.REVIEWER, role >= Role.EDITOR, role >= Role.OWNER)


class Tradition(models.Model):
    key = models.CharField(max_length=20, unique=True, default=generate_key)
    name = models.CharField(max_length=200)
    # The number of the current revision.
    head = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)
    published = models.BooleanField(default=False)
    # Soft deletion: the pages return 404, but an owner can restore it during the retention period.
    deleted_at = models.DateTimeField(null=True)

    # Not stored. The functions in access.py set it for the requesting user.
    permissions = Permissions()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("tradition", args=[self.key])

    def get_current_revision(self) -> Revision:
        return self.revisions.get(number=self.head)


class Role(models.IntegerChoices):
    """Each role includes the permissions of all lower roles."""

    READER = 10
    REVIEWER = 20
    EDITOR = 30
    OWNER = 40


class Membership(models.Model):
    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tradition", "user"], name="one_role_a_member")]

    def __str__(self) -> str:
        return f"{self.user} in {self.tradition}"


class Revision(models.Model):
    # Separates the description of the change from the editor's reason in `summary`.
    REASON_SEPARATOR = "\nReason: "

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    summary = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    title = models.TextField(blank=True)
    kind = models.CharField(max_length=10)
    simulated = models.BooleanField()
    # Excludes layers (correctors and other hands).
    witness_count = models.PositiveIntegerField()
    unit_count = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tradition", "number"], name="one_revision_a_number")]

    def __str__(self) -> str:
        return f"{self.tradition}, revision {self.number}"

    @property
    def reason(self) -> str:
        return self.summary.partition(self.REASON_SEPARATOR)[2]

    @property
    def terminology(self) -> Vocabulary:
        return VOCABULARIES[self.kind]


class VersionQuerySet(models.QuerySet):
    def filter_at_revision(self, revision: Revision, excluded_revision_number: int = 0) -> Self:
        """Return the rows valid in `revision`, except those also valid in `excluded_revision_number`."""
        number = revision.number
        rows = self.filter(
            models.Q(until__isnull=True) | models.Q(until__gt=number), tradition_id=revision.tradition_id
        )
        if 0 < excluded_revision_number <= number:
            return rows.filter(since__gt=excluded_revision_number, since__lte=number)
        # A negation cannot use an index. Otherwise SQLite would look up a single key via the `since` index.
        rows = rows.exclude(since__gt=number)
        return rows.filter(until__lte=excluded_revision_number) if excluded_revision_number else rows


class Version(models.Model):
    """Base class of rows that are valid from revision `since` up to, but excluding, revision `until`."""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="+", db_index=False)
    since = models.PositiveIntegerField()
    # Null while the row is valid in the current revision.
    until = models.PositiveIntegerField(null=True)

    objects = VersionQuerySet.as_manager()

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["tradition", "since"])]


class Witness(Version):
    position = models.PositiveIntegerField()
    siglum = models.TextField()
    manuscript = models.TextField(blank=True)
    hand = models.TextField(blank=True)
    layer = models.BooleanField()
    declared = models.BooleanField()
    not_before = models.IntegerField(null=True)
    not_after = models.IntegerField(null=True)
    note = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.siglum


class VariationUnit(Version):
    key = models.TextField()
    position = models.PositiveIntegerField()
    name = models.TextField()
    lemma = models.TextField(null=True)  # noqa: DJ001 (an empty lemma is an omission, not an absent one)
    section = models.TextField(blank=True)
    types = models.JSONField()
    weight = models.FloatField()
    note = models.TextField(blank=True)
    place = models.TextField(blank=True)
    cited_as = models.JSONField()
    # The unit's row of `Collation.cells`, as little-endian 16-bit integers.
    cells = models.BinaryField()

    class Meta(Version.Meta):
        indexes = [*Version.Meta.indexes, models.Index(fields=["tradition", "key"], name="unit_by_key")]

    def __str__(self) -> str:
        return self.name


class Reading(models.Model):
    unit = models.ForeignKey(VariationUnit, models.CASCADE, related_name="readings")
    position = models.PositiveIntegerField()
    label = models.TextField()
    text = models.TextField(null=True)  # noqa: DJ001 (empty is an omission; null is a code without wording)
    # Null instead of an empty list, which is the usual case, to avoid JSON decoding on load.
    types = models.JSONField(null=True)
    parent = models.TextField(blank=True)
    candidates = models.JSONField(null=True)

    def __str__(self) -> str:
        return self.label


class LocalStemma(Version):
    """Versioned separately from its unit, because stemmata change far more often than units."""

    key = models.TextField(help_text="The key of its unit.")
    # Null records that the stemma was removed.
    graph = ExactJSONField(null=True)

    class Meta(Version.Meta):
        indexes = [*Version.Meta.indexes, models.Index(fields=["tradition", "key"], name="stemma_by_key")]

    def __str__(self) -> str:
        return f"Local stemma of {self.key}"


class SavedSelection(models.Model):
    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="selections")
    name = models.CharField(max_length=100)
    values = ExactJSONField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tradition", "name"], name="one_selection_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def selection(self) -> Selection:
        return Selection.model_validate(self.values)


class WitnessGroup(models.Model):
    """A family of witnesses that the editor has named."""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="groups")
    name = models.CharField(max_length=100)
    sigla = models.JSONField()

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tradition", "name"], name="one_group_a_name")]

    def __str__(self) -> str:
        return self.name


class Upload(models.Model):
    """Uploaded files. After confirmation they are retained as the source of their revision."""

    key = models.CharField(max_length=20, unique=True, default=generate_key)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="uploads")
    answers = models.JSONField(default=dict)
    preview = models.JSONField(null=True)
    # Set if the upload is a re-import into an existing tradition.
    tradition = models.ForeignKey(Tradition, models.CASCADE, null=True, related_name="+")
    # Set on confirmation: the name of the new tradition, or the editor's reason for a re-import.
    name = models.CharField(max_length=200, blank=True)
    job = models.OneToOneField(Job, models.PROTECT, related_name="upload")
    revision = models.OneToOneField(Revision, models.CASCADE, null=True, related_name="upload")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return ", ".join(self.files.values_list("name", flat=True)[:3])

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.key])


class SourceFile(models.Model):
    """Stored in the database, so that remote workers can read it and one backup contains everything."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    name = models.TextField()
    content = models.BinaryField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


# `create_revision` reads and updates the following models (see `review_policy`), so this app defines them.
# Their tables, migrations and archive entries belong to the app with this label.
_REVIEW_APP_LABEL = "teamwork"


class Policy(models.Model):
    tradition = models.OneToOneField(Tradition, models.CASCADE, related_name="policy")
    # Approvals required from members other than the proposer. With 0, editors save directly.
    approvals = models.PositiveSmallIntegerField(default=0)

    class Meta:
        app_label = _REVIEW_APP_LABEL

    def __str__(self) -> str:
        return f"{self.approvals} approvals"


class Verdict(models.Model):
    """An explicitly set unit status. All other statuses are derived from stemmata and proposals."""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="verdicts")
    key = models.TextField()
    status = models.CharField(max_length=10, choices=[("agreed", "agreed"), ("disputed", "disputed")])

    class Meta:
        app_label = _REVIEW_APP_LABEL
        constraints = [models.UniqueConstraint(fields=["tradition", "key"], name="one_verdict_a_unit")]

    def __str__(self) -> str:
        return self.status


class Recheck(models.Model):
    """Flags a decision that a collation change may have invalidated, until an editor has checked it."""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="rechecks")
    key = models.TextField()
    name = models.TextField()
    # The last revision with the old decision.
    before = models.PositiveIntegerField()
    cause = models.TextField()

    class Meta:
        app_label = _REVIEW_APP_LABEL
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.cause


class Correction(models.Model):
    """A cell corrected on the site. It applies on re-import while the cell differs from `in_file`."""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="corrections")
    key = models.TextField()
    siglum = models.TextField()
    in_file = models.TextField(blank=True)

    class Meta:
        app_label = _REVIEW_APP_LABEL
        constraints = [
            models.UniqueConstraint(fields=["tradition", "key", "siglum"], name="one_correction_a_cell")
        ]

    def __str__(self) -> str:
        return f"{self.siglum} at {self.key}"
