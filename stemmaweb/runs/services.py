"""Starting a run, and storing and reading its result."""

import platform
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.shortcuts import get_object_or_404

from analysis.core.options import Options
from analysis.framework.declaration import Analysis, Problem, Result
from analysis.framework.reproduction import RunManifest, build_result_archive
from analysis.model.selection import Selection
from stemmaweb.accounts.models import User
from stemmaweb.core.cache import SizedLRUCache
from stemmaweb.core.compression import compress_zlib, decompress_zlib
from stemmaweb.jobs import queue
from stemmaweb.runs.citations import format_methods_paragraph
from stemmaweb.runs.models import SHARE_TOKEN_PREFIX, Run, StoredResult
from stemmaweb.runs.share_links import get_shared_run_or_404
from stemmaweb.traditions.access import get_tradition_for_user
from stemmaweb.traditions.loader import load_collation, load_matrix
from stemmaweb.traditions.models import Revision, Role

RECORDED_LIBRARIES = ("stemmarium", "numpy", "numba", "networkx", "highspy")


def get_run_or_404(user: User | AnonymousUser, key: str, required_role: Role = Role.READER) -> Run:
    """Return the run with the key or share token `key`, if `user` has `required_role`.

    For users who may not view the team, the authors and the revision's summary are blanked.
    """
    if key.startswith(SHARE_TOKEN_PREFIX) and required_role == Role.READER:
        run = get_shared_run_or_404(key)
    else:
        run = get_object_or_404(Run.objects.select_related("revision__tradition", "job", "author"), key=key)
        run.revision.tradition = get_tradition_for_user(user, run.revision.tradition.key, required_role)
    if not run.revision.tradition.permissions.can_view_team:
        Run.author.field.set_cached_value(run, User())
        Revision.author.field.set_cached_value(run.revision, None)
        run.revision.summary = ""
    return run


def start_run[P: Options](
    author: User,
    revision: Revision,
    analysis: Analysis[P, Any],
    parameters: P,
    selection: Selection,
    *,
    selection_name: str = "",
    seed: int = 1,
) -> Run:
    """Create a run and submit its job.

    Args:
        author: The user who owns the job.
        revision: The revision to analyse.
        analysis: The analysis to run.
        parameters: Its validated options.
        selection: The witnesses and units to use.
        selection_name: The name of the saved selection, if any, for display.
        seed: The random seed.

    Raises:
        InputError: The analysis cannot run on this input. Nothing is stored.
    """
    problem = Problem(load_matrix(revision, selection), parameters, seed)
    if analysis.check_problem:
        analysis.check_problem(problem)
    with transaction.atomic():
        return Run.objects.create(
            revision=revision,
            author=author,
            tradition_name=revision.tradition.name,
            analysis_name=analysis.name,
            selection_name=selection_name,
            selection_values=selection.model_dump(mode="json"),
            parameter_values=parameters.model_dump(mode="json"),
            seed=seed,
            job=queue.submit_job("run", author),
        )


def repeat_run(author: User, run: Run) -> Run:
    """Start `run` again on the current revision, with its recorded selection, parameters and seed."""
    return start_run(
        author,
        run.revision.tradition.get_current_revision(),
        run.analysis,
        run.parameters,
        run.selection,
        selection_name=run.selection_name,
        seed=run.seed,
    )


def load_problem(run: Run) -> Problem[Any]:
    return Problem(load_matrix(run.revision, run.selection), run.parameters, run.seed)


def prepare_result_storage(run: Run, result: Result) -> tuple[Callable[[], None], int]:
    """Serialize `result`; return a callback that saves it with `run`, and its size in bytes."""
    matrix = load_problem(run).matrix
    run.witness_count, run.unit_count = len(matrix.sigla), len(matrix.units)
    run.summary = " ".join(result.format_summary())
    run.methods = run.analysis.describe_methods(run.parameters, result)
    run.versions = {name: version(name) for name in RECORDED_LIBRARIES} | {
        "Python": platform.python_version()
    }
    content = compress_zlib(result.model_dump_json().encode())

    def store_result() -> None:
        run.save()
        StoredResult.objects.create(run=run, format_version=result.format_version, content=content)

    return store_result, len(content)


def build_bundle(run: Run) -> bytes:
    """Build the zip archive that `stemmarium reproduce` reads."""
    manifest = RunManifest(
        analysis=run.analysis_name,
        selection=run.selection_values,
        parameters=run.parameter_values,
        seed=run.seed,
        versions=run.versions,
    )
    result = decompress_zlib(run.stored.content)
    return build_result_archive(load_collation(run.revision), manifest, result, format_methods_paragraph(run))


def load_result(run: Run) -> Any:
    return _result_cache.get((run.pk, run.key), lambda: _read_result(run))[0]


def _read_result(run: Run) -> tuple[Any, int]:
    result_json = decompress_zlib(run.stored.content)
    return run.analysis.result.model_validate_json(result_json), len(result_json)


# In memory, including derived arrays, a result takes up to ten times the size of its JSON.
_result_cache: SizedLRUCache[tuple[int, str], tuple[Any, int]] = SizedLRUCache(
    300, lambda entry: 10 * entry[1]
)
