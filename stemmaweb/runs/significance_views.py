"""Views of chance agreement that need no collation: the binomial calculator, and a table of counts."""

from typing import Any

from django import forms
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from pydantic import Field

from analysis.agreement.counts_file import read_counts
from analysis.agreement.probability import Confidence, compute_binomial, format_confidence, format_probability
from analysis.agreement.significance import SignificanceOptions, SignificanceResult, check_counts
from analysis.core.limits import MAX_UNITS
from analysis.core.options import Options
from analysis.core.text import decode_text
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_csv, encode_xlsx
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.downloads import build_download_response
from stemmaweb.core.forms import OptionsForm
from stemmaweb.figures.agreement import build_distribution_figure
from stemmaweb.jobs import queue
from stemmaweb.jobs.progress import compute_job_progress
from stemmaweb.jobs.responses import handle_job_panel
from stemmaweb.runs.models import CountsRun
from stemmaweb.runs.presenters.significance import build_significance_context

TABULATED_UNIT_COUNTS = (5, 10, 15, 20, 30, 40, 50, 100, 200, 500, 1000)
TABLE_WRITERS = {"table.csv": encode_csv, "table.xlsx": encode_xlsx}
MAX_COUNTS_BYTES = 5_000_000
_MAX_UNITS_FOR_ALL_LEVELS = 100
_MIN_LOG_PROBABILITY = -7


class BinomialOptions(Options):
    units: int = Field(10, ge=1, le=MAX_UNITS, title="Variation units", description="n")
    chance: float = Field(0.5, gt=0, lt=1, title="Chance of agreeing at one unit", description="p")
    confidence: Confidence = 0.95
    observed: int | None = Field(None, ge=0, title="Agreements observed", description="Optional.")


def _build_binomial_context(options: BinomialOptions) -> dict[str, Any]:
    distribution = compute_binomial(options.units, options.chance)
    log_pmf, log_tail = distribution.log_pmf.tolist(), distribution.log_tail.tolist()
    threshold = distribution.compute_threshold(options.confidence)
    levels = [
        level
        for level, log_probability in enumerate(log_pmf)
        if options.units <= _MAX_UNITS_FOR_ALL_LEVELS
        or log_probability > _MIN_LOG_PROBABILITY
        or level == threshold
    ]
    digit_count = 10 if options.units <= _MAX_UNITS_FOR_ALL_LEVELS else 6
    threshold_rows = [
        (unit_count, level if level <= unit_count else None, level / unit_count)
        for unit_count in sorted({*TABULATED_UNIT_COUNTS, options.units})
        for level in [compute_binomial(unit_count, options.chance).compute_threshold(options.confidence)]
    ]
    return {
        "options": options,
        "confidence": format_confidence(options.confidence),
        "threshold": threshold if threshold <= options.units else None,
        "threshold_fraction": threshold / options.units,
        "observed_p": options.observed is not None and format_probability(log_tail[options.observed]),
        "figure": build_distribution_figure(levels, [10 ** log_pmf[level] for level in levels], threshold),
        "rows": [
            (
                level,
                format_probability(log_pmf[level], digit_count),
                format_probability(log_tail[level], digit_count),
            )
            for level in levels
        ],
        "threshold_rows": threshold_rows,
    }


def show_calculator(request: HttpRequest) -> HttpResponse:
    defaults = BinomialOptions().model_dump(exclude_none=True)
    form = OptionsForm(BinomialOptions, defaults | request.GET.dict())
    if form.is_valid() and (form.options.observed or 0) > form.options.units:
        form.add_error(None, "There cannot be more agreements than units.")
    context = _build_binomial_context(form.options) if form.is_valid() else {}
    return render(request, "chance/calculator.html", {"form": form, **context})


class CountsForm(forms.Form):
    text = forms.CharField(
        label="Counts",
        required=False,
        help_text="A line for each unit: its label, then the number of witnesses to each reading.",
        widget=forms.Textarea({"rows": 8, "placeholder": "1:3\t20\t5\t31\n1:8\t48\t7"}),
        strip=False,
    )
    file = forms.FileField(label="Or a text file of them", required=False)
    name = forms.CharField(max_length=200, required=False, help_text="To find the result again.")

    def clean(self) -> dict[str, Any]:
        text, file = self.cleaned_data.get("text", ""), self.cleaned_data.get("file")
        if file and text.strip():
            raise forms.ValidationError("Paste counts or choose a file, not both.")
        if file and file.size > MAX_COUNTS_BYTES:
            raise forms.ValidationError(f"The limit for a file of counts is {MAX_COUNTS_BYTES // 10**6} MB.")
        try:
            self.counts = read_counts(decode_text(file.read()) if file else text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from None
        self.title = self.cleaned_data.get("name") or (file.name[:200] if file else "Pasted counts")
        return self.cleaned_data


@login_required
def start_counts_run(request: HttpRequest) -> HttpResponse:
    counts_form = CountsForm(request.POST or None, request.FILES or None)
    form = OptionsForm(SignificanceOptions, request.POST or None)
    if counts_form.is_valid() and form.is_valid():
        try:
            check_counts(counts_form.counts, form.options)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            with transaction.atomic():
                run = CountsRun.objects.create(
                    author=get_authenticated_user(request),
                    name=counts_form.title,
                    counts=counts_form.counts,
                    parameter_values=form.options.model_dump(mode="json"),
                    job=queue.submit_job(
                        "counts", get_authenticated_user(request), size_bytes=len(str(counts_form.counts))
                    ),
                )
            return redirect(run)
    previous_runs = CountsRun.objects.filter(author=get_authenticated_user(request)).only(
        "key", "name", "created_at"
    )
    return render(
        request,
        "chance/counts.html",
        {"counts_form": counts_form, "form": form, "previous_runs": previous_runs.order_by("-pk")},
    )


def _get_counts_run_or_404(request: HttpRequest, key: str) -> CountsRun:
    return get_object_or_404(CountsRun, key=key, author_id=request.user.pk or 0)


def show_counts_result(request: HttpRequest, key: str) -> HttpResponse:
    run = _get_counts_run_or_404(request, key)
    context: dict[str, Any] = {"run": run, "progress": compute_job_progress(run.job)}
    if run.job.is_done:
        result = SignificanceResult.model_validate(run.result)
        context |= {"result": result, **build_significance_context(result)}
    return render(request, "chance/counts_result.html", context)


def show_counts_job(request: HttpRequest, key: str) -> HttpResponse:
    run = _get_counts_run_or_404(request, key)
    return handle_job_panel(request, run.job, run.get_absolute_url())


def download_counts_table(request: HttpRequest, key: str, name: str) -> HttpResponse:
    run = _get_counts_run_or_404(request, key)
    if name not in TABLE_WRITERS or not run.job.is_done:
        raise Http404
    return build_download_response(
        TABLE_WRITERS[name](SignificanceResult.model_validate(run.result).to_table()),
        f"{run.name[:60]} {name}",
    )
