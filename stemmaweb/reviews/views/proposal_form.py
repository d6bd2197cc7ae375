"""The proposal form. It previews and submits the unsaved edits posted by the passage page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from analysis.errors import InputError
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.local_stemmata.edit_session import EditSession, parse_edits
from stemmaweb.local_stemmata.view_state import ViewState
from stemmaweb.reviews import proposals
from stemmaweb.reviews.models import Proposal
from stemmaweb.reviews.views.discussion import build_proposal_diff
from stemmaweb.reviews.views.helpers import render_page
from stemmaweb.traditions.access import get_member_tradition
from stemmaweb.traditions.models import Role


def submit_proposal(request: HttpRequest, key: str) -> HttpResponse:
    tradition, form = get_member_tradition(request, key, Role.REVIEWER), request.POST
    view_state, unit_key = ViewState(request, tradition.get_current_revision()), request.GET.get("key", "")
    if request.method != "POST":
        return redirect(view_state.build_url("passage", key=unit_key))
    edits = parse_edits(form.get("edits", "[]"))
    session, validation_error = (
        EditSession.from_edits(unit_key, view_state.get_posted_revision("seen"), view_state.revision, edits),
        None,
    )
    is_empty = session.is_empty
    try:
        session = session.with_note(form["note"]) if "note" in form else session
        session = session.with_connectivity(form["connectivity"]) if "connectivity" in form else session
        if is_empty:
            raise InputError(
                "There is nothing to propose yet. Draw a local stemma, or accept the suggestion."
            )
        if "reason" in form:
            proposals.create_proposal(
                tradition,
                get_authenticated_user(request),
                session.revision.number,
                session.passage,
                form["reason"],
            )
            return redirect(view_state.build_url("discussion", key=unit_key))
    except InputError as error:
        validation_error = error
    context = {
        "session": session,
        "error": validation_error,
        "is_empty": is_empty,
        "is_outdated": session.revision != view_state.revision,
        "card": build_proposal_diff(
            ViewState(request, session.revision), session.base_passage, session.passage
        ),
        "open_proposal_count": tradition.proposals.filter(key=unit_key, state=Proposal.State.OPEN).count(),
        "editor_url": view_state.build_url("passage", key=unit_key),
    }
    return render_page(request, tradition, "proposal_form.html", context, 422 if validation_error else 200)
