"""Weights, exclusions and character types that a NEXUS or TNT file declares for its matrix."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from analysis.core.arrays import BoolArray, FloatArray
from analysis.core.formatting import format_count, format_truncated_list
from analysis.errors import InputError
from analysis.formats.report import Report
from analysis.formats.symbols import SYMBOLS
from analysis.model.collation import Collation, Unit

# Cost of a state change: one step, the distance between the states, or any other cost scheme.
UNORDERED, ORDERED, OTHER_COSTS = range(3)
_EXCLUDED_TYPE = "excluded"
_NONE_OPTION, _COMMANDS_OPTION = "none", "commands"


@dataclass(eq=False)
class Assumptions:
    """The active assumptions. Arrays have shape (units,), except `deleted`, which has shape (witnesses,)."""

    weights: FloatArray
    excluded: BoolArray
    costs: NDArray[np.int8]
    deleted: BoolArray
    # Named alternatives defined in the file.
    weight_sets: dict[str, FloatArray] = field(default_factory=dict)
    exclusion_sets: dict[str, BoolArray] = field(default_factory=dict)

    @classmethod
    def create_default(cls, collation: Collation) -> Assumptions:
        unit_count, witness_count = collation.cells.shape
        return cls(
            np.ones(unit_count),
            np.zeros(unit_count, bool),
            np.zeros(unit_count, np.int8),
            np.zeros(witness_count, bool),
        )


def apply_assumptions(collation: Collation, assumptions: Assumptions, report: Report) -> Collation:
    """Apply `assumptions`, each through a question, so that the editor sees its effect and can disable it."""
    weights = _select_weights(assumptions, report)
    excluded_mask = _select_exclusions(collation, assumptions, report)
    included_mask = ~excluded_mask & ~_select_ordered_exclusions(
        collation, np.where(excluded_mask, UNORDERED, assumptions.costs), report
    )
    columns = np.flatnonzero(~_select_deletions(collation, assumptions.deleted, report))
    if not included_mask.any() or not len(columns):
        raise InputError(f"The file's commands leave no {'taxon' if included_mask.any() else 'character'}.")
    if (
        included_mask.all()
        and not (assumptions.excluded.any() or assumptions.deleted.any())
        and (weights == 1).all()
    ):
        return collation
    units = (
        unit._replace(weight=weight, types=(*unit.types, _EXCLUDED_TYPE) if is_excluded else unit.types)
        for unit, weight, is_excluded, is_included in zip(
            collation.units,
            weights.tolist(),
            assumptions.excluded.tolist(),
            included_mask.tolist(),
            strict=True,
        )
        if is_included
    )
    witnesses = tuple(collation.witnesses[column] for column in columns)
    cells = collation.cells[included_mask].take(columns, axis=1)
    return replace(collation, witnesses=witnesses, units=tuple(units), cells=cells)


def _select_named_set(
    report: Report,
    key: str,
    prompt: str,
    active_values: np.ndarray,
    named_sets: Mapping[str, np.ndarray],
    default_value: int,
) -> np.ndarray:
    options = {_NONE_OPTION: np.full_like(active_values, default_value)}
    options |= {
        f"{name} (a set)" if name in (_NONE_OPTION, _COMMANDS_OPTION) else name: values
        for name, values in named_sets.items()
    }
    default_answer = next(
        (name for name, values in options.items() if (values == active_values).all()), _COMMANDS_OPTION
    )
    options.setdefault(default_answer, active_values)
    if all((values == default_value).all() for values in options.values()):
        return active_values
    labels = {_NONE_OPTION: "None", _COMMANDS_OPTION: "What the file's commands give"}
    return options[
        report.ask_question(key, prompt, {name: labels.get(name, name) for name in options}, default_answer)
    ]


def _select_weights(assumptions: Assumptions, report: Report) -> FloatArray:
    weights = _select_named_set(
        report, "weights", "Which weights apply?", assumptions.weights, assumptions.weight_sets, 1
    )
    report.set_question_effect("weights", f"Units with a weight other than 1: {int((weights != 1).sum()):,}.")
    return weights


def _select_exclusions(collation: Collation, assumptions: Assumptions, report: Report) -> BoolArray:
    prompt = "Which set of characters is excluded?"
    excluded_mask = _select_named_set(
        report, "excluded", prompt, assumptions.excluded, assumptions.exclusion_sets, False
    )
    effect = (
        f"Left out: {_format_character_names(collation, excluded_mask)}."
        if excluded_mask.any()
        else "All are kept."
    )
    if (assumptions.excluded & ~excluded_mask).any():
        effect += f" Those that the file excludes have the type “{_EXCLUDED_TYPE}”, for use in a selection."
    report.set_question_effect("excluded", effect)
    return excluded_mask


def _select_deletions(collation: Collation, deleted_mask: BoolArray, report: Report) -> BoolArray:
    if not deleted_mask.any():
        return deleted_mask
    answers = {"omit": "Leave them out", "keep": "Keep them"}
    answer = report.ask_question("deleted", "What of the taxa that the file deletes?", answers, "omit")
    deleted_sigla = (collation.sigla[column] for column in np.flatnonzero(deleted_mask))
    report.set_question_effect(
        "deleted",
        f"This concerns {format_truncated_list(deleted_sigla)}.",
    )
    return deleted_mask & (answer == "omit")


def _select_ordered_exclusions(collation: Collation, costs: np.ndarray, report: Report) -> BoolArray:
    nonuniform_mask = np.zeros(len(costs), dtype=bool)
    for row in np.flatnonzero(costs).tolist():
        nonuniform_mask[row] = _has_nonuniform_costs(collation.units[row], costs[row])
    if not nonuniform_mask.any():
        return nonuniform_mask
    answer = report.require_answer(
        "ordered",
        "What of the ordered characters?",
        {"unordered": "Count any change in them as one step", "omit": "Leave them out"},
        f"The file makes some characters ordered, or gives their changes other costs: "
        f"{_format_character_names(collation, nonuniform_mask)}. Stemmarium counts every change as one "
        "step, so its trees and their lengths may differ from those of the program that the file was "
        "written for.",
    )
    return nonuniform_mask & (answer == "omit")


def _has_nonuniform_costs(unit: Unit, cost_type: int) -> bool:
    """Return whether `cost_type` affects `unit`. Ordering has no effect on two adjacent states."""
    state_indices = [
        SYMBOLS.find(reading.label.upper()) for reading in unit.readings if not reading.candidates
    ]
    if len(state_indices) != 2:
        return len(state_indices) > 2
    return bool(
        cost_type == OTHER_COSTS or min(state_indices) < 0 or abs(state_indices[0] - state_indices[1]) != 1
    )


def _format_character_names(collation: Collation, unit_mask: BoolArray) -> str:
    names = format_truncated_list(collation.units[row].name for row in np.flatnonzero(unit_mask).tolist())
    return f"{format_count(int(unit_mask.sum()), 'character')} ({names})"
