"""Root URL configuration."""

from functools import partial

from django.urls import include, path

from stemmaweb.jobs.views import check_health
from stemmaweb.local_stemmata.views.passage import show_passage
from stemmaweb.reviews.passage_summary import get_review_summary

handler500 = "stemmaweb.core.error_views.handle_server_error"

urlpatterns = [
    path("healthz", check_health, name="health"),
    path("", include("stemmaweb.accounts.urls")),
    path("", include("stemmaweb.traditions.urls")),
    path("", include("stemmaweb.exports.urls")),
    # This page combines two apps: the local stemma editor and the review state of its unit.
    path(
        "t/<key>/stemmata/passage/",
        partial(show_passage, get_review_summary=get_review_summary),
        name="passage",
    ),
    path("", include("stemmaweb.local_stemmata.urls")),
    path("", include("stemmaweb.reviews.urls")),
    path("", include("stemmaweb.runs.urls")),
    path("", include("stemmaweb.teams.urls")),
    path("", include("stemmaweb.api.urls")),
]
