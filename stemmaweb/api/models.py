"""Personal API tokens."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone

from stemmaweb.accounts.models import User, hash_token


class Token(models.Model):
    """Authenticates API requests as `owner`. Only a hash is stored, and revoking deletes the row."""

    # Secret scanners recognise tokens by such a prefix.
    PREFIX = "stm_"
    # Updating `last_used_at` on every request would make readers wait for the write lock.
    LAST_USED_RESOLUTION = timedelta(hours=1)

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def issue_secret(cls, owner: User, name: str) -> str:
        secret = cls.PREFIX + secrets.token_hex(24)
        cls.objects.create(owner=owner, name=name, digest=hash_token(secret))
        return secret

    @classmethod
    def find_by_secret(cls, secret: str) -> Token | None:
        active_tokens = cls.objects.select_related("owner").filter(owner__is_active=True)
        return active_tokens.filter(digest=hash_token(secret)).first()

    def record_use(self) -> None:
        now = timezone.now()
        if self.last_used_at is None or now - self.last_used_at > self.LAST_USED_RESOLUTION:
            Token.objects.filter(pk=self.pk).update(last_used_at=now)
