"""Archives a run's data, settings and result as a zip file, and verifies that they reproduce the result."""

import io
import json
import math
import zipfile
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from pydantic import Field, ValidationError

from analysis.core.options import FrozenModel
from analysis.core.progress import Monitor, ignore_progress
from analysis.errors import InputError
from analysis.formats.archive import is_zip, open_archive, read_member
from analysis.formats.export import export_collation
from analysis.formats.import_types import Source
from analysis.formats.reader import read_sources
from analysis.framework.declaration import Json, Problem
from analysis.framework.registry import ANALYSIS_MODULES, MAX_SEED, find_analysis
from analysis.framework.runner import solve_problem
from analysis.model.collation import Collation
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection

COLLATION_FILENAME, MANIFEST_FILENAME, RESULT_FILENAME = "collation.xml", "parameters.json", "result.json"
_README_TEXT = f"""{COLLATION_FILENAME} is the collation, as TEI. \
{MANIFEST_FILENAME} holds the selection, settings, seed and versions.
{RESULT_FILENAME} is the result as it was stored. To compute it again and compare, run:

    stemmarium reproduce THIS-FILE.zip

"""
# Processors and libraries may round the last digits differently.
_RELATIVE_TOLERANCE = 1e-9


class RunManifest(FrozenModel):
    format_version: Literal[1] = 1
    analysis: str
    selection: Json
    parameters: Json
    seed: int = Field(ge=0, le=MAX_SEED)
    versions: dict[str, str]


class ReproductionReport(NamedTuple):
    manifest: RunManifest
    # Differences between the stored and the new result, such as "length: stored 12, now 13".
    differences: list[str]


def build_result_archive(collation: Collation, manifest: RunManifest, result: bytes, methods: str) -> bytes:
    """Return a deterministic zip file. `result` is the stored JSON, and `methods` goes into the README."""
    buffer = io.BytesIO()
    members: dict[str, str | bytes] = {
        "README.txt": f"{_README_TEXT}{methods}\n",
        MANIFEST_FILENAME: manifest.model_dump_json(indent=2),
        COLLATION_FILENAME: export_collation(collation, "tei"),
        RESULT_FILENAME: result,
    }
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            # ZipInfo has a fixed default timestamp, so a permalink always gives identical bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 3)
    return buffer.getvalue()


def reproduce_result(
    content: bytes, *, jobs: int = 1, monitor: Monitor = ignore_progress
) -> ReproductionReport:
    """Rerun the analysis in the zip file `content` and compare with the stored result, ignoring timings."""
    files = _read_archive_members(content)
    try:
        manifest, stored_json = (
            RunManifest.model_validate_json(files[MANIFEST_FILENAME]),
            json.loads(files[RESULT_FILENAME]),
        )
    except ValidationError, ValueError, RecursionError:
        raise InputError(
            f"{MANIFEST_FILENAME} or {RESULT_FILENAME} is damaged, or comes from a later release."
        ) from None
    if manifest.analysis not in ANALYSIS_MODULES:
        raise InputError(f"This release has no analysis “{manifest.analysis}”.")
    analysis = find_analysis(manifest.analysis)
    matrix = apply_selection(
        read_sources([Source(COLLATION_FILENAME, files[COLLATION_FILENAME])]).collation,
        Selection.from_stored_run(manifest.selection),
    )
    problem = Problem(matrix, analysis.parameters.from_values(manifest.parameters), manifest.seed)
    result = solve_problem(analysis, problem, jobs=jobs, monitor=monitor)
    # A field with a default may be newer than the stored result.
    optional_fields = {
        name for name, field in analysis.result.model_fields.items() if not field.is_required()
    }
    added_fields = optional_fields.difference(stored_json) if isinstance(stored_json, dict) else None
    new_json = json.loads(result.model_dump_json(exclude=added_fields))
    return ReproductionReport(manifest, list(_diff_json(stored_json, new_json, "result")))


def _read_archive_members(content: bytes) -> dict[str, bytes]:
    required_names = {COLLATION_FILENAME, MANIFEST_FILENAME, RESULT_FILENAME}
    if is_zip(content):
        with open_archive(content) as archive:
            if required_names <= set(archive.namelist()):
                return {name: read_member(archive, name) for name in required_names}
    raise InputError(
        f"This is not a result's zip, which holds {COLLATION_FILENAME}, "
        f"{MANIFEST_FILENAME} and {RESULT_FILENAME}."
    )


def _diff_json(stored_json: Any, new_json: Any, path: str) -> Iterator[str]:
    if stored_json == new_json:
        return
    if isinstance(stored_json, dict) and isinstance(new_json, dict):
        for name in stored_json | new_json:
            if not name.endswith("seconds"):
                yield from _diff_json(stored_json.get(name), new_json.get(name), f"{path}.{name}")
    elif isinstance(stored_json, list) and isinstance(new_json, list):
        if len(stored_json) != len(new_json):
            yield f"{path}: stored {len(stored_json):,} items, now {len(new_json):,}"
            return
        for index, (stored_item, new_item) in enumerate(zip(stored_json, new_json, strict=True)):
            yield from _diff_json(stored_item, new_item, f"{path}[{index}]")
    elif not (
        type(stored_json) is type(new_json) is float
        and math.isclose(stored_json, new_json, rel_tol=_RELATIVE_TOLERANCE)
    ):
        yield f"{path}: stored {stored_json!r:.60}, now {new_json!r:.60}"
