"""Figure markers for saved groups. Groups are mutable, so markers apply only with `?colour=groups`."""

from django.http import QueryDict

from stemmaweb.figures.markers import NO_MARKERS, MarkerMap, assign_markers
from stemmaweb.traditions.models import Tradition


def build_group_markers(tradition: Tradition, query: QueryDict) -> MarkerMap:
    """Return the marker map for figures/colouring.html; empty unless `query` has `colour=groups`."""
    if query.get("colour") != "groups":
        return NO_MARKERS
    return assign_markers(dict(tradition.groups.values_list("name", "sigla")))
