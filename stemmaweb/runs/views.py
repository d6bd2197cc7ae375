"""Views that start analyses, and show, share and download their results."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from analysis.core.text import replace_unstorable_characters
from analysis.errors import InputError
from analysis.framework.option_fields import format_settings
from analysis.framework.registry import (
    ANALYSIS_MODULES,
    ANALYSIS_SECTIONS,
    MAX_SEED,
    OTHER_TREES_HEADING,
    find_analysis,
)
from analysis.model.selection import Selection
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.forms import OptionsForm, apply_field_terminology
from stemmaweb.core.urls import build_query_string
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.responses import handle_job_panel
from stemmaweb.runs.citations import build_run_citation, format_methods_paragraph
from stemmaweb.runs.file_responses import send_bundle, send_result_file
from stemmaweb.runs.files import BUNDLE_FILENAME
from stemmaweb.runs.models import Run
from stemmaweb.runs.presenters import ResultView, get_presenter
from stemmaweb.runs.services import get_run_or_404, load_result, repeat_run, start_run
from stemmaweb.traditions.access import get_tradition_for_user
from stemmaweb.traditions.models import Role, Tradition

RUNS_PER_PAGE = 100


class InputForm(forms.Form):
    seed = forms.IntegerField(
        initial=1,
        required=False,
        min_value=0,
        max_value=MAX_SEED,
        help_text="Fixes the random choices: the same seed gives the same result.",
    )

    def __init__(self, tradition: Tradition, request: HttpRequest) -> None:
        super().__init__(request.POST or None, initial=request.GET.dict())
        self.fields["selection"] = forms.ModelChoiceField(
            tradition.selections.all(), required=False, empty_label="The whole collation"
        )


def list_analyses(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key)
    runs = Run.objects.filter(revision__tradition=tradition).select_related("revision", "job", "author")
    context = {
        "tradition": tradition,
        "terminology": tradition.get_current_revision().terminology,
        "sections": {heading: [*map(find_analysis, names)] for heading, names in ANALYSIS_SECTIONS.items()},
        "comparison_section": OTHER_TREES_HEADING,
        "runs": Paginator(runs.order_by("-pk"), RUNS_PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "runs/index.html", context)


def start_analysis(request: HttpRequest, key: str, name: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.REVIEWER)
    if name not in ANALYSIS_MODULES:
        raise Http404
    analysis = find_analysis(name)
    input_form = InputForm(tradition, request)
    form = OptionsForm(analysis.parameters, request.POST or None, files=request.FILES or None)
    terminology = tradition.get_current_revision().terminology
    apply_field_terminology(form, terminology)
    if input_form.is_valid() and form.is_valid():
        saved_selection, seed = input_form.cleaned_data["selection"], input_form.cleaned_data["seed"]
        try:
            run = start_run(
                get_authenticated_user(request),
                tradition.get_current_revision(),
                analysis,
                form.options,
                saved_selection.selection if saved_selection else Selection(),
                selection_name=saved_selection.name if saved_selection else "",
                seed=1 if seed is None else seed,
            )
        except InputError as error:
            form.add_error(None, str(error))
        else:
            return redirect(run)
    context = {
        "tradition": tradition,
        "analysis": analysis,
        "input_form": input_form,
        "form": form,
        "terminology": terminology,
    }
    return render(request, "runs/start.html", context)


def show_run(request: HttpRequest, key: str) -> HttpResponse:
    run = get_run_or_404(request.user, key)
    context = {
        "run": run,
        "revision": run.revision,
        "tradition": run.revision.tradition,
        "terminology": run.revision.terminology,
        "selection": format_settings(run.selection, changed_only=True),
        "parameters": format_settings(run.parameters),
    }
    if not run.job.is_done:
        return render(request, "runs/pending.html", context | {"progress": compute_job_progress(run.job)})
    view = ResultView(run, load_result(run), request.GET)
    context |= {
        "result": view.result,
        "methods_paragraph": format_methods_paragraph(run),
        "citation": build_run_citation(run, request.build_absolute_uri()),
        "share_links": run.share_links.all() if run.revision.tradition.permissions.is_owner else (),
        "view_query": build_query_string(request.GET),
        **get_presenter(run).build_context(view),
    }
    return render(request, f"runs/results/{run.analysis_name}.html", context)


@require_POST
def rerun_analysis(request: HttpRequest, key: str) -> HttpResponse:
    run = get_run_or_404(request.user, key, Role.REVIEWER)
    try:
        return redirect(repeat_run(get_authenticated_user(request), run))
    except InputError as error:
        messages.error(request, f"These settings do not fit the current data. {error}")
        return redirect(run)


@require_POST
def update_share_links(request: HttpRequest, key: str) -> HttpResponse:
    run = get_run_or_404(request.user, key, Role.OWNER)
    if "revoke" in request.POST:
        run.share_links.filter(token=replace_unstorable_characters(request.POST["revoke"])).delete()
    elif run.job.is_done:
        label = replace_unstorable_characters(request.POST.get("label", "")).strip()[:100]
        run.share_links.create(label=label, with_data="with_data" in request.POST)
    if "from_list" in request.POST:
        return redirect("sharing", run.revision.tradition.key)
    return redirect(reverse("run", args=[run.key], query=request.GET, fragment="share"))


def download_bundle(request: HttpRequest, key: str) -> HttpResponseBase:
    return send_bundle(request, get_run_or_404(request.user, key))


def show_run_job(request: HttpRequest, key: str) -> HttpResponse:
    run = get_run_or_404(request.user, key, Role.REVIEWER if request.method == "POST" else Role.READER)
    return handle_job_panel(request, run.job, run.get_absolute_url())


def download_result(request: HttpRequest, key: str, name: str) -> HttpResponseBase:
    return send_result_file(request, get_run_or_404(request.user, key), name)


@require_safe
def show_file_progress(request: HttpRequest, key: str, file_key: str) -> HttpResponse:
    run = get_run_or_404(request.user, key)
    file = get_object_or_404(run.files.defer("content"), key=file_key)
    if "HX-Request" in request.headers:
        return handle_job_panel(request, file.job, request.path)
    route, arguments = (
        ("run-bundle", [key]) if file.name == BUNDLE_FILENAME else ("run-download", [key, file.name])
    )
    context = {
        "run": run,
        "revision": run.revision,
        "tradition": run.revision.tradition,
        "file": file,
        "download_url": reverse(route, args=arguments, query=QueryDict(file.query)),
        "progress": compute_job_progress(file.job),
    }
    return render(request, "runs/file.html", context)
