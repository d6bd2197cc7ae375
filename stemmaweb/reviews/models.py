"""Review data. Rows refer to units by key and to revisions by number, which are stable across re-imports."""

from functools import cached_property

import numpy as np
from django.conf import settings
from django.db import models
from django.utils import timezone
from pydantic import TypeAdapter

from analysis.coherence.editing import Passage
from analysis.model.collation import Collation
from analysis.model.unit_references import compute_text_ranks
from stemmaweb.traditions.models import Tradition

PASSAGE_ADAPTER = TypeAdapter(Passage)


class AuthoredModel(models.Model):
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Proposal(AuthoredModel):
    class State(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"
        SUPERSEDED = "superseded"

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="proposals")
    key = models.TextField()
    # Sequence number within the unit.
    number = models.PositiveIntegerField()
    # The number of the base revision, and the proposed passage relative to that revision.
    seen = models.PositiveIntegerField()
    passage = models.JSONField()
    reason = models.TextField()
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["tradition", "key"]), models.Index(fields=["tradition", "state"])]

    def __str__(self) -> str:
        return f"Proposal {self.number}"

    @cached_property
    def proposed_passage(self) -> Passage:
        return PASSAGE_ADAPTER.validate_python(self.passage)


class Remark(AuthoredModel):
    """An entry in a unit's review log. With an empty `key` it concerns the whole tradition."""

    class Kind(models.TextChoices):
        COMMENT = "comment", "commented"
        PROPOSE = "propose", "made"
        APPROVE = "approve", "approved"
        OBJECT = "object", "objected to"
        ACCEPT = "accept", "accepted"
        REJECT = "reject", "rejected"
        WITHDRAW = "withdraw", "withdrew"
        # The text is a predicate, displayed after the author's name.
        EVENT = "event", ""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="remarks")
    key = models.TextField(blank=True)
    proposal = models.ForeignKey(Proposal, models.CASCADE, null=True, related_name="remarks")
    kind = models.CharField(max_length=10, choices=Kind)
    text = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["tradition", "key"]),
        ]

    def __str__(self) -> str:
        return self.text


class Assignment(models.Model):
    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="assignments")
    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # Unit keys, so that a unit later inserted between them belongs to the range.
    first = models.TextField()
    last = models.TextField()
    # False if the range was defined in file order.
    in_text_order = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"

    def get_range_rows(self, collation: Collation) -> list[int]:
        """Return the rows from `first` to `last` inclusive, or [] if either unit no longer exists."""
        if not {self.first, self.last} <= collation.row_by_key.keys():
            return []
        ranks = compute_text_ranks(collation) if self.in_text_order else np.arange(len(collation.units))
        start, end = sorted(ranks[collation.row_by_key[key]] for key in (self.first, self.last))
        return ranks.argsort()[start : end + 1].tolist()


class Milestone(AuthoredModel):
    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="milestones")
    name = models.CharField(max_length=100)
    number = models.PositiveIntegerField()

    class Meta:
        ordering = ["-number", "name"]
        constraints = [models.UniqueConstraint(fields=["tradition", "name"], name="one_milestone_a_name")]

    def __str__(self) -> str:
        return self.name


class Bookmark(models.Model):
    """The last revision and the last remark that a member has marked as seen."""

    tradition = models.ForeignKey(Tradition, models.CASCADE, related_name="bookmarks")
    member = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    revision = models.PositiveIntegerField(default=0)
    remark = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tradition", "member"], name="one_bookmark_a_member")]

    def __str__(self) -> str:
        return f"Seen up to revision {self.revision}"
