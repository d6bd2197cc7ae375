"""Starting several methods on several selections, and scoring their trees for comparison."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from django.db import transaction
from django.utils.functional import cached_property

from analysis.errors import InputError
from analysis.framework.option_fields import format_settings
from analysis.framework.registry import ANALYSIS_MODULES, find_analysis
from analysis.model.selection import Selection
from analysis.trees.comparison import IncompatibleUnit, TreeFit, build_flow_tree, compute_tree_fit
from analysis.trees.compatibility.criterion import restrict_requirements
from analysis.trees.tree import Tree
from stemmaweb.accounts.models import User
from stemmaweb.runs.models import Run
from stemmaweb.runs.services import load_problem, load_result, start_run
from stemmaweb.traditions.loader import load_collation, load_matrix
from stemmaweb.traditions.models import Revision

MAX_RUNS = 30
FULL_COLLATION_LABEL = "The whole collation"


class Method(NamedTuple):
    title: str
    analysis_name: str
    has_equal_weights: bool = False


METHODS = {
    "parsimony": Method("Maximum parsimony", "parsimony", has_equal_weights=True),
    "weighted-parsimony": Method("Weighted parsimony", "parsimony"),
    "compatibility": Method("Maximum compatibility", "compatibility", has_equal_weights=True),
    "weighted-compatibility": Method("Weighted compatibility", "compatibility"),
    "nj": Method("Neighbour joining", "nj"),
    "upgma": Method("UPGMA", "upgma"),
    "bayesian": Method("Bayesian (Gray and Atkinson)", "bayesian"),
    "flow": Method("Textual flow", "flow"),
}


def list_comparable_analyses() -> list[str]:
    return [
        name
        for name in ANALYSIS_MODULES
        if name == "flow" or hasattr(find_analysis(name).result, "main_tree")
    ]


@transaction.atomic
def start_comparison_runs(
    author: User,
    revision: Revision,
    methods: Sequence[str],
    selections: Sequence[tuple[str, Selection]],
    requirements: Mapping[str, Any],
) -> list[Run]:
    """Start every method on every selection, in one transaction.

    Args:
        author: The user who starts the runs.
        revision: The revision to analyse.
        methods: Keys of `METHODS`.
        selections: (name, selection) pairs; the name is empty for the whole collation.
        requirements: The `required` and `not_required` options of weighted compatibility.
    """
    if len(methods) * len(selections) > MAX_RUNS:
        raise InputError(f"At most {MAX_RUNS} results can be compared at once; choose fewer.")
    runs = []
    for name, selection in selections:
        for key in methods:
            title, analysis_name, has_equal_weights = METHODS[key]
            analysis = find_analysis(analysis_name)
            run_selection = _equalize_weights(selection) if has_equal_weights else selection
            try:
                parameters = analysis.parameters()
                if key == "weighted-compatibility":
                    selected_collation = load_matrix(revision, run_selection).collation
                    requested_parameters = analysis.parameters.from_values(requirements)
                    parameters = restrict_requirements(
                        load_collation(revision), selected_collation, requested_parameters
                    )
                runs.append(
                    start_run(author, revision, analysis, parameters, run_selection, selection_name=name)
                )
            except InputError as error:
                raise InputError(f"{title}, on “{name or FULL_COLLATION_LABEL}”: {error}") from None
    return runs


def _equalize_weights(selection: Selection) -> Selection:
    """Set all positive weights to 1. Units with weight 0 stay excluded."""
    binary_weights = {
        field: {name: float(weight > 0) for name, weight in getattr(selection, field).items()}
        for field in ("type_weights", "unit_weights")
    }
    return selection.model_copy(update={"unweighted": True, **binary_weights})


def get_method_title(run: Run, *, is_weighted: bool = False) -> str:
    if run.analysis_name == "score":
        return "Your stemma"
    method = METHODS.get(f"weighted-{run.analysis_name}") if is_weighted else None
    method = method or METHODS.get(run.analysis_name)
    return method.title if method else str(run)


def format_run_settings(run: Run) -> str:
    changed_settings = format_settings(run.parameters, changed_only=True)
    return "; ".join(f"{name}: {value}" for name, value in changed_settings)


class TreeScore(NamedTuple):
    tree: Tree
    is_weighted: bool
    fit: TreeFit
    is_unconverged: bool


@cached(LRUCache(4 * MAX_RUNS), key=lambda run: (run.pk, run.key), lock=threading.Lock())
def _score_run(run: Run) -> TreeScore:
    result = load_result(run)
    tree = build_flow_tree(result.diagrams[0]) if run.analysis_name == "flow" else result.main_tree()
    # Score an optimal tree, because a consensus is longer than the trees that it summarizes.
    scored_tree = result.store.load_tree(0) if run.analysis_name in ("parsimony", "compatibility") else tree
    is_weighted = bool(getattr(result, "weighted", False) or getattr(result, "required", False))
    is_unconverged = run.analysis_name == "bayesian" and not result.convergence.has_converged
    return TreeScore(
        tree, is_weighted, compute_tree_fit(scored_tree, load_problem(run).matrix), is_unconverged
    )


@dataclass
class ComparisonEntry:
    """A finished run in a comparison."""

    number: int
    run: Run

    @cached_property
    def score(self) -> TreeScore:
        return _score_run(self.run)

    @property
    def method_title(self) -> str:
        return (
            get_method_title(self.run, is_weighted=self.score.is_weighted)
            + ", not converged" * self.score.is_unconverged
        )

    @property
    def title(self) -> str:
        selection = f", {self.run.selection_name}" if self.run.selection_name else ""
        return f"{self.number}. {self.method_title}{selection}"

    @property
    def settings_text(self) -> str:
        return format_run_settings(self.run)

    @property
    def incompatible_units_by_type(self) -> list[tuple[str, list[IncompatibleUnit]]]:
        units_by_type: dict[str, list[IncompatibleUnit]] = {}
        for unit in self.score.fit.incompatible_units:
            units_by_type.setdefault(unit.type, []).append(unit)
        return list(units_by_type.items())
