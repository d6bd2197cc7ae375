"""Views that compare methods. The URL lists the runs and groups, so it is a permalink."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from analysis.core.table import Table
from analysis.core.text import replace_unstorable_characters
from analysis.errors import InputError
from analysis.formats.spreadsheet import encode_csv
from analysis.framework.option_fields import join_list, split_list
from analysis.framework.registry import find_analysis
from analysis.model.selection import Selection
from analysis.trees.comparison import (
    classify_groups,
    compute_robinson_foulds,
    find_shared_groups,
    find_shared_pairs,
    find_shared_witnesses,
)
from analysis.trees.tree import Tree
from stemmaweb.accounts.access import get_authenticated_user
from stemmaweb.core.downloads import build_download_response
from stemmaweb.figures.tanglegram import draw_tanglegram
from stemmaweb.jobs.models import State
from stemmaweb.runs.citations import build_comparison_citation
from stemmaweb.runs.comparison import (
    FULL_COLLATION_LABEL,
    MAX_RUNS,
    METHODS,
    ComparisonEntry,
    format_run_settings,
    get_method_title,
    list_comparable_analyses,
    start_comparison_runs,
)
from stemmaweb.runs.models import Run
from stemmaweb.traditions.access import get_tradition_for_user
from stemmaweb.traditions.models import Role, Tradition

MAX_LISTED_UNITS = 150
# The number of recent runs offered for comparison.
_MAX_CANDIDATE_RUNS = 200
# Web servers commonly reject URLs longer than 8,000 characters.
_MAX_QUERY_LENGTH = 7000

type SiglaByGroup = dict[str, list[str]]


class ComparisonForm(forms.Form):
    methods = forms.MultipleChoiceField(
        choices={key: method.title for key, method in METHODS.items()},
        initial=["parsimony", "compatibility", "nj", "upgma"],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one method."},
    )

    def __init__(self, tradition: Tradition, data: QueryDict | None) -> None:
        super().__init__(data, label_suffix="")
        self.selections_by_id = {
            str(saved_selection.pk): saved_selection for saved_selection in tradition.selections.all()
        }
        self.fields["selections"] = forms.MultipleChoiceField(
            choices={"whole": FULL_COLLATION_LABEL}
            | {key: saved_selection.name for key, saved_selection in self.selections_by_id.items()},
            initial=["whole"],
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Choose at least one selection."},
        )
        for name in "required", "not_required":
            field = find_analysis("compatibility").parameters.model_fields[name]
            help_text = tradition.get_current_revision().terminology.translate_text(field.description)
            self.fields[name] = forms.CharField(required=False, label=field.title, help_text=help_text)

    def start_runs(self, request: HttpRequest, tradition: Tradition) -> list[Run]:
        saved_selections = [self.selections_by_id.get(key) for key in self.cleaned_data["selections"]]
        selections = [
            (saved_selection.name, saved_selection.selection) if saved_selection else ("", Selection())
            for saved_selection in saved_selections
        ]
        requirements = {name: split_list(self.cleaned_data[name]) for name in ("required", "not_required")}
        methods = self.cleaned_data["methods"]
        if any(requirements.values()) and "weighted-compatibility" not in methods:
            raise InputError("Only weighted compatibility uses what you have required: tick it too.")
        return start_comparison_runs(
            get_authenticated_user(request),
            tradition.get_current_revision(),
            methods,
            selections,
            requirements,
        )


def start_comparison(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key, Role.REVIEWER)
    form = ComparisonForm(tradition, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect(
                _build_comparison_url(
                    tradition, form.start_runs(request, tradition), _load_saved_groups(tradition)
                )
            )
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "comparison/start.html", {"tradition": tradition, "form": form})


def show_comparison(request: HttpRequest, key: str) -> HttpResponse:
    tradition = get_tradition_for_user(request.user, key)
    candidates = Run.objects.filter(
        revision__tradition=tradition, analysis_name__in=list_comparable_analyses()
    )
    candidates = candidates.select_related("revision__tradition", "job").order_by("-pk")
    run_keys = list(dict.fromkeys(map(replace_unstorable_characters, request.GET.getlist("run"))))
    if len(run_keys) > MAX_RUNS:
        raise InputError(f"At most {MAX_RUNS} results can be compared at once; choose fewer.")
    available_runs = {
        *candidates.filter(job__state=State.DONE)[:_MAX_CANDIDATE_RUNS],
        *candidates.filter(key__in=run_keys),
    }
    runs_by_key = {run.key: run for run in sorted(available_runs, key=lambda run: -run.pk)}
    if not runs_by_key.keys() >= set(run_keys):
        raise Http404
    runs = [runs_by_key[run_key] for run_key in run_keys]
    entries = [ComparisonEntry(number, run) for number, run in enumerate(runs, start=1) if run.job.is_done]
    context = {
        "tradition": tradition,
        "terminology": tradition.get_current_revision().terminology,
        "run_keys": run_keys,
        "candidates": [
            (run, get_method_title(run), format_run_settings(run))
            for run in runs_by_key.values()
            if run.job.is_done
        ],
        "unfinished_runs": [(run, get_method_title(run)) for run in runs if not run.job.is_done],
        "has_active_runs": any(run.job.is_active for run in runs),
        "entries": entries,
    }
    if entries:
        has_pinned_groups = "group" in request.GET
        groups = _parse_groups(request.GET) if has_pinned_groups else _load_saved_groups(tradition)
        rows = [(entry, classify_groups(entry.score.tree, groups.values())) for entry in entries]
        if request.GET.get("download") == "table":
            return build_download_response(
                encode_csv(_build_comparison_table(rows, groups)), f"{tradition.name[:60]} comparison.csv"
            )
        tanglegram_context = _build_tanglegram_context(entries, request.GET) if len(entries) > 1 else {}
        if request.GET.get("download") == "trees" and "canvas" in tanglegram_context:
            return build_download_response(
                tanglegram_context["canvas"].render_svg(), f"{tradition.name[:60]} two trees.svg"
            )
        pair_params = {name: request.GET[name] for name in ("left", "right") if name in request.GET}
        permalink = request.build_absolute_uri(
            _build_comparison_url(tradition, runs, groups, pair_params.items())
        )
        context |= tanglegram_context | {
            "rows": [
                (
                    entry,
                    group_verdicts.count("recovered"),
                    len(group_verdicts) - group_verdicts.count("not testable"),
                )
                for entry, group_verdicts in rows
            ],
            "groups": [
                (*group, [group_verdicts[index] for _, group_verdicts in rows])
                for index, group in enumerate(groups.items())
            ],
            "has_pinned_groups": has_pinned_groups,
            "have_groups_changed": groups != _load_saved_groups(tradition),
            "permalink": permalink,
            "citation": build_comparison_citation([entry.run for entry in entries], permalink),
            "revision_numbers": {entry.run.revision.number for entry in entries},
            "max_listed_units": MAX_LISTED_UNITS,
        }
    return render(request, "comparison/show.html", context)


def _load_saved_groups(tradition: Tradition) -> SiglaByGroup:
    return dict(tradition.groups.values_list("name", "sigla"))


def _parse_groups(query: QueryDict) -> SiglaByGroup:
    return {names[0]: names[1:] for names in map(split_list, query.getlist("group")) if names}


def _build_comparison_url(
    tradition: Tradition,
    runs: Sequence[Run],
    groups: SiglaByGroup,
    view_params: Iterable[tuple[str, Any]] = (),
) -> str:
    query = [*(("run", run.key) for run in runs), *view_params]
    # An empty value records that there were no groups.
    group_params = [("group", join_list([name, *sigla])) for name, sigla in groups.items()] or [("group", "")]
    if len(urlencode(query + group_params)) < _MAX_QUERY_LENGTH:
        query += group_params
    return reverse("comparison", args=[tradition.key], query=query)


def _build_comparison_table(
    rows: Sequence[tuple[ComparisonEntry, Sequence[str]]], groups: SiglaByGroup
) -> Table:
    header = ("method", "selection", "revision", "length", "incompatible", "names", *groups)
    return Table(
        header,
        [
            (
                entry.method_title,
                entry.run.selection_name,
                entry.run.revision.number,
                entry.score.fit.length,
                len(entry.score.fit.incompatible_units),
                join_list(unit.name for unit in entry.score.fit.incompatible_units),
                *group_verdicts,
            )
            for entry, group_verdicts in rows
        ],
    )


def _build_tanglegram_context(entries: Sequence[ComparisonEntry], query: QueryDict) -> dict[str, Any]:
    trees = [entry.score.tree for entry in entries]
    entries_by_number = {str(entry.number): entry for entry in entries}
    flow_entry = next((entry for entry in entries[1:] if entry.run.analysis_name == "flow"), entries[1])
    left, right = (
        entries_by_number.get(query.get("left", ""), entries[0]),
        entries_by_number.get(query.get("right", ""), flow_entry),
    )
    context = {
        "distances": [
            (
                entry,
                [
                    (other_entry, compute_robinson_foulds(entry.score.tree, other_entry.score.tree))
                    for other_entry in entries[:index]
                ],
            )
            for index, entry in enumerate(entries)
        ][1:],
        "common_groups": find_shared_groups(trees),
        "common_witness_count": len(find_shared_witnesses(trees)),
        "left": left,
        "right": right,
    }
    tree_pair = [left.score.tree, right.score.tree]
    if not (common_sigla := find_shared_witnesses(tree_pair)):
        return context
    flow_trees = [entry.score.tree for entry in (left, right) if entry.run.analysis_name == "flow"]
    root = next(siglum for siglum in (flow_trees or tree_pair)[0].labels if siglum in common_sigla)
    pairs = find_shared_pairs(*tree_pair) if flow_trees else []
    rooted_trees = [tree if tree in flow_trees else _reroot_at_witness(tree, root) for tree in tree_pair]
    return context | {
        "canvas": draw_tanglegram(rooted_trees, [left.title, right.title], pairs),
        "root": root,
        "has_flow": bool(flow_trees),
        "pairs": pairs,
        "tanglegram_groups": find_shared_groups(tree_pair),
    }


def _reroot_at_witness(tree: Tree, siglum: str) -> Tree:
    node = tree.labels.index(siglum)
    rerooted_tree = tree.reroot_at_node(node if tree.children[node] else tree.parents[node])[0]
    # The tanglegram cannot assign a row to a lost manuscript with no extant descendant.
    return rerooted_tree if all(rerooted_tree.members) else rerooted_tree.move_witnesses_to_leaves()
