"""A temporary installation for benchmarks, and a tradition with team activity."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command
from django.utils.module_loading import autodiscover_modules

from analysis.coherence.editing import Edit, apply_edit, get_passage
from analysis.framework.registry import find_analysis
from analysis.model.collation import Collation
from analysis.model.selection import Selection
from stemmaweb.core.static_files import collect_static_files
lazy from stemmaweb.accounts.models import User
lazy from stemmaweb.core.identifiers import generate_key
lazy from stemmaweb.jobs.execution import execute_next_part
lazy from stemmaweb.local_stemmata.persistence import save_passages
lazy from stemmaweb.reviews import progress, proposals
lazy from stemmaweb.runs.services import start_run
lazy from stemmaweb.traditions.loader import load_collation
lazy from stemmaweb.traditions.models import Role
lazy from stemmaweb.traditions.revisions import create_tradition

# Minimal effort: these runs exist only so that their pages can be timed.
QUICK_OPTIONS = {
    "parsimony": {"effort": "quick", "time_limit": 5},
    "significance": {"pairs": 1000},
    "bootstrap": {"replicates": 10, "effort": "quick"},
    "jackknife": {"replicates": 10, "effort": "quick"},
    "bremer": {"effort": "quick"},
    "compatibility": {"effort": "quick"},
    "bayesian": {"effort": "quick", "runs": 2, "until_converged": False},
    "exemplars": {"permutations": 99},
    "conflicts": {"permutations": 99},
}


@contextmanager
def set_up_installation(directory: Path | None = None) -> Iterator[Path]:
    """Set up Django with its data in `directory`/data, using DATABASE_URL and REDIS_URL if they are set."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = directory or Path(temporary_directory)
        os.environ.update(
            STEMMARIUM_DATA_DIR=str(directory / "data"),
            DJANGO_SETTINGS_MODULE="stemmaweb.settings",
            STEMMARIUM_QUEUED_JOBS="10000",
        )
        django.setup()
        call_command("migrate", verbosity=0)
        collect_static_files()
        autodiscover_modules("work")
        yield directory


def drain_job_queue() -> None:
    while execute_next_part():
        pass


def drop_every_fourth_stemma(collation: Collation) -> Collation:
    """Leave every fourth unit unassessed, so that there are stemmata to draft."""
    units = (unit if row % 4 else unit._replace(stemma=None) for row, unit in enumerate(collation.units))
    return replace(collation, units=tuple(units))


def create_team_tradition(name: str, collation: Collation, editor_count: int) -> Any:
    """Create a tradition with `editor_count` members, a group, selections, edits and proposals."""
    owner, *other_editors = (
        User.objects.create_user(f"editor-{generate_key()}") for _ in range(editor_count)
    )
    collation = drop_every_fourth_stemma(collation)
    tradition = create_tradition(owner, name, collation, "For a benchmark").tradition
    sigla, units = collation.sigla, collation.units
    for member in other_editors:
        tradition.memberships.create(user=member, role=Role.EDITOR)
    progress.assign_range(tradition, owner, owner.pk, "", units[len(units) // 2].name)
    tradition.groups.create(name="Family", sigla=sigla[2:9])
    for title, selection in {
        "First half": Selection(to_unit=units[len(units) // 2].name),
        "Without two": Selection(exclude=sigla[-2:], fold=("orthographic",)),
    }.items():
        tradition.selections.create(name=title, values=selection.model_dump(mode="json"))
    for index, unit in enumerate([unit for unit in units if len(unit.readings) > 2][:20]):
        base_passage = get_passage(collation, unit.key)
        edited_passage = apply_edit(base_passage, Edit(action="initial", reading=unit.readings[1].label))
        edited_passage = apply_edit(edited_passage, Edit(action="note", note="The harder reading."))
        if index % 2:
            save_passages(tradition, owner, [(base_passage, edited_passage)])
        else:
            proposals.create_proposal(
                tradition, other_editors[0], tradition.head, edited_passage, "See the note."
            )
    return tradition


def start_quick_runs(tradition: Any, analysis_names: Iterable[str], **overrides: object) -> list[Any]:
    """Start each analysis on the current revision, assigning authors round-robin from the members."""
    revision, members = (
        tradition.get_current_revision(),
        [membership.user for membership in tradition.memberships.all()],
    )
    sigla = load_collation(revision).sigla
    required_options = {"score": {"stemma": f"({','.join(sigla)});"}, "median": {"group": sigla[:12]}}
    runs = []
    for index, name in enumerate(analysis_names):
        analysis = find_analysis(name)
        parameters = analysis.parameters.from_values(
            (QUICK_OPTIONS | required_options).get(name, {}) | overrides
        )
        runs.append(start_run(members[index % len(members)], revision, analysis, parameters, Selection()))
    return runs


def build_save_form(collation: Collation, key: str, base_revision: int) -> dict[str, str]:
    """Build the form data that the passage page posts to change the initial reading of unit `key`."""
    unit = collation.units[collation.row_by_key[key]]
    label = next(
        reading.label for reading in unit.readings if not unit.stemma or reading.label != unit.stemma.initial
    )
    edit = Edit(action="initial", reading=label).model_dump_json(exclude_defaults=True)
    return {"seen": str(base_revision), "edits": f"[{edit}]", "do": "save"}
