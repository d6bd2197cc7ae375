"""Passage lists: all passages, conflicts with coherence, and drafts for unassessed passages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.safestring import SafeString

from analysis.coherence.conflicts import Conflict
from analysis.coherence.drafts import DraftStrategy
from analysis.coherence.editing import build_working_stemma, describe_origin, needs_assessment
from analysis.errors import InputError
from analysis.model.collation import Unit
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.html import format_html_fast, join_html
from stemmaweb.core.urls import build_query_string, encode_query
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.responses import handle_job_panel
from stemmaweb.local_stemmata import acceptance
from stemmaweb.local_stemmata.acceptance import STRATEGY_DESCRIPTIONS, SuggestionBatch
from stemmaweb.local_stemmata.drafts import build_draft_changes, list_unassessed_keys
from stemmaweb.local_stemmata.models import Acceptance
from stemmaweb.local_stemmata.undo import undo_stemma_changes
from stemmaweb.local_stemmata.view_state import ViewState, get_view_state
from stemmaweb.traditions.access import get_requested_revision
from stemmaweb.traditions.models import Role

ASSESSMENT_STATES = ("fully assessed", "with an unknown source", "unassessed", "without variation")
_PAGE_SIZE = 100


def _get_assessment_state(unit: Unit) -> str:
    if (stemma := unit.assessment) is None:
        return "unassessed" if needs_assessment(unit) else "without variation"
    roots = set(stemma.nodes).difference(arc.target for arc in stemma.arcs)
    return "with an unknown source" if len(roots) > 1 else "fully assessed"


def _render_stemma_summary(unit: Unit) -> SafeString:
    """Render the stemma as one line of text, with the readings grouped by origin."""
    labels_by_origin: dict[str, list[str]] = {}
    if unit.assessment:
        for label in build_working_stemma(unit).nodes:
            labels_by_origin.setdefault(describe_origin(unit, label), []).append(label)
    sorted_groups = sorted(labels_by_origin.items(), key=lambda group: group[0] != "initial text")
    return join_html(
        (
            format_html_fast('<bdi class="label">{}</bdi> {}', ", ".join(labels), origin)
            for origin, labels in sorted_groups
        ),
        "; ",
    )


def _classify_unit(unit: Unit) -> tuple[str, str, bool]:
    return _get_assessment_state(unit), unit.section, len(unit.readings) > 1


def list_passages(request: HttpRequest, key: str) -> HttpResponse:
    view_state = get_view_state(request, key)
    units, classifications = (
        view_state.comparison_state.comparison.collation.units,
        view_state.comparison_state.map_units(_classify_unit),
    )
    state_counts, section_counts, unassessed_counts = Counter[str](), Counter[str](), Counter[str]()
    for (state, section, has_variation), count in Counter(classifications).items():
        state_counts[state] += count
        if has_variation:
            section_counts[section] += count
            unassessed_counts[section] += count * (state == "unassessed")
    matching_rows: Sequence[int] = range(len(units))
    if state_filter := request.GET.get("state"):
        matching_rows = [row for row in matching_rows if classifications[row][0] == state_filter]
    if search_text := request.GET.get("find", "").strip().casefold():
        matching_rows = [row for row in matching_rows if search_text in units[row].name.casefold()]
    page = view_state.get_page(matching_rows, _PAGE_SIZE)
    context = {
        "page": page,
        "rows": [(units[row], classifications[row][0], _render_stemma_summary(units[row])) for row in page],
        "states": [
            (state, state_counts[state], view_state.build_url("passages", state=state))
            for state in ASSESSMENT_STATES
            if state_counts[state]
        ],
        "sections": [(name, total - unassessed_counts[name], total) for name, total in section_counts.items()]
        if 1 < len(section_counts) <= 60
        else [],
        "total_count": section_counts.total(),
        "assessed_count": section_counts.total() - unassessed_counts.total(),
        "start_unit": next(filter(needs_assessment, units), units[0]),
    }
    return view_state.render_page("passages.html", context)


def _render_conflict_row(passage_url_prefix: str, unit: Unit, conflict: Conflict) -> SafeString:
    def render_list(items: Iterable[SafeString]) -> SafeString:
        return format_html_fast(
            '<span class="nowrap">{}</span>', join_html(items, ',</span> <span class="nowrap">')
        )

    transition_counts = Counter(
        (origin.source, origin.reading, origin.consistency) for origin in conflict.contrary_origins
    ).most_common()
    changes = (
        format_html_fast(
            '<bdi class="label">{}</bdi> → <bdi class="label">{}</bdi>{}{}',
            *(source, reading, f" {count}×" * (count > 1)),
            SafeString(' <span class="muted">(reversed)</span>' * (consistency == "reversed")),
        )
        for (source, reading, consistency), count in transition_counts
    )
    return format_html_fast(
        '<tr><td><a dir="auto" href="{}{}">{}</a></td><td class="n">{}</td><td>{}</td><td>{}</td></tr>',
        passage_url_prefix,
        encode_query(key=unit.key, reading=transition_counts[0][0][1] if transition_counts else None),
        *(unit.name, len(conflict.contrary_origins), render_list(changes)),
        render_list(
            format_html_fast('<bdi class="label">{}</bdi> {}×', *repetition)
            for repetition in conflict.repeat_counts.items()
        ),
    )


def list_conflicts(request: HttpRequest, key: str) -> HttpResponse:
    view_state = get_view_state(request, key)
    units, passage_url_prefix = (
        view_state.comparison_state.comparison.collation.units,
        view_state.build_url_prefix("passage"),
    )
    page = view_state.get_page(view_state.comparison_state.conflicts, _PAGE_SIZE)
    rows = join_html(
        _render_conflict_row(passage_url_prefix, units[conflict.row], conflict) for conflict in page
    )
    return view_state.render_page(
        "conflicts.html",
        {"page": page, "rows": rows, "contrary_count": view_state.comparison_state.conflicts.contrary_count},
    )


def list_drafts(request: HttpRequest, key: str) -> HttpResponse:
    view_state = get_view_state(request, key)
    requested_strategy = request.GET.get("manner", "coherence")
    if (
        strategy := next((name for name in STRATEGY_DESCRIPTIONS if name == requested_strategy), None)
    ) is None:
        raise InputError(
            f"“manner” must be one of {', '.join(STRATEGY_DESCRIPTIONS)}, got “{requested_strategy}”."
        )
    if request.method == "POST":
        return _accept_drafts(view_state, strategy)
    context: dict[str, Any] = {"strategies": STRATEGY_DESCRIPTIONS, "strategy": strategy}
    try:
        keys = list_unassessed_keys(
            view_state.comparison_state, view_state.get_range_rows(view_state.revision)
        )
    except InputError as error:
        return view_state.render_page("drafts.html", context | {"error": error}, 400)
    page = view_state.get_page(keys, 50)
    summaries_by_key = {
        original_passage.unit.key: _render_stemma_summary(updated_passage.unit)
        for original_passage, updated_passage in build_draft_changes(
            view_state.comparison_state, page, view_state.base, strategy
        )
    }
    collation = view_state.comparison_state.collation
    context |= {
        "page": page,
        "rows": [
            (collation.units[collation.row_by_key[unit_key]], summaries_by_key.get(unit_key))
            for unit_key in page
        ],
    }
    return view_state.render_page("drafts.html", context)


def _accept_drafts(view_state: ViewState, strategy: DraftStrategy) -> HttpResponse:
    if not view_state.can_edit:
        raise PermissionDenied("Only an editor can accept suggestions, and only in the current revision.")
    request = view_state.request
    base_revision = view_state.get_posted_revision("undo" if "undo" in request.POST else "seen")
    if "undo" in request.POST:
        undo_stemma_changes(base_revision, get_authenticated_user(request))
        messages.info(request, f"Revision {base_revision.number} is undone.")
        return redirect(view_state.build_current_url(accepted=None))
    comparison_state = view_state.load_comparison_state(base_revision)
    batch = SuggestionBatch(
        selection=view_state.selection,
        rules=view_state.rule_options,
        base=view_state.base,
        base_name=view_state.base_name,
        manner=strategy,
        keys=list_unassessed_keys(comparison_state, view_state.get_range_rows(base_revision)),
    )
    if len(batch.keys) > acceptance.MAX_SYNCHRONOUS_DRAFTS:
        queued_acceptance = acceptance.enqueue_acceptance(
            base_revision, get_authenticated_user(request), batch
        )
        return redirect(
            reverse(
                "acceptance", args=[base_revision.tradition.key, queued_acceptance.key], query=request.GET
            )
        )
    revision = acceptance.prepare_batch_save(base_revision, get_authenticated_user(request), batch)()
    return redirect(view_state.build_current_url(accepted=revision and revision.number, page=None))


def show_acceptance(request: HttpRequest, key: str, acceptance_key: str) -> HttpResponse:
    """Show the job's progress, then redirect to the suggestions page with the same query parameters."""
    view_state = ViewState(request, get_requested_revision(request, key, Role.EDITOR))
    acceptances = Acceptance.objects.defer("choices").filter(seen__tradition=view_state.revision.tradition)
    queued_acceptance = get_object_or_404(acceptances, key=acceptance_key)
    if request.method == "POST" or "HX-Request" in request.headers:
        return handle_job_panel(request, queued_acceptance.job, request.get_full_path())
    if queued_acceptance.job.is_done:
        return redirect(
            reverse("drafts", args=[key])
            + build_query_string(request.GET, accepted=queued_acceptance.saved_as, page=None)
        )
    return view_state.render_page(
        "acceptance.html", {"progress": compute_job_progress(queued_acceptance.job)}
    )
