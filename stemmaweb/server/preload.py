"""Warms the caches at start-up, because many users reconnect at once after a restart."""

from contextlib import suppress

from django.conf import settings
from django.db import connection
from django.db.models import F
from django.template.loader import get_template

from analysis.coherence.rules import RuleOptions
from analysis.errors import InputError
from analysis.model.selection import Selection
from stemmaweb.jobs.error_handling import log_and_suppress_errors
from stemmaweb.local_stemmata.incremental_comparison import load_comparison
from stemmaweb.traditions.models import Revision

PRELOADED_TRADITION_COUNT = 2


def preload_caches() -> None:
    with log_and_suppress_errors("Loading the latest traditions"):
        current_revisions = Revision.objects.filter(number=F("tradition__head"), tradition__deleted_at=None)
        for revision in current_revisions.order_by("-created_at")[:PRELOADED_TRADITION_COUNT]:
            with suppress(InputError):
                _ = load_comparison(revision, Selection(), RuleOptions().rule_set).conflicts
        for path in settings.TEMPLATE_DIR.rglob("*.html"):
            get_template(path.relative_to(settings.TEMPLATE_DIR).as_posix())
    connection.close()
