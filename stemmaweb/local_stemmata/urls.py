"""URL patterns for local stemmata. The root URLconf adds the passage page."""

from django.urls import path

from stemmaweb.local_stemmata.views import lists, witnesses

urlpatterns = [
    path("t/<key>/stemmata/", lists.list_passages, name="passages"),
    path("t/<key>/stemmata/conflicts/", lists.list_conflicts, name="conflicts"),
    path("t/<key>/stemmata/drafts/", lists.list_drafts, name="drafts"),
    path("t/<key>/stemmata/drafts/<acceptance_key>/", lists.show_acceptance, name="acceptance"),
    path("t/<key>/stemmata/relatives/", witnesses.list_relatives, name="relatives"),
    path("t/<key>/stemmata/pair/", witnesses.show_witness_pair, name="pair"),
]
