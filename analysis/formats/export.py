"""Exports a collation, with an optional selection applied, as a file for another program."""

from functools import partial

from analysis.formats.writer import write_matrix
from analysis.model.collation import Collation, Unit
from analysis.model.matrix import apply_selection, resolve_reading_states
from analysis.model.reading_merge import Merger, apply_mergers
from analysis.model.selection import Selection
lazy from analysis.formats.tei import write_tei


def export_collation(collation: Collation, format_name: str, selection: Selection | None = None) -> bytes:
    """Return the file content in `format_name`, a key of `writer.FORMATS`.

    If `selection` is None, TEI contains the whole collation, and other formats use the default selection.
    """
    if format_name != "tei":
        return write_matrix(apply_selection(collation, selection), format_name)

    if selection is not None:
        collation = apply_mergers(
            apply_selection(collation, selection).collation,
            partial(_list_fold_mergers, frozenset(selection.fold)),
        )
    return write_tei(collation)


def _list_fold_mergers(types: frozenset[str], unit: Unit) -> list[Merger]:
    """List the mergers that fold readings of `types`. TEI can represent splits, so other splits are kept."""
    return [
        (reading.label, unit.readings[states[0]].label)
        for index, (reading, states) in enumerate(
            zip(unit.readings, resolve_reading_states(unit, types), strict=True)
        )
        if len(states) == 1 and states != (index,) and reading.parent and types.issuperset(reading.types)
    ]
