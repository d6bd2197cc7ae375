"""Rate limits for password attempts and password reset e-mails.

Usernames and e-mail addresses are counted as submitted, so a rejection does not reveal which accounts exist.
A trusted device (a browser that has signed in to the account before) has a separate counter, so an attacker's
attempts do not lock it out.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from ipaddress import IPv6Address, ip_address, ip_network
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.deprecation import MiddlewareMixin

from stemmaweb.accounts.models import AttemptCount, User

DEVICE_COOKIE_NAME = "stemmarium_browser"
DEVICE_COOKIE_MAX_AGE = timedelta(days=365)


class RateLimit(NamedTuple):
    max_attempts: int
    # Starts at the first counted attempt. Rejected attempts do not extend it.
    period: timedelta
    # Also salts the digests of the limit's counters, so changing it resets them.
    message: str


_SIGN_IN_PERIOD, _EMAIL_PERIOD = timedelta(minutes=15), timedelta(hours=1)
TRUSTED_DEVICE_LIMIT = RateLimit(10, _SIGN_IN_PERIOD, "Too many wrong passwords were given for your account.")
USERNAME_AND_CLIENT_LIMIT = RateLimit(
    10, _SIGN_IN_PERIOD, "Too many wrong passwords were given for this name from your network."
)
CLIENT_LIMIT = RateLimit(50, _SIGN_IN_PERIOD, "Too many wrong passwords were given from your network.")
USERNAME_LIMIT = RateLimit(
    30,
    _SIGN_IN_PERIOD,
    "Too many wrong passwords were given for this name. "
    "A browser in which you have signed in before still lets you in.",
)
EMAIL_RECIPIENT_LIMIT = RateLimit(
    3,
    _EMAIL_PERIOD,
    "Too many links were asked for this e-mail address. Look for the last one, also among spam.",
)
EMAIL_CLIENT_LIMIT = RateLimit(10, _EMAIL_PERIOD, "Too many links were asked for from your network.")


class TooManyAttemptsError(Exception):
    def __init__(self, limit: RateLimit, expires_at: datetime) -> None:
        super().__init__(limit.message)
        self.retry_after_seconds = max(1, math.ceil((expires_at - timezone.now()).total_seconds()))


@contextmanager
def limit_sign_in_attempts(request: HttpRequest, username: str) -> Iterator[None]:
    """Rate-limit the password check in the `with` block, which must raise if the password is wrong."""
    username, client_id = username.casefold(), _identify_client(request)
    user = User.objects.filter(folded_name=username).first()
    subject_by_limit = {
        USERNAME_AND_CLIENT_LIMIT: f"{client_id} {username}",
        CLIENT_LIMIT: client_id,
        USERNAME_LIMIT: username,
    }
    with (
        limit_password_confirmations(user)
        if user and _is_trusted_device(request, user)
        else _count_attempt_unless_successful(subject_by_limit)
    ):
        yield


@contextmanager
def limit_password_confirmations(user: User) -> Iterator[None]:
    """Like `limit_sign_in_attempts`, for a `user` who is signed in or on a trusted device."""
    with _count_attempt_unless_successful({TRUSTED_DEVICE_LIMIT: str(user.pk)}):
        yield


def record_reset_email(request: HttpRequest, email: str) -> None:
    _record_attempt(
        {
            EMAIL_RECIPIENT_LIMIT: User.normalize_username(email).casefold(),
            EMAIL_CLIENT_LIMIT: _identify_client(request),
        }
    )


@contextmanager
def _count_attempt_unless_successful(subject_by_limit: dict[RateLimit, str]) -> Iterator[None]:
    """Count the attempt first and undo that on success, so that concurrent attempts cannot exceed a limit."""
    counters = _record_attempt(subject_by_limit)
    yield
    for counter in counters:
        AttemptCount.objects.filter(pk=counter.pk, expires_at=counter.expires_at).update(used=F("used") - 1)


def _record_attempt(subject_by_limit: dict[RateLimit, str]) -> list[AttemptCount]:
    limit_by_digest = {
        _compute_digest(limit.message, subject): limit for limit, subject in subject_by_limit.items()
    }
    # Check without locking first, so that rejected attempts never wait for SQLite's write lock.
    _check_limits(list(AttemptCount.objects.filter(digest__in=limit_by_digest)), limit_by_digest)
    with transaction.atomic():
        now, locked_counters = timezone.now(), AttemptCount.objects.select_for_update()
        # Lock in sorted order to prevent deadlocks.
        counters = [
            locked_counters.get_or_create(digest=digest, defaults={"expires_at": now})[0]
            for digest in sorted(limit_by_digest)
        ]
        _check_limits(counters, limit_by_digest)
        for counter in counters:
            if counter.expires_at <= now or not counter.used:
                counter.used, counter.expires_at = 0, now + limit_by_digest[counter.digest].period
            counter.used += 1
            counter.save()
        expired_counters = AttemptCount.objects.select_for_update(skip_locked=True).filter(expires_at__lt=now)
        AttemptCount.objects.filter(pk__in=list(expired_counters.values_list("pk", flat=True)[:500])).delete()
    return counters


def _check_limits(counters: list[AttemptCount], limit_by_digest: dict[str, RateLimit]) -> None:
    for counter in sorted(counters, key=lambda counter: counter.expires_at, reverse=True):
        if (
            counter.used >= limit_by_digest[counter.digest].max_attempts
            and counter.expires_at > timezone.now()
        ):
            raise TooManyAttemptsError(limit_by_digest[counter.digest], counter.expires_at)


def _identify_client(request: HttpRequest) -> str:
    try:
        client_ip = ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return "unknown"
    if isinstance(client_ip, IPv6Address):
        # One subscriber controls at least a whole /64 network.
        return str(client_ip.ipv4_mapped or ip_network((int(client_ip), 64), strict=False))
    return str(client_ip)


def _compute_digest(purpose: str, text: str) -> str:
    # Stored digests depend on this salt, so it must not change with the module's name.
    return salted_hmac(f"stemmaweb.accounts.attempts {purpose}", text, algorithm="sha256").hexdigest()


def _compute_device_token(user: User) -> str:
    """The token depends on the password hash, so changing the password revokes trusted devices."""
    return _compute_digest("browser", f"{user.pk} {user.password}")


def _is_trusted_device(request: HttpRequest, user: User) -> bool:
    return constant_time_compare(request.COOKIES.get(DEVICE_COOKIE_NAME, ""), _compute_device_token(user))


class RateLimitMiddleware(MiddlewareMixin):
    """Converts TooManyAttemptsError to a 429 response, and sets the trusted device cookie."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, TooManyAttemptsError):
            return None
        context = {"cause": exception, "minutes": math.ceil(exception.retry_after_seconds / 60)}
        response = render(request, "accounts/too_many_attempts.html", context, status=429)
        response.headers["Retry-After"] = str(exception.retry_after_seconds)
        return response

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # Every successful sign-in and password change ends in a redirect after POST.
        if request.method == "POST" and response.status_code == 302:
            user = request.user
            if isinstance(user, User) and not _is_trusted_device(request, user):
                response.set_cookie(
                    DEVICE_COOKIE_NAME,
                    _compute_device_token(user),
                    max_age=DEVICE_COOKIE_MAX_AGE,
                    secure=settings.SESSION_COOKIE_SECURE,
                    httponly=True,
                    samesite="Lax",
                )
        return response
