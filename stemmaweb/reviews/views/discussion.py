"""The discussion page of a unit: proposals, comments and history."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from analysis.coherence.editing import Passage, describe_assessment_changes
from analysis.core.text import replace_unstorable_characters
from analysis.errors import InputError
from analysis.model.apparatus import build_entry
from analysis.recollation.differences import find_passage
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.integers import get_integer_parameter
from stemmaweb.local_stemmata.panels import build_effect_panel
from stemmaweb.local_stemmata.view_state import ViewState
from stemmaweb.reviews import history, progress, proposals
from stemmaweb.reviews.models import Proposal, Remark
from stemmaweb.reviews.stemma_diff import build_highlighted_panel, build_stemma_diff
from stemmaweb.reviews.views.helpers import render_page
from stemmaweb.traditions.access import get_member_tradition, get_revision_by_number
from stemmaweb.traditions.loader import load_collation, load_passage
from stemmaweb.traditions.models import Role, Tradition, VariationUnit
from stemmaweb.traditions.review_policy import get_required_approvals

Kind = Remark.Kind


def show_discussion(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_member_tradition(request, key, Role.REVIEWER if request.method == "POST" else Role.READER)
    unit_key = replace_unstorable_characters(request.GET.get("key", ""))
    # Query all versions, so that the page also exists for a removed unit.
    versions = VariationUnit.objects.filter(tradition=tradition, key=unit_key).order_by("since")
    name = versions.values_list("name", flat=True).last()
    if name is None:
        raise InputError(f"The collation has never had a unit “{unit_key}”.")
    validation_error = None
    if request.method == "POST":
        try:
            _dispatch_action(request, tradition, unit_key)
        except InputError as error:
            validation_error = error
        else:
            return redirect(request.get_full_path())
    context = _build_discussion_context(request, tradition, unit_key) | {
        "name": name,
        "error": validation_error,
    }
    return render_page(request, tradition, "discussion.html", context, 409 if validation_error else 200)


def _dispatch_action(request: HttpRequest, tradition: Tradition, unit_key: str) -> None:
    form, member = request.POST, get_authenticated_user(request)
    action, text = form.get("do", ""), form.get("text", "")
    if action in ("agreed", "reopen", "checked") and not tradition.permissions.can_edit:
        raise PermissionDenied("This needs the role of editor.")
    proposal = None
    if "proposal" in form:
        proposal = get_object_or_404(
            tradition.proposals, key=unit_key, number=get_integer_parameter(form, "proposal")
        )
    if action == "comment":
        proposals.add_comment(tradition, member, unit_key, text, proposal)
    elif action in ("agreed", "disputed", "reopen"):
        progress.set_status(tradition, member, unit_key, action, get_integer_parameter(form, "seen"), text)
    elif action == "checked":
        progress.resolve_recheck(tradition, member, unit_key, get_integer_parameter(form, "seen"))
    elif proposal and action in (Kind.APPROVE, Kind.OBJECT, Kind.ACCEPT, Kind.REJECT, Kind.WITHDRAW):
        proposals.apply_proposal_action(
            proposal, member, action, get_integer_parameter(form, "seen", 0), text
        )
    else:
        raise InputError(f"The action “{action}” is not available here. Load the page again.")


def build_proposal_diff(
    view_state: ViewState, current_passage: Passage, proposed_passage: Passage
) -> dict[str, Any]:
    changes = describe_assessment_changes(current_passage, proposed_passage)
    return build_stemma_diff(current_passage, proposed_passage) | {
        "changes": changes,
        "condition": f"If this is accepted ({view_state.rules} rules, "
        f"{view_state.saved_selection or 'whole collation'})",
        "effect": changes
        and build_effect_panel(
            view_state.comparison_state.comparison,
            view_state.comparison_state.with_passage(proposed_passage).comparison,
        ),
    }


def _build_discussion_context(request: HttpRequest, tradition: Tradition, unit_key: str) -> dict[str, Any]:
    view_state, review_state = (
        ViewState(request, tradition.get_current_revision()),
        progress.ReviewState(tradition, unit_key),
    )
    collation, required_approvals = load_collation(view_state.revision), get_required_approvals(tradition)
    current_passage, row = find_passage(collation, unit_key), collation.row_by_key.get(unit_key)
    remarks = list(tradition.remarks.filter(key=unit_key).select_related("author", "proposal"))
    cards, closed_proposals = [], []
    for proposal in tradition.proposals.filter(key=unit_key).select_related("author"):
        if proposal.state != Proposal.State.OPEN:
            closed_proposals.append(
                (proposal, build_highlighted_panel(proposal.proposed_passage, current_passage))
            )
            continue
        applicability = proposals.compute_applicability(proposal, current_passage)
        votes = review_state.votes.get(proposal.pk) or proposals.Votes([], [])
        card = {
            "proposal": proposal,
            "applicability": applicability,
            "votes": votes,
            "missing_approvals": max(required_approvals - len(votes.approvers), 0),
            "remarks": [
                remark for remark in remarks if remark.proposal == proposal and remark.kind != Kind.PROPOSE
            ],
            "has_error": request.POST.get("proposal") == str(proposal.number),
        }
        if current_passage and applicability.passage:
            cards.append(card | build_proposal_diff(view_state, current_passage, applicability.passage))
        else:
            cards.append(card | {"after": build_highlighted_panel(proposal.proposed_passage, None)})
    rechecks = [
        (recheck, old_passage, build_highlighted_panel(old_passage, None))
        for recheck in tradition.rechecks.filter(key=unit_key)
        if (old_passage := load_passage(get_revision_by_number(tradition, recheck.before), unit_key))
    ]
    timeline = [(remark.created_at, remark, None) for remark in remarks] + [
        (change.revision.created_at, None, change)
        for change in history.list_unit_changes(tradition, unit_key)
    ]
    tasks = [
        task
        for task in progress.ReviewState(tradition).list_tasks(get_authenticated_user(request))
        if task.key != unit_key
    ]
    later_tasks = (task for task in tasks if collation.row_by_key.get(task.key, -1) > (row or 0))
    context = {
        "view_state": view_state,
        "key": unit_key,
        "cards": cards,
        "closed_proposals": closed_proposals,
        "rechecks": rechecks,
        "timeline": sorted(timeline, key=lambda entry: entry[0]),
        "next_task": next(later_tasks, tasks[0] if tasks else None),
        "verdict": review_state.verdicts.get(unit_key),
        "has_comment_error": not any(card["has_error"] for card in cards),
    }
    if current_passage is None or row is None:
        return context | {"status": "removed"}
    return context | {
        "unit": current_passage.unit,
        "entry": build_entry(collation, row),
        "current_panel": build_highlighted_panel(current_passage, None),
        "status": review_state.get_status(current_passage.unit),
        "assignees": review_state.list_assignees(row),
        "editor_url": view_state.build_url("passage", key=unit_key),
        "propose_url": view_state.build_url("propose", key=unit_key),
    }
