"""Access to a result through a share link.

The link's token replaces the run's key, so every result URL accepts it and presenters and templates need no
special case. They receive a run attached to a stub tradition, and the middleware strips any remaining links
to the private tradition.
"""

import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from stemmaweb.core.middleware import View
from stemmaweb.runs.models import SHARE_TOKEN_PREFIX, Run, ShareLink
from stemmaweb.traditions.models import Revision, Tradition

_SHARED_PATH_PATTERN = re.compile(rf"/r/{SHARE_TOKEN_PREFIX}[^/]*")
# User text is already escaped, so every < and " that these match comes from a template.
_LINK_PATTERN = re.compile(r'<a\b([^>]*?)\shref="([^"]*)"([^>]*)>(.*?)</a>', re.DOTALL)
_FORM_PATTERN = re.compile(r"<form\b([^>]*)>.*?</form>", re.DOTALL)
_ACTION_PATTERN = re.compile(r'\saction="([^"]*)"')


def get_shared_run_or_404(token: str) -> Run:
    share_link = get_object_or_404(
        ShareLink.objects.select_related("run__revision__tradition", "run__job"),
        token=token,
        run__revision__tradition__deleted_at=None,
    )
    run, tradition = share_link.run, share_link.run.revision.tradition
    run.key, run.share_link = token, share_link
    # No row references id 0, so this tradition has no groups, selections, members or other revisions.
    stub_tradition = Tradition(pk=0, key=tradition.key, name=tradition.name, head=tradition.head)
    Revision.tradition.field.set_cached_value(run.revision, stub_tradition)
    return run


def guard_shared_results(get_response: View) -> View:
    """Middleware that adds privacy headers to shared results and strips their private links."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if path_match := _SHARED_PATH_PATTERN.match(request.path):
            response.headers["Referrer-Policy"] = "no-referrer"
            response.headers["X-Robots-Tag"] = "noindex, nofollow, noarchive"
            # A cached response must not outlive the link's revocation.
            response.headers["Cache-Control"] = "private, no-cache"
            if response.headers.get("Content-Type", "").startswith("text/html"):
                response.content = _strip_private_links(response.content.decode(), path_match[0])
                response.headers["Content-Length"] = len(response.content)
        return response

    return handle_request


def _strip_private_links(html: str, shared_prefix: str) -> str:
    """Replace private links with their text; remove private buttons, private forms and POST forms."""

    def is_private(url: str) -> bool:
        return url.startswith(("/t/", "/r/")) and not url.startswith(shared_prefix)

    def replace_link(match: re.Match[str]) -> str:
        leading_attributes, url, trailing_attributes, link_text = match.groups()
        if not is_private(url):
            return match[0]
        return (
            ""
            if 'class="button' in leading_attributes + trailing_attributes
            else f'<span dir="auto">{link_text}</span>'
        )

    def replace_form(match: re.Match[str]) -> str:
        has_private_action = any(map(is_private, _ACTION_PATTERN.findall(match[1])))
        return "" if has_private_action or 'method="post"' in match[1] else match[0]

    return _FORM_PATTERN.sub(replace_form, _LINK_PATTERN.sub(replace_link, html))
