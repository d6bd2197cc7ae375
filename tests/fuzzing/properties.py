"""Invariants of every collation that a reader accepts."""

import json
import math
import re
from contextlib import suppress

from analysis.core.limits import check_dimensions
from analysis.core.text import UNSTORABLE_PATTERN
from analysis.errors import InputError
from analysis.formats.export import export_collation
from analysis.formats.import_types import AmbiguousInputError, Source
from analysis.formats.reader import read_sources
from analysis.model.collation import MissingReason
from analysis.model.matrix import apply_selection
from analysis.model.selection import Selection
from tests.fuzzing.runner import limit_resources

_ALL_WITNESSES = Selection(min_extant=0)
_SELECTIONS = [
    Selection(hands="first", fold=("orthographic", "defective"), ignore_case=True, ignore_accents=True),
    Selection(hands="corrected", drop=("ambiguous",), gaps="unique"),
    Selection(hands="separate", ignore_punctuation=True, drop_polymorphic=True),
]
# XML cannot represent these characters, so the TEI export replaces them.
_XML_UNSAFE_PATTERN = re.compile(r"\\u00[01]|\\[bf]|[\ufffe\uffff]")


def check_import(content, rng, size=None):
    """Import `content` with default answers, and sometimes again with random ones, then check the result."""
    size = size or len(content)
    try:
        result = _read_with_limits(content, {}, size)
        questions = result.questions
    except AmbiguousInputError as error:
        result, questions = None, error.questions
    if result is None or (questions and rng.random() < 0.3):
        answers = {question.key: rng.choice(question.answers or [("P R",)])[0] for question in questions}
        with suppress(*[InputError] * (result is not None)):
            result = _read_with_limits(content, answers, size)
    _check_storable([result.format, result.notices, result.questions])
    collation = result.collation
    try:
        with limit_resources(3 * size + collation.cells.size):
            check_collation(collation, rng)
    except InputError as error:
        raise AssertionError("The imported collation raised InputError in check_collation.") from error


def _read_with_limits(content, answers, size):
    try:
        with limit_resources(size):
            return read_sources([Source("sample", content)], answers)
    except InputError as error:
        assert error.file and error.cause
        _check_storable(str(error))
        raise


def _check_storable(value):
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    assert not UNSTORABLE_PATTERN.search(text) and "\\u0000" not in text.replace("\\\\", "")
    return text


def check_collation(collation, rng):
    assert collation.units and collation.witnesses
    check_dimensions(len(collation.witnesses), len(collation.units))
    assert len(collation.column_by_siglum) == len(collation.witnesses) and all(
        map(str.strip, collation.sigla)
    )
    assert len(collation.row_by_key) == len(collation.units) and all(collation.row_by_key)
    for unit, cells in zip(collation.units, collation.cells, strict=True):
        labels = {reading.label for reading in unit.readings}
        assert len(labels) == len(unit.readings) and all(labels)
        assert min(MissingReason) <= cells.min() and cells.max() < len(labels)
        assert all(labels.issuperset(reading.candidates) for reading in unit.readings)
        assert math.isfinite(unit.weight) and unit.weight >= 0
    text = _check_storable(_extract_comparable_fields(collation))
    with suppress(InputError):
        apply_selection(collation, rng.choice(_SELECTIONS))
    reimported = read_sources([Source("export", export_collation(collation, "tei"))]).collation
    assert _XML_UNSAFE_PATTERN.search(text) or _extract_comparable_fields(
        reimported
    ) == _extract_comparable_fields(collation)
    export_format = rng.choice(["nexus", "nexus", "mrbayes", "phylip", "tnt", "csv", "xlsx"])
    try:
        exported_content, matrix = (
            export_collation(collation, export_format, _ALL_WITNESSES),
            apply_selection(collation, _ALL_WITNESSES),
        )
    except InputError:
        return
    if export_format == "nexus":
        reimported = apply_selection(
            read_sources([Source("export", exported_content)]).collation, _ALL_WITNESSES
        )
        assert _compute_partitions(reimported) == _compute_partitions(matrix)
        assert reimported.weights.tolist() == matrix.weights.tolist()


def _extract_comparable_fields(collation):
    units = [unit._replace(place="") for unit in collation.units]
    return collation.witnesses, units, collation.cells.tolist(), collation.title, collation.kind


def _compute_partitions(matrix):
    """Return each unit's witness partition, independent of reading labels."""
    rows = matrix.states.tolist()
    column_maps = ({state: column for column, state in enumerate(row) if state >= 0} for row in rows)
    return [
        [column_by_state.get(state, state) for state in row]
        for row, column_by_state in zip(rows, column_maps, strict=True)
    ]
