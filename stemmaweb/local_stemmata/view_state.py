"""The query parameters of the local stemma pages: revision, rules, selection, base text and range."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from analysis.coherence.drafts import BaseText
from analysis.coherence.rules import RULE_SETS, RuleOptions, RuleSet
from analysis.errors import InputError
from analysis.model.apparatus import find_witness_column
from analysis.model.collation import Collation
from analysis.model.selection import Selection
from analysis.model.unit_filter import select_units
from stemmaweb.core.cache import memoize_weakly
from stemmaweb.core.urls import build_query_string
from stemmaweb.local_stemmata.incremental_comparison import IncrementalComparison, load_comparison
from stemmaweb.traditions.access import get_requested_revision, get_revision_or_404
from stemmaweb.traditions.loader import load_collation, load_evidence
from stemmaweb.traditions.models import Revision, SavedSelection

# Query parameters preserved across navigation.
_PRESERVED_PARAMS = ("revision", "rules", "any_path", "selection", "base")
_WITNESS_BASE_PREFIX = "witness:"


@dataclass(frozen=True)
class ViewState:
    request: HttpRequest
    revision: Revision

    @cached_property
    def preserved_params(self) -> dict[str, str]:
        return {name: value for name in _PRESERVED_PARAMS if (value := self.request.GET.get(name))}

    @property
    def is_pinned(self) -> bool:
        return "revision" in self.preserved_params

    @cached_property
    def can_edit(self) -> bool:
        return self.revision.tradition.permissions.can_edit and not self.is_pinned

    @cached_property
    def can_draft(self) -> bool:
        """Whether the user may make unsaved edits. Reviewers may, in order to propose them."""
        return self.revision.tradition.permissions.can_review and not self.is_pinned

    @cached_property
    def rule_options(self) -> RuleOptions:
        return RuleOptions.from_values(
            {k: v for k, v in self.preserved_params.items() if k in RuleOptions.model_fields}
        )

    @cached_property
    def rules(self) -> RuleSet:
        return self.rule_options.rule_set

    @cached_property
    def selections(self) -> list[SavedSelection]:
        return list(self.revision.tradition.selections.all())

    @cached_property
    def saved_selection(self) -> SavedSelection | None:
        if "selection" not in self.preserved_params:
            return None
        if self.preserved_params["selection"].startswith("{"):
            return _parse_inline_selection(self.preserved_params["selection"])
        for saved_selection in self.selections:
            if str(saved_selection.pk) == self.preserved_params["selection"]:
                return saved_selection
        raise InputError("The saved selection in this URL has been deleted.")

    @cached_property
    def selection(self) -> Selection:
        return self.saved_selection.selection if self.saved_selection else Selection()

    @cached_property
    def comparison_state(self) -> IncrementalComparison:
        return self.load_comparison_state(self.revision)

    def load_comparison_state(self, revision: Revision) -> IncrementalComparison:
        return load_comparison(revision, self.selection, self.rules)

    @cached_property
    def base_text_choices(self) -> dict[str, str]:
        """Labels of the base texts by their `base` parameter value. The first is the default."""
        return _list_base_text_choices(load_evidence(self.revision))

    @property
    def base_key(self) -> str:
        return self.preserved_params.get("base") or next(iter(self.base_text_choices))

    @property
    def base_name(self) -> str:
        return self.base_text_choices.get(self.base_key, "")

    @cached_property
    def base(self) -> BaseText:
        if self.base_key in ("lemma", "majority"):
            return BaseText("lemma" if self.base_key == "lemma" else "majority")
        siglum = self.base_key.removeprefix(_WITNESS_BASE_PREFIX)
        find_witness_column(load_collation(self.revision), siglum)
        return BaseText("witness", siglum)

    @property
    def range_bounds(self) -> dict[str, str]:
        return {bound: self.request.GET.get(bound, "").strip() for bound in ("from", "to")}

    def get_range_rows(self, revision: Revision) -> list[int]:
        """Return the rows of the selected collation within the range given by `from` and `to`."""
        selected_collation = self.load_comparison_state(revision).comparison.collation
        if not any(self.range_bounds.values()):
            return list(range(len(selected_collation.units)))
        range_keys = _get_range_keys(load_evidence(revision), *self.range_bounds.values())
        return [row for key, row in selected_collation.row_by_key.items() if key in range_keys]

    def get_posted_revision(self, field: str) -> Revision:
        return get_revision_or_404(self.revision.tradition, self.request.POST.get(field, ""))

    def build_url(self, url_name: str, **query: Any) -> str:
        """Build a URL with the preserved parameters and `query`. A value of None removes a parameter."""
        return reverse(
            url_name,
            args=[self.revision.tradition.key],
            query=_drop_empty_values(self.preserved_params | query),
        )

    def build_url_prefix(self, url_name: str, **query: Any) -> str:
        """Build a URL that ends in "?" or "&", so that long lists can append parameters cheaply."""
        url = self.build_url(url_name, **query)
        return url + ("&" if "?" in url else "?")

    def build_current_url(self, **query: Any) -> str:
        return self.request.path + build_query_string(**_drop_empty_values(self.request.GET.dict() | query))

    @property
    def permalink(self) -> str:
        """The URL pinned to this revision. It embeds the selection, because a saved selection is mutable."""
        selection_json = self.saved_selection and self.saved_selection.selection.model_dump_json(
            exclude_defaults=True
        )
        return self.request.build_absolute_uri(
            self.build_current_url(revision=self.revision.number, selection=selection_json)
        )

    def get_page(self, items: Any, page_size: int) -> Page:
        return Paginator(items, page_size).get_page(self.request.GET.get("page"))

    def render_page(self, template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
        url_names = ("passages", "conflicts", "drafts", "relatives")
        base_context = {
            "view_state": self,
            "tradition": self.revision.tradition,
            "revision": self.revision,
            "rule_sets": RULE_SETS.values(),
            "urls": {name: self.build_url(name) for name in url_names},
            "passage_link": self.build_url_prefix("passage"),
            "current_url": self.build_current_url(revision=None),
            "permalink": self.permalink,
        }
        return render(self.request, f"local_stemmata/{template}", base_context | context, status=status)


@memoize_weakly
def _list_base_text_choices(collation: Collation) -> dict[str, str]:
    has_lemma = any(unit.lemma is not None for unit in collation.units)
    witnesses = (witness.siglum for witness in collation.witnesses if not witness.layer)
    return {
        **({"lemma": "the lemma"} if has_lemma else {}),
        "majority": "the majority reading",
        **{_WITNESS_BASE_PREFIX + siglum: f"the text of {siglum}" for siglum in witnesses},
    }


@lru_cache(maxsize=8)
def _get_range_keys(collation: Collation, first_unit: str, last_unit: str) -> dict[str, int]:
    return select_units(collation, Selection(from_unit=first_unit, to_unit=last_unit)).row_by_key


def _parse_inline_selection(selection_json: str) -> SavedSelection:
    try:
        selection = Selection.model_validate_json(selection_json)
    except ValueError:
        raise InputError("The “selection” parameter of this URL is truncated or invalid.") from None
    return SavedSelection(name="the selection of this link", values=selection.model_dump(mode="json"))


def _drop_empty_values(query: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in query.items() if value not in (None, "")}


def get_view_state(request: HttpRequest, key: str) -> ViewState:
    return ViewState(request, get_requested_revision(request, key))
