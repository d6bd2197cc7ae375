"""The passage page. Each action posts the form with all unsaved edits and receives it re-rendered."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.html import format_html_join
from django_htmx.http import HttpResponseClientRedirect

from analysis.coherence import editing
from analysis.coherence.editing import Edit, Passage
from analysis.errors import InputError
from analysis.model.apparatus import build_entry
from analysis.model.sigla import get_siglum_sort_key
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.local_stemmata import panels, persistence
from stemmaweb.local_stemmata.drafts import build_remaining_draft
from stemmaweb.local_stemmata.edit_session import EditSession, parse_edits
from stemmaweb.local_stemmata.incremental_comparison import IncrementalComparison
from stemmaweb.local_stemmata.undo import undo_stemma_changes
from stemmaweb.local_stemmata.view_state import ViewState, get_view_state
from stemmaweb.traditions.loader import load_collation

type ReviewSummaryGetter = Callable[[ViewState, str], dict[str, Any] | None]


def show_passage(request: HttpRequest, key: str, *, get_review_summary: ReviewSummaryGetter) -> HttpResponse:
    """Display or edit a local stemma. The root URLconf injects `get_review_summary` from a higher app."""
    view_state = get_view_state(request, key)
    unit_key = request.GET.get("key") or view_state.comparison_state.comparison.collation.units[0].key
    if request.method != "POST":
        return _render_passage(
            view_state, EditSession(unit_key, view_state.revision), request.GET.dict(), get_review_summary
        )
    form, action = request.POST, request.POST.get("do", "")
    is_editing = action or "edit" in form or form.get("edits", "[]") != "[]"
    is_saving = action not in ("", "split", "undo", "replay", "discard")
    if (is_editing and not view_state.can_draft) or (is_saving and not view_state.can_edit):
        raise PermissionDenied("Only an editor can change a local stemma, and only in the current revision.")
    form_state = form.dict() | ({"reading": form["select"], "witness": ""} if "select" in form else {})
    form_state["witness"] = form.get("inspect", form_state.get("witness", ""))
    session = EditSession.from_edits(
        unit_key,
        view_state.get_posted_revision("seen"),
        view_state.revision,
        parse_edits(form.get("edits", "[]")),
    )
    try:
        if view_state.can_draft and action != "discard":
            session = session.with_note(form["note"]) if "note" in form else session
            session = session.with_connectivity(form["connectivity"]) if "connectivity" in form else session
        if edit := _parse_posted_edit(form):
            old_passage, session = session.passage, session.with_edit(edit)
            form_state["reading"] = _select_next_reading(
                edit, old_passage, session.passage
            ) or form_state.get("reading", "")
        elif action == "undo":
            session = session.undo_last_edit()
        elif action == "replay":
            session = session.replay_edits(view_state.revision)
        elif action:
            _save_session(view_state, session, form)
            form_state["why"] = ""
            view_state = get_view_state(request, key)
            if action == "save-and-go-on" and (next_url := _get_next_passage_url(view_state, session)):
                return (
                    HttpResponseClientRedirect(next_url)
                    if "HX-Request" in request.headers
                    else redirect(next_url)
                )
            session = EditSession(unit_key, view_state.revision)
    except InputError as error:
        view_state = get_view_state(request, key)
        session = EditSession.from_edits(unit_key, session.revision, view_state.revision, session.edits)
        return _render_passage(
            view_state,
            session,
            form_state,
            get_review_summary,
            str(error),
            409 if isinstance(error, persistence.ConflictError) else 422,
        )
    return _render_passage(view_state, session, form_state, get_review_summary)


def _parse_posted_edit(form: QueryDict) -> Edit | None:
    if form.get("do") == "split":
        return Edit(action="split", reading=form.get("reading", ""), names=tuple(form.getlist("parted")))
    return next(iter(parse_edits(f"[{form.get('edit', '')}]")), None)


def _select_next_reading(edit: Edit, old_passage: Passage, new_passage: Passage) -> str | None:
    """Return the label of the reading to select after `edit`, or None to keep the selection."""
    if edit.action == "split":
        return next(
            reading.label for reading in new_passage.unit.readings if reading not in old_passage.unit.readings
        )
    if edit.action == "join":
        return next(reading.parent for reading in old_passage.unit.readings if reading.label == edit.reading)
    return edit.reading if edit.action != "draft" else None


def _save_session(view_state: ViewState, session: EditSession, form: QueryDict) -> None:
    tradition, author = view_state.revision.tradition, get_authenticated_user(view_state.request)
    reason = form.get("why", "")
    match form["do"]:
        case "save" | "save-and-go-on":
            persistence.save_passages(
                tradition, author, [(session.base_passage, session.passage)], reason=reason
            )
        case "overwrite":
            stored_passage = editing.get_passage(
                load_collation(view_state.get_posted_revision("theirs")), session.unit_key
            )
            persistence.save_passages(tradition, author, [(stored_passage, session.passage)], reason=reason)
        case "undo-saved":
            if session.changes:
                raise InputError("Save or discard your changes before you undo an earlier one.")
            undo_stemma_changes(view_state.get_posted_revision("last"), author, session.unit_key, reason)


def _build_navigation_urls(view_state: ViewState, unit_key: str) -> dict[str, str | None]:
    """Return the URLs of the previous and next passages, and of the next unassessed one (cyclically)."""
    units, selected_rows = (
        view_state.comparison_state.collation.units,
        view_state.comparison_state.comparison.collation.row_by_key,
    )
    row = view_state.comparison_state.collation.row_by_key.get(unit_key, 0)
    preceding_units, following_units = units[:row], units[row + 1 :]
    candidates_by_link = {
        "previous": reversed(preceding_units),
        "next": following_units,
        "unassessed": filter(editing.needs_assessment, following_units + preceding_units),
    }
    return {
        name: next(
            (
                view_state.build_url("passage", key=unit.key)
                for unit in candidates
                if unit.key in selected_rows
            ),
            None,
        )
        for name, candidates in candidates_by_link.items()
    }


def _get_next_passage_url(view_state: ViewState, session: EditSession) -> str | None:
    return _build_navigation_urls(view_state, session.unit_key)[
        "unassessed" if editing.needs_assessment(session.base_passage.unit) else "next"
    ]


def _render_passage(
    view_state: ViewState,
    session: EditSession,
    form_state: dict[str, Any],
    get_review_summary: ReviewSummaryGetter,
    error_message: str = "",
    status: int = 200,
) -> HttpResponse:
    if not session.changes and session.revision != view_state.revision:
        session = EditSession(session.unit_key, view_state.revision)
    passage, saved_state = session.passage, view_state.load_comparison_state(session.revision)
    comparison_state = saved_state.with_passage(passage) if session.edits else saved_state
    row = comparison_state.comparison.collation.row_by_key.get(session.unit_key)
    was_unassessed = editing.needs_assessment(session.base_passage.unit)
    draft = (
        build_remaining_draft(comparison_state, passage, session.edits, view_state.base)
        if was_unassessed and view_state.can_draft
        else None
    )
    stemma = panels.build_stemma_panel(passage, draft)
    labels = [node["label"] for node in stemma["nodes"]]
    label = form_state["reading"] if form_state.get("reading") in labels else next(iter(labels), "")
    last_revision = persistence.find_last_stemma_revision(view_state.revision, session.unit_key)
    context = {
        "session": session,
        "review": get_review_summary(view_state, session.unit_key),
        "unit": passage.unit,
        "position": comparison_state.collation.row_by_key[session.unit_key] + 1,
        "entry": build_entry(
            comparison_state.collation, comparison_state.collation.row_by_key[session.unit_key]
        ),
        "navigation": _build_navigation_urls(view_state, session.unit_key),
        "form_url": view_state.build_url("passage", key=session.unit_key),
        "error": error_message,
        # The note may have caused the error, in which case it is not in `session.edits`.
        "rejected_note": error_message and form_state.get("note"),
        "reason": form_state.get("why", ""),
        "was_unassessed": was_unassessed,
        "stemma": stemma,
        "draft": draft and draft.model_dump_json(),
        "selected": _build_inspector_context(comparison_state, passage, label, labels) if labels else None,
        "witness": form_state.get("witness", ""),
        "last_revision": last_revision,
        "can_undo_saved": last_revision and last_revision.number > 1 and not session.edits,
        "effect": panels.build_effect_panel(saved_state.comparison, comparison_state.comparison)
        if session.changes
        else None,
        "coherence": row is not None
        and panels.build_coherence_panel(
            comparison_state.comparison, row, label, form_state.get("witness", ""), comparison_state.collation
        ),
        "former_initial": _find_former_initial_reading(session),
        "conflict": _build_conflict_context(view_state, session),
        "pair_link": view_state.build_url_prefix("pair"),
        "relatives_link": view_state.build_url_prefix("relatives"),
    }
    return view_state.render_page(
        "passage.html#form" if "HX-Request" in view_state.request.headers else "passage.html", context, status
    )


def _find_former_initial_reading(session: EditSession) -> str | None:
    """Return the former initial reading if witness A has it.

    A is often the initial text, but may be a manuscript, so it is not corrected automatically.
    """
    old_initial, new_initial = (
        passage.unit.stemma and passage.unit.stemma.initial
        for passage in (session.base_passage, session.passage)
    )
    return (
        old_initial
        if old_initial and new_initial != old_initial and "A" in session.passage.list_witnesses(old_initial)
        else None
    )


def _build_conflict_context(view_state: ViewState, session: EditSession) -> dict[str, Any] | None:
    if session.revision.number == view_state.revision.number:
        return None
    with suppress(InputError):
        stored_passage = editing.get_passage(load_collation(view_state.revision), session.unit_key)
        if editing.has_same_evidence(session.base_passage, stored_passage):
            return {
                "stemma": panels.build_stemma_panel(stored_passage),
                "changes": editing.describe_assessment_changes(session.base_passage, stored_passage),
            }
    return {"is_recollated": True}


def _build_inspector_context(
    comparison_state: IncrementalComparison, passage: Passage, label: str, visible_labels: list[str]
) -> dict[str, Any]:
    """Build the context for the selected reading `label`, with the JSON edit of each button."""
    stemma = editing.build_working_stemma(passage.unit)
    sources, descendants = editing.list_sources(stemma, label), editing.find_descent_paths(stemma, label)
    reading = next((candidate for candidate in passage.unit.readings if candidate.label == label), None)
    witnesses = sorted(passage.list_witnesses(label), key=get_siglum_sort_key)

    def serialize_edit(action: str, *names: str) -> str:
        return json.dumps({"action": action, "reading": label, "names": names})

    is_splittable = reading and editing.can_split(reading) and len(witnesses) > 1
    suggestions = (
        panels.suggest_sources(comparison_state, passage.unit.key, label) if label != stemma.initial else []
    )
    return {
        "label": label,
        "reading": reading,
        "origin": editing.describe_origin(passage.unit, label),
        "has_source": bool(sources),
        "edits": {
            "initial": serialize_edit("initial"),
            "unknown": serialize_edit("sources"),
            "join": serialize_edit("join"),
        },
        "other_readings": [
            {
                "label": other_label,
                "is_source": other_label in sources,
                "is_derived": other_label in descendants,
                "replace_edit": serialize_edit("sources", other_label),
                "toggle_edit": serialize_edit(
                    "sources",
                    *(
                        candidate
                        for candidate in stemma.nodes
                        if (candidate in sources) != (candidate == other_label)
                    ),
                ),
            }
            for other_label in stemma.nodes
            if other_label != label and other_label in visible_labels
        ],
        "suggestions": [
            suggestion
            | {
                "edit": serialize_edit("sources", suggestion["source"]),
                "is_derived": suggestion["source"] in descendants,
                "is_source": suggestion["source"] in sources,
            }
            for suggestion in suggestions
        ],
        "split_checkboxes": format_html_join(
            "",
            '<label><input type="checkbox" name="parted" value="{0}">{0}</label>',
            ((siglum,) for siglum in witnesses if is_splittable),
        ),
        "is_split": reading and editing.is_split(reading),
    }
