"""Users, sign-up links and rate limit counters."""

import hashlib
import secrets
from datetime import timedelta
from typing import Any, ClassVar

from django.contrib.auth.models import AbstractUser, UserManager
from django.db import models
from django.utils import timezone


class CaseInsensitiveUserManager(UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> User:
        return self.get(folded_name=(username or "").casefold(), is_active=True)


class User(AbstractUser):
    """An account. An inactive user cannot sign in, and only names an author in an imported archive."""

    # The case-folded username. SQLite's case-insensitive comparison covers only ASCII.
    folded_name = models.CharField(max_length=450, unique=True, editable=False)

    objects: ClassVar[CaseInsensitiveUserManager] = CaseInsensitiveUserManager()

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.folded_name = self.username.casefold()
        super().save(*args, **kwargs)


class SignUpLink(models.Model):
    """A token that allows one account to be created. Only its hash is stored."""

    LIFETIME = timedelta(days=7)

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-up link until {self.expires_at}"

    @classmethod
    def issue_token(cls) -> str:
        token = secrets.token_urlsafe(24)
        cls.objects.create(digest=hash_token(token), expires_at=timezone.now() + cls.LIFETIME)
        return token

    @classmethod
    def filter_by_token(cls, token: str) -> models.QuerySet[SignUpLink]:
        return cls.objects.filter(digest=hash_token(token), expires_at__gt=timezone.now())


class AttemptCount(models.Model):
    """The number of attempts that one subject has made against one limit in `rate_limits`."""

    # HMAC of the limit and its subject, because users sometimes type a password into the username field.
    digest = models.CharField(max_length=64, unique=True)
    used = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.used} attempts until {self.expires_at}"


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
