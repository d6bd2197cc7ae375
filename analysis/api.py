"""The library's public functions, exported as `analysis.NAME`."""

import textwrap
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from analysis.agreement.serialization import to_records
from analysis.errors import InputError
from analysis.formats.reader import read_files
from analysis.framework.declaration import Analysis, Json, Problem
from analysis.framework.option_fields import list_option_fields
from analysis.framework.registry import ANALYSIS_MODULES, MAX_SEED, find_analysis
from analysis.framework.runner import solve_problem
from analysis.model.collation import Collation
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
lazy from analysis.formats.export import export_collation
lazy from analysis.formats.writer import infer_format_from_path
lazy from analysis.simulate import simulate_example


class ReadingWarning(UserWarning):
    """Issued when `read` has notices about a file or resolved an ambiguity with a default."""


@dataclass(frozen=True, repr=False)
class Outcome:
    """An analysis's result in the representations that all analyses share."""

    # The complete result, as an instance of the analysis's own result class.
    result: Any
    summary: str
    # The methods paragraph, ready for publication.
    methods: str

    def __repr__(self) -> str:
        return textwrap.fill(self.summary, 100)

    @cached_property
    def table(self) -> list[Json]:
        """The rows that the command writes with `--csv`, one dictionary per row."""
        return to_records(self.result.to_table())

    @cached_property
    def json(self) -> Json:
        """The data that the command writes with `--json`."""
        return self.result.as_json()

    @property
    def trees(self) -> list[str]:
        """The trees in Newick format. Empty if the analysis builds no tree."""
        return self.json.get("trees", [])


def read(*paths: str | Path, choose: Mapping[str, str] | None = None) -> Collation:
    """Read one collation from files in any supported format.

    Notices, and ambiguities that `choose` leaves open, are reported in one `ReadingWarning`.

    Args:
        *paths: The files to read. Several files are merged into one collation.
        choose: Answers to ambiguities in the files, by question key, such as `{"layout": "rows"}`.

    Raises:
        InputError: A file is unreadable, invalid or too large.
    """
    import_result = read_files(paths, choose)
    notes = [str(notice) for notice in import_result.notices]
    for question in import_result.questions:
        if question.key not in (choose or {}):
            alternatives = ", ".join(repr(value) for value, _ in question.answers if value != question.chosen)
            default_choice = {question.key: question.chosen}
            notes.append(
                f"{question.prompt} Read with choose={default_choice}"
                f"{alternatives and f' (or {alternatives})'}."
            )
    if notes:
        warnings.warn("\n".join(notes), ReadingWarning, stacklevel=2)
    return import_result.collation


def example() -> Collation:
    """Return a small simulated collation with wordings and local stemmata."""
    return simulate_example().collation


def write(collation: Collation, path: str | Path, selection: Selection | None = None) -> None:
    """Write a collation to a file. TEI without a selection is lossless.

    Args:
        collation: The collation to export.
        path: The output file. Its extension determines the format.
        selection: The witnesses, units and readings to export. None exports the whole collation.
    """
    Path(path).write_bytes(export_collation(collation, infer_format_from_path(path), selection))


def analyses() -> dict[str, str]:
    """Return the name of each analysis, mapped to the question that it answers."""
    return {name: find_analysis(name).purpose for name in ANALYSIS_MODULES}


def settings(name: str) -> dict[str, Json]:
    """Describe the settings that `run` accepts for one analysis.

    Args:
        name: The analysis, as listed by `analyses()`.

    Returns:
        For each setting name, a dictionary with the keys "default", "choices" and "help".
    """
    return {
        field.name: {"default": field.default, "choices": list(field.choices), "help": field.description}
        for field in list_option_fields(_require_analysis(name).parameters)
    }


def run(
    name: str,
    collation: Collation,
    selection: Selection | None = None,
    *,
    seed: int = 1,
    jobs: int = 1,
    **settings: Any,
) -> Outcome:
    """Run an analysis. The same input and `seed` give the same result as on the site.

    Args:
        name: The analysis, as listed by `analyses()`.
        collation: The data, as returned by `read`.
        selection: The witnesses, units and readings to analyse. None means `Selection()`.
        seed: The random seed, from 0 to 2**31 - 1.
        jobs: The number of worker processes. It does not affect the result.
        **settings: The analysis's settings, as listed by `settings(name)`.

    Raises:
        InputError: An argument is invalid, or the analysis cannot run on the selected data.
    """
    analysis = _require_analysis(name)
    known_fields = analysis.parameters.model_fields
    if unknown_names := [setting_name for setting_name in settings if setting_name not in known_fields]:
        hint = " It belongs in a Selection." * (unknown_names[0] in Selection.model_fields)
        raise InputError(
            f"{name} has no setting “{unknown_names[0]}”.{hint} It has: {', '.join(known_fields) or 'none'}."
        )
    if not isinstance(collation, Collation):
        raise InputError(
            f"`collation` must be a collation, as returned by `analysis.read(path)`, "
            f"got {type(collation).__name__}."
        )
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"`seed` must be an integer from 0 to {MAX_SEED:,}, got {seed}.")
    parameters = analysis.parameters.from_values(settings)
    result = solve_problem(
        analysis, Problem(apply_selection(collation, selection), parameters, seed), jobs=jobs
    )
    caveat = ["The data are simulated."] * collation.simulated
    return Outcome(
        result, " ".join(caveat + result.format_summary()), analysis.describe_methods(parameters, result)
    )


def _require_analysis(name: str) -> Analysis[Any, Any]:
    if name not in ANALYSIS_MODULES:
        raise InputError(f"There is no analysis “{name}”. There are: {', '.join(ANALYSIS_MODULES)}.")
    return find_analysis(name)
