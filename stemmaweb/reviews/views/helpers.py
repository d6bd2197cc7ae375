"""Helpers shared by the review views."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from analysis.errors import InputError
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.reviews.activity import get_unread_activity
from stemmaweb.traditions.models import Tradition
from stemmaweb.traditions.review_policy import get_required_approvals


@contextmanager
def flash_input_errors(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))


def render_page(
    request: HttpRequest, tradition: Tradition, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    base_context = {
        "tradition": tradition,
        "revision": tradition.get_current_revision(),
        "required_approvals": get_required_approvals(tradition),
        "unread_count": get_unread_activity(tradition, get_authenticated_user(request)).count_items,
        "discussion_link": reverse("discussion", args=[tradition.key], query={"key": ""}),
    }
    return render(request, f"reviews/{template}", base_context | context, status=status)
