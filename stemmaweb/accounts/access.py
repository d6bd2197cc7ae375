"""Authentication helpers for the views of every app."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from stemmaweb.accounts.models import User


def get_authenticated_user(request: HttpRequest) -> User:
    """Return `request.user`. The view must already require authentication."""
    assert isinstance(request.user, User)
    return request.user


def render_expired_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/link_expired.html", status=404)
