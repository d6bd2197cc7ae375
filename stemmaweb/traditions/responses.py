"""HTTP responses shared by the views of this app and of higher apps."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from analysis.errors import InputError
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.traditions import uploads
from stemmaweb.traditions.models import Revision, Tradition


def render_revision(
    request: HttpRequest, revision: Revision, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    tradition = revision.tradition
    is_current = revision.number == tradition.head
    base_context = {
        "tradition": tradition,
        "revision": revision,
        "terms": revision.terminology,
        "is_outdated": not is_current,
        "can_edit": is_current and tradition.permissions.can_edit,
    }
    return render(request, template, base_context | context, status=status)


def receive_files(request: HttpRequest, tradition: Tradition | None = None) -> HttpResponse:
    try:
        sources = uploads.read_uploaded_files(request.FILES.getlist("files"))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(request.path if tradition else "home")
    return redirect(uploads.register_upload(get_authenticated_user(request), sources, tradition))
